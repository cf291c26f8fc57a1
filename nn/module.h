#pragma once

#include <concepts>
#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/frontend/files/files.h"
#include "weft/frontend/tensor.h"
#include "weft/nn/members.h"

namespace weft::nn {

/// Names and tensors, in order.
struct StateDict : std::vector<std::pair<std::string, Tensor>> {
  using vector::vector;
  using vector::operator[];

  /// Throws if there is no such name.
  Tensor operator[](std::string_view name) const;
  bool contains(std::string_view name) const;
  std::vector<std::string> keys() const;
  std::vector<Tensor> values() const;
};

struct LoadOptions {
  /// Whether a missing or an unexpected name is an error. A wrong shape always is.
  bool strict = true;
};

struct IncompatibleKeys {
  std::vector<std::string> missing_keys, unexpected_keys;
};

/// What every module can do, whatever its type. As in LibTorch, a copy of a module shares its
/// tensors and its training flag.
class ModuleBase {
 public:
  using NamedModules = std::vector<std::pair<std::string, ModuleBase*>>;

  ModuleBase();
  ModuleBase(const ModuleBase&);
  ModuleBase& operator=(const ModuleBase&);
  virtual ~ModuleBase();

  // Named and ordered as in PyTorch. What is shared appears once.
  StateDict named_parameters(bool recurse = true) const;
  StateDict named_buffers(bool recurse = true) const;
  NamedModules named_children() const;
  /// This module, named "", and all below it.
  NamedModules named_modules() const;
  std::vector<Tensor> parameters(bool recurse = true) const;
  std::vector<Tensor> buffers(bool recurse = true) const;
  std::vector<ModuleBase*> children() const;
  std::vector<ModuleBase*> modules() const;

  /// Calls `function` on every module, children first.
  void apply(const std::function<void(ModuleBase&)>& function);
  /// Null unless this is a `Layer`.
  template <class Layer>
  Layer* as() {
    return dynamic_cast<Layer*>(this);
  }

  void train(bool on = true);
  void eval() { train(false); }
  bool is_training() const;

  /// Moves the tensors and their gradients to a device, or converts the floats to a dtype, in
  /// place.
  void to(TensorOptions options) const;
  void to(Device device, DType dtype) const { to(TensorOptions(dtype).device(device)); }
  void zero_grad() const;
  /// Freezes or thaws every parameter.
  void requires_grad_(bool required = true) const;

  /// The parameters and the persistent buffers, detached. A tied tensor has each of its names.
  StateDict state_dict() const;
  /// Copies the values in, with the dtypes and devices that the module has. A tied tensor needs
  /// only one of its names. If it throws, nothing has changed.
  template <NamedTensorRange Set = TensorMap>
  IncompatibleKeys load_state_dict(const Set& tensors, LoadOptions options = {}) const {
    return load_map({std::ranges::begin(tensors), std::ranges::end(tensors)}, options);
  }

  // Members with names that are chosen at run time. An undefined tensor is left out of the lists.
  Tensor& register_parameter(const std::string& name, const Tensor& tensor,
                             bool requires_grad = true);
  Tensor& register_buffer(const std::string& name, const Tensor& tensor, bool persistent = true);
  /// Names a data member of this module, or keeps a copy of any other.
  template <class Layer, class Kept = std::remove_cvref_t<Layer>>
    requires std::derived_from<Kept, ModuleBase>
  Kept& register_module(const std::string& name, Layer&& module) {
    if (!holds(&module))
      return *register_module(name, std::make_shared<Kept>(std::forward<Layer>(module)));
    register_member(name, module);
    return const_cast<Kept&>(module);
  }
  template <std::derived_from<ModuleBase> Layer>
  std::shared_ptr<Layer> register_module(const std::string& name, std::shared_ptr<Layer> module) {
    register_shared(name, module);
    return module;
  }

  /// What the printed summary has between the parentheses.
  virtual std::string extra_repr() const;
  /// The class, such as "Conv2d".
  std::string type_name() const;

 protected:
  using Copies = std::unordered_map<const void*, Tensor>;

