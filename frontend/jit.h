#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/frontend/tensor.h"

namespace weft {
namespace detail {

/// The recordings of one function.
class JitCache {
 public:
  using Function = std::function<std::vector<Tensor>(std::vector<Tensor>&)>;

  JitCache();
  std::vector<Tensor> call(const Function& function, std::vector<Tensor> arguments) const;

 private:
  struct Replays;
  std::shared_ptr<Replays> replays_;
};

template <class T>
concept TupleLike = requires { typename std::tuple_size<T>::type; };

template <class Result>
std::vector<Tensor> flattened(Result result) {
  if constexpr (TupleLike<Result>) {
    return std::apply([](const auto&... parts) { return std::vector<Tensor>{parts...}; }, result);
  } else {
    return std::vector<Tensor>{std::move(result)};
  }
}

template <class Result>
auto restored(std::vector<Tensor> tensors) {  // NOLINT(performance-unnecessary-value-param)
  if constexpr (std::derived_from<Result, Tensor>) {
    return Tensor(tensors[0]);
  } else if constexpr (TupleLike<Result>) {
    return [&]<size_t... Positions>(std::index_sequence<Positions...>) {
      return std::tuple(tensors[Positions]...);
    }(std::make_index_sequence<std::tuple_size_v<Result>>());
  } else if constexpr (!std::is_void_v<Result>) {
    return tensors;
  }
}

}  // namespace detail

template <class Function>
class Jitted {
 public:
  explicit Jitted(Function function) : function_(std::move(function)) {}

  template <std::derived_from<Tensor>... Arguments>
  auto operator()(const Arguments&... arguments) const {
    return run({arguments...}, [this](std::vector<Tensor>& tensors) {
      return [&]<size_t... Positions>(std::index_sequence<Positions...>) {
        return function_(tensors[Positions]...);
      }(std::index_sequence_for<Arguments...>());
    });
  }

  template <class Same = Function>
    requires std::invocable<Same&, std::vector<Tensor>&>
  auto operator()(const std::vector<Tensor>& arguments) const {
    return run(arguments, std::ref(function_));
  }

 private:
  template <class Call>
  auto run(std::vector<Tensor> arguments, Call call) const {
    using Result = std::remove_cvref_t<std::invoke_result_t<Call&, std::vector<Tensor>&>>;
    const auto flat = [&](std::vector<Tensor>& tensors) -> std::vector<Tensor> {
      if constexpr (std::is_void_v<Result>) {
        call(tensors);
        return {};
      } else {
        return detail::flattened<Result>(call(tensors));
      }
    };
    return detail::restored<Result>(cache_.call(flat, std::move(arguments)));
  }

  mutable Function function_;
  detail::JitCache cache_;
};

/// `function`, except that a call with shapes that it has seen runs their program at once, without
/// building the graph again. It takes tensors, and returns nothing, a tensor, or a tuple or vector
/// of them. It may be a whole training step. A module that is named must outlive the result.
///
/// Captured tensors, their gradients, optimisers, the training flag and the random state stay live.
/// The function's other C++ runs only while it is recorded, and reading a value then is an error.
template <class Function>
auto jit(Function&& function) {
  if constexpr (std::is_lvalue_reference_v<Function> && requires { function.is_training(); }) {
    return Jitted(std::ref(function));
  } else {
    return Jitted<std::decay_t<Function>>(std::forward<Function>(function));
  }
}

}  // namespace weft
