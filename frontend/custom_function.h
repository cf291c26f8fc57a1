#pragma once

#include <functional>
#include <map>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "weft/frontend/autograd.h"

/// Ops with a gradient of the user's own, written as in LibTorch. Both directions are graph
/// builders, so they fuse with their neighbours.
namespace weft::autograd {

/// Something other than an operand that `forward` leaves for `backward`.
class SavedValue {
 public:
  SavedValue() = default;
  // NOLINTBEGIN(google-explicit-constructor, readability-identifier-naming): LibTorch's names.
  template <class T>
    requires std::is_arithmetic_v<T>
  SavedValue(T number) : value_(Scalar(number)) {}
  SavedValue(Scalar number) : value_(number) {}
  SavedValue(const Tensor& tensor) : value_(tensor) {}
  SavedValue(const IntList& list) : value_(list) {}
  SavedValue(const std::vector<int64_t>& list) : value_(IntList(list)) {}

  Scalar toScalar() const;
  int64_t toInt() const { return toScalar().to<int64_t>(); }
  double toDouble() const { return toScalar().to<double>(); }
  bool toBool() const { return toScalar().to<bool>(); }
  Tensor toTensor() const;
  std::vector<int64_t> toIntVector() const;
  // NOLINTEND(google-explicit-constructor, readability-identifier-naming)

 private:
  std::variant<std::monostate, Scalar, Tensor, IntList> value_;
};

class AutogradContext {
 public:
  std::map<std::string, SavedValue> saved_data;

  /// Keeps the tensors as they are now.
  void save_for_backward(const variable_list& tensors);
  variable_list get_saved_variables() const;

  void mark_non_differentiable(const variable_list& outputs);
  /// By default, an output that got no gradient has zeros in `backward`.
  void set_materialize_grads(bool materialize) { materializes_grads_ = materialize; }
  /// `position` counts the tensors among the arguments.
  bool needs_input_grad(size_t position) const { return needs_grad_.at(position); }

 private:
  friend class CustomCall;

  std::vector<detail::Value> saved_;
  std::vector<graph::NodeRef> non_differentiable_;
  std::vector<bool> needs_grad_;
  bool materializes_grads_ = true;
};

/// What `Function::apply` does, without its templates.
class CustomCall {
 public:
  using Forward = std::function<variable_list(AutogradContext*)>;
  using Backward = std::function<variable_list(AutogradContext*, variable_list)>;

  template <class T>
  void add_argument(const T& argument) {
    if constexpr (std::is_base_of_v<Tensor, T>) {
      arguments_.emplace_back(argument);
    } else if constexpr (std::is_same_v<T, variable_list>) {
      arguments_.insert(arguments_.end(), argument.begin(), argument.end());
    } else {
      arguments_.emplace_back();
    }
  }

  variable_list run(const Forward& forward, const Backward& backward) const;

 private:
  /// Empty for an argument that is no tensor.
  std::vector<std::optional<Tensor>> arguments_;
};

/// `Derived` has a static `forward(AutogradContext*, arguments...)` that returns a tensor or a
/// `variable_list`, and a static `backward(AutogradContext*, variable_list grads)` that returns one
/// gradient for each argument, undefined where there is none.
template <class Derived>
struct Function {  // NOLINT(bugprone-crtp-constructor-accessibility)
  template <class... Arguments>
  static auto apply(Arguments&&... arguments) {
    CustomCall call;
    (call.add_argument(arguments), ...);
    const auto forward = [&](AutogradContext* context) {
      return Derived::forward(context, std::forward<Arguments>(arguments)...);
    };
    const variable_list results =
        call.run([&](AutogradContext* context) { return variable_list{forward(context)}; },
                 [](AutogradContext* context, variable_list grads) {
                   return Derived::backward(context, grads);
                 });
    if constexpr (std::is_base_of_v<Tensor, decltype(forward(nullptr))>) {
      return results[0];
    } else {
      return results;
    }
  }
};

}  // namespace weft::autograd