  /// Adds the members that were not registered by name.
  virtual void list_members(detail::MemberList& list);
  /// Whether `address` lies within this object.
  virtual bool holds(const void* address) const;
  /// Stops sharing anything with the module that this is a copy of.
  virtual void unshare(Copies& copies);

 private:
  struct Mode;
  struct Registered;

  std::vector<detail::Member> members() const;
  /// The tensors, with their full names and every repeat.
  std::vector<detail::Member> tensors(bool recurse) const;
  IncompatibleKeys load_map(const TensorMap& given, LoadOptions options) const;
  Registered& reserve(const std::string& name, detail::Role role);
  void register_member(const std::string& name, const ModuleBase& member);
  void register_shared(const std::string& name, std::shared_ptr<ModuleBase> module);

  std::shared_ptr<Mode> mode_;
  std::vector<std::shared_ptr<Registered>> registered_;
};

/// The tree of modules, and the count of parameters.
std::ostream& operator<<(std::ostream& out, const ModuleBase& module);

/// The base of a module that has a `forward` and, if it has members, a `WEFT_MEMBERS`.
template <class Derived, class Base = ModuleBase>
class Module : public Base {  // NOLINT(bugprone-crtp-constructor-accessibility)
 public:
  using Base::Base;

  template <class... Arguments, class Self = Derived>
  auto operator()(Arguments&&... arguments)
      -> decltype(std::declval<Self&>().forward(std::forward<Arguments>(arguments)...)) {
    return static_cast<Derived&>(*this).forward(std::forward<Arguments>(arguments)...);
  }

  template <class... Arguments, class Self = Derived>
  auto operator()(Arguments&&... arguments) const
      -> decltype(std::declval<const Self&>().forward(std::forward<Arguments>(arguments)...)) {
    return static_cast<const Derived&>(*this).forward(std::forward<Arguments>(arguments)...);
  }

  /// LibTorch's modules are pointers.
  Derived* operator->() { return static_cast<Derived*>(this); }
  const Derived* operator->() const { return static_cast<const Derived*>(this); }

  /// A copy with tensors of its own. Throws if a member is registered by name or is behind a
  /// `shared_ptr`, because the copy's other handles of that member would stay with the original.
  Derived clone() const {
    Derived copy = static_cast<const Derived&>(*this);
    ModuleBase::Copies copies;
    static_cast<Module&>(copy).unshare(copies);
    return copy;
  }

 protected:
  void list_members(detail::MemberList& list) override {
    if constexpr (requires(Derived& self) { self.weft_members(); })
      list.add_all(static_cast<Derived&>(*this).weft_members());
    Base::list_members(list);
  }

  bool holds(const void* address) const override {
    const auto* self = static_cast<const Derived*>(this);
    const std::less<> before;
    return before(static_cast<const void*>(self), address) &&
           before(address, static_cast<const void*>(self + 1));
  }
};

/// The base of a layer that has nothing but options. The first of them may be given by itself.
template <class Derived, class Options>
struct Configured : Module<Derived> {
  // NOLINTBEGIN(bugprone-crtp-constructor-accessibility): layers inherit these.
  Configured() = default;
  explicit Configured(Options options) : options(std::move(options)) {}
  template <class First>
    requires std::is_scalar_v<First>
  explicit Configured(First first) : options(first) {}
  // NOLINTEND(bugprone-crtp-constructor-accessibility)

  Options options{};
};

/// Lets go of the gradients, as PyTorch's `zero_grad` does.
void drop_gradients(const std::vector<Tensor>& parameters);

/// A leaf that holds these values and requires a gradient.
Tensor parameter(const Tensor& values);

/// A new parameter, uniform within 1 / sqrt(fan_in), as PyTorch starts linear and convolution
/// layers.
Tensor uniform_parameter(const Shape& shape, int64_t fan_in);

}  // namespace weft::nn

namespace weft {

/// Writes the module's `state_dict`.
void save(const nn::ModuleBase& module, const SaveTarget& target, const Metadata& metadata = {});
/// `load_state_dict` from a file, a stream or a Hugging Face model's folder.
nn::IncompatibleKeys load(const nn::ModuleBase& module, const LoadSource& source,
                          nn::LoadOptions options = {});

}  // namespace weft
