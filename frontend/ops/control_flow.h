#pragma once

#include <functional>
#include <tuple>
#include <vector>

#include "weft/frontend/tensor.h"

/// Loops and branches that run inside one program, so a long recurrence compiles once. Their
/// functions are called only to build the graph. Gradients reach the operands, and the tensors that
/// the functions capture. What is carried keeps its shapes and dtypes.
namespace weft {

/// Runs `body` on the carried tensors while `condition` gives true.
std::vector<Tensor> while_loop(
    const std::function<Tensor(const std::vector<Tensor>&)>& condition,
    const std::function<std::vector<Tensor>(const std::vector<Tensor>&)>& body,
    const std::vector<Tensor>& carried);

using ScanResults = std::tuple<std::vector<Tensor>, std::vector<Tensor>>;

/// Calls `step(carried, slices)` for each position along `dim` of `xs`. It returns what is carried
/// next, and outputs. The results are what was carried last, and the outputs stacked along `dim`.
ScanResults scan(
    const std::function<ScanResults(const std::vector<Tensor>&, const std::vector<Tensor>&)>& step,
    const std::vector<Tensor>& init, const std::vector<Tensor>& xs, int64_t dim = 0,
    bool reverse = false);

namespace detail {
template <class Function>
concept StepsOneTensor =
    std::is_invocable_r_v<std::tuple<Tensor, Tensor>, Function&, Tensor, Tensor>;
}

/// The same with one tensor of each kind.
template <detail::StepsOneTensor Step>
std::tuple<Tensor, Tensor> scan(Step&& step, const Tensor& init, const Tensor& xs, int64_t dim = 0,
                                bool reverse = false) {
  const auto step_lists = [&](const std::vector<Tensor>& carried,
                              const std::vector<Tensor>& slices) {
    const auto [next, output] = std::tuple<Tensor, Tensor>(step(carried[0], slices[0]));
    return ScanResults({next}, {output});
  };
  const auto [last, outputs] = scan(step_lists, std::vector{init}, std::vector{xs}, dim, reverse);
  return {last[0], outputs[0]};
}

using Branch = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

/// Runs one of the branches on `operands`, as the one bool in `predicate` says. They must return
/// the same shapes and dtypes. Work that depends on no operand is done for both.
std::vector<Tensor> cond(const Tensor& predicate, const Branch& if_true, const Branch& if_false,
                         const std::vector<Tensor>& operands);
Tensor cond(const Tensor& predicate, const std::function<Tensor(const Tensor&)>& if_true,
            const std::function<Tensor(const Tensor&)>& if_false, const Tensor& operand);

}  // namespace weft
