#pragma once

#include <functional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/hana/for_each.hpp>
#include <boost/hana/tuple.hpp>

#include "weft/frontend/live.h"
#include "weft/frontend/tensor.h"

/// Names the members of a module that are parameters (tensors), modules, or containers of these.
#define WEFT_MEMBERS(...) \
  auto weft_members() { return ::weft::nn::detail::Members(#__VA_ARGS__, __VA_ARGS__); }

namespace weft::nn {

/// What every module can do with its parameters, whatever its type.
class ModuleBase {
 public:
  struct Visitor {
    std::function<void(const std::string& name, Tensor& parameter)> parameter;
    std::function<void(const std::string& name, ModuleBase& child)> child;
  };

  virtual ~ModuleBase() = default;

  /// Visits the module's own members.
  virtual void visit_members(const Visitor& visitor) = 0;

  /// Named and ordered as in PyTorch's `state_dict`. A parameter that is shared appears once.
  std::vector<std::pair<std::string, Tensor>> named_parameters() const;
  std::vector<Tensor> parameters() const;

  void train(bool on = true);
  void eval() { train(false); }
  bool is_training() const {
    return anchor_.assume([this] { return training_; });
  }

  /// Moves the parameters and their gradients to a device, or converts the floats to a dtype, in
  /// place.
  void to(TensorOptions options) const;
  void zero_grad() const;

 private:
  void for_each_parameter(const std::string& prefix,
                          const std::function<void(const std::string&, Tensor&)>& visit);

  bool training_ = true;
  weft::detail::Anchor anchor_;
};

namespace detail {

template <class... Types>
struct Members {
  explicit Members(std::string_view names, Types&... members)
      : names(names), pointers(&members...) {}
  std::string_view names;  ///< Separated by commas.
  boost::hana::tuple<Types*...> pointers;
};

/// Removes the first name from a list that is separated by commas.
std::string take_name(std::string_view& names);

inline void visit_member(const ModuleBase::Visitor& visitor, const std::string& name,
                         Tensor& parameter) {
  if (parameter.defined()) visitor.parameter(name, parameter);
}

inline void visit_member(const ModuleBase::Visitor& visitor, const std::string& name,
                         ModuleBase& child) {
  visitor.child(name, child);
}

template <std::ranges::range Container>
void visit_member(const ModuleBase::Visitor& visitor, const std::string& name, Container& members) {
  for (int position = 0; auto& member : members)
    visit_member(visitor, name + "." + std::to_string(position++), member);
}

}  // namespace detail

/// The base of a module that has a `forward` and, if it has members, a `WEFT_MEMBERS`.
template <class Derived>
class Module : public ModuleBase {  // NOLINT(bugprone-crtp-constructor-accessibility)
 public:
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

  void visit_members(const Visitor& visitor) override {
    if constexpr (requires(Derived& self) { self.weft_members(); }) {
      auto members = static_cast<Derived&>(*this).weft_members();
      boost::hana::for_each(members.pointers, [&](auto* member) {
        detail::visit_member(visitor, detail::take_name(members.names), *member);
      });
    }
  }
};

/// Lets go of the gradients, as PyTorch's `zero_grad` does.
void drop_gradients(const std::vector<Tensor>& parameters);

/// A new parameter, uniform within 1 / sqrt(fan_in), as PyTorch starts linear and convolution
/// layers.
Tensor uniform_parameter(const Shape& shape, int64_t fan_in);

}  // namespace weft::nn
