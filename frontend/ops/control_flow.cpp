#include "weft/frontend/checks.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"
#include "weft/frontend/trace.h"

namespace weft {
namespace {

graph::NodeRef node_of(const Tensor& tensor) {
  const detail::Value value = tensor.value();
  WEFT_CHECK(!detail::wants_gradient(value), "while_loop: has no gradient, but a tensor of shape ",
             value.shape(), " requires one; use NoGradGuard");
  return value.node;
}

graph::NodeRef as_flag(const Tensor& condition) {
  WEFT_CHECK(condition.dtype() == kBool && element_count(condition.sym_sizes()) == 1,
             "while_loop: the condition must be one bool, got ", condition.dtype(), ' ',
             condition.sym_sizes());
  return condition.reshape({}).value().node;
}

}  // namespace

std::vector<Tensor> while_loop(
    const std::function<Tensor(const std::vector<Tensor>&)>& condition,
    const std::function<std::vector<Tensor>(const std::vector<Tensor>&)>& body,
    const std::vector<Tensor>& carried) {
  // The condition is carried too, in front of the user's values.
  graph::Inputs inputs{as_flag(condition(carried))};
  for (const Tensor& initial : carried) inputs.push_back(node_of(initial));

  int64_t scope = 0;
  {
    detail::Trace trace(detail::Trace::Kind::kLoop);
    scope = trace.scope();
    trace.add_placeholder(kBool, {});
    std::vector<Tensor> current;
    current.reserve(carried.size());
    for (const Tensor& initial : carried)
      current.emplace_back(trace.add_placeholder(initial.dtype(), initial.sym_sizes()));
    inputs.insert(inputs.end(), trace.roots.begin(), trace.roots.end());

    const std::vector<Tensor> next = body(current);
    WEFT_CHECK(next.size() == carried.size(), "while_loop: the body returned ", next.size(),
               " tensors for ", carried.size());
    inputs.push_back(as_flag(condition(next)));
    for (size_t i = 0; i < next.size(); ++i) {
      WEFT_CHECK(
          next[i].dtype() == carried[i].dtype() && next[i].sym_sizes() == carried[i].sym_sizes(),
          "while_loop: the body turned tensor ", i, " from ", carried[i].dtype(), ' ',
          carried[i].sym_sizes(), " into ", next[i].dtype(), ' ', next[i].sym_sizes());
      inputs.push_back(node_of(next[i]));
    }
  }
  const graph::NodeRef loop = detail::make(graph::Op::kLoop, kBool, {}, std::move(inputs)).node;
  loop->scopes &= ~(uint64_t{1} << scope);

  std::vector<Tensor> results;
  results.reserve(carried.size());
  for (const Tensor& initial : carried) {
    results.emplace_back(detail::make(graph::Op::kLoopResult, initial.dtype(), initial.sym_sizes(),
                                      {loop}, {std::ssize(results) + 1}));
    loop->results.push_back(results.back().value().node);
  }
  return results;
}

}  // namespace weft
