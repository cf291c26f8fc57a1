#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

#include "weft/nn/module.h"

namespace weft::nn {

/// A module of any type. Calling it is an error unless that takes and returns one tensor.
class AnyModule {
 public:
  template <std::derived_from<ModuleBase> Layer>
  AnyModule(Layer layer)  // NOLINT(google-explicit-constructor)
      : AnyModule(std::make_shared<Layer>(std::move(layer))) {}

  template <std::derived_from<ModuleBase> Layer>
  AnyModule(std::shared_ptr<Layer> layer)  // NOLINT(google-explicit-constructor)
      : module_(std::move(layer)) {
    if constexpr (requires(Layer& own, const Tensor& x) { Tensor(own.forward(x)); }) {
      forward_ = [](ModuleBase& own, const Tensor& x) -> Tensor {
        return static_cast<Layer&>(own).forward(x);
      };
    }
    if constexpr (std::copy_constructible<Layer>) {
      copy_ = [](const ModuleBase& own) -> std::shared_ptr<ModuleBase> {
        if (typeid(own) != typeid(Layer)) return nullptr;
        return std::make_shared<Layer>(static_cast<const Layer&>(own));
      };
    }
  }

  Tensor forward(const Tensor& input) const;
  Tensor operator()(const Tensor& input) const { return forward(input); }
  ModuleBase& operator*() const { return *module_; }
  ModuleBase* operator->() const { return module_.get(); }

  /// Throws unless it is a `Layer`.
  template <class Layer>
  Layer& get() const {
    auto* layer = module_->as<Layer>();
    if (layer == nullptr) refuse("is not of the type that was asked for");
    return *layer;
  }

  /// With a copy of the module, where a copy of this has the same one.
  AnyModule copy() const;

 private:
  [[noreturn]] void refuse(const char* reason) const;

  std::shared_ptr<ModuleBase> module_;
  Tensor (*forward_)(ModuleBase&, const Tensor&) = nullptr;
  std::shared_ptr<ModuleBase> (*copy_)(const ModuleBase&) = nullptr;
};

namespace detail {

/// Modules in order, each named by its position unless it was given a name. A copy shares them.
class Sequence : public ModuleBase {
 public:
  struct Named {
    Named(std::string name, AnyModule module) : name(std::move(name)), module(std::move(module)) {}
    std::string name;
    AnyModule module;
  };

  void push_back(AnyModule module);
  void push_back(const std::string& name, AnyModule module);

  size_t size() const { return modules_.size(); }
  bool empty() const { return modules_.empty(); }
  auto begin() const { return modules_.begin(); }
  auto end() const { return modules_.end(); }
  /// A negative position counts from the end.
  const AnyModule& operator[](int64_t position) const;
  const AnyModule& operator[](std::string_view name) const;
  template <class Layer>
  Layer& at(const auto& position_or_name) const {
    return (*this)[position_or_name].template get<Layer>();
  }

 protected:
  void list_members(MemberList& list) override;
  void unshare(Copies& copies) override;

 private:
  std::vector<std::string> names_;
  std::vector<AnyModule> modules_;
};

}  // namespace detail

/// Modules of different types. Those of one type fit in a `std::vector` too.
class ModuleList : public Module<ModuleList, detail::Sequence> {
 public:
  template <std::convertible_to<AnyModule>... Layers>
  ModuleList(Layers... layers) {  // NOLINT(google-explicit-constructor)
    (push_back(std::move(layers)), ...);
  }
};

/// Modules applied one after another: `{Linear(2, 3), ReLU()}`, or `{{"fc", Linear(2, 3)}, ...}`.
class Sequential : public Module<Sequential, detail::Sequence> {
 public:
  template <std::convertible_to<AnyModule>... Layers>
  Sequential(Layers... layers) {  // NOLINT(google-explicit-constructor)
    (push_back(std::move(layers)), ...);
  }
  Sequential(std::initializer_list<Named> layers);

  Tensor forward(Tensor input) const;
};

/// A function as a layer.
struct Functional : Module<Functional> {
  explicit Functional(std::function<Tensor(const Tensor&)> function)
      : forward(std::move(function)) {}

  std::function<Tensor(const Tensor&)> forward;
};

struct Identity : Module<Identity> {
  static Tensor forward(const Tensor& input) { return input; }
};

}  // namespace weft::nn
