#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/loop_body.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"

namespace weft {
namespace {

using detail::LoopBody;
using detail::Value;
using detail::Values;
using Tensors = std::vector<Tensor>;

Values values_of(const Tensors& tensors) {
  Values values;
  for (const Tensor& tensor : tensors) values.push_back(tensor.value());
  return values;
}

Tensors tensors_of(std::span<const Value> values) { return {values.begin(), values.end()}; }

Tensor as_flag(const char* op, const Tensor& condition) {
  WEFT_CHECK(condition.dtype() == kBool && element_count(condition.sym_sizes()) == 1, op,
             ": the condition must be one bool, got ", condition.dtype(), ' ',
             condition.sym_sizes());
  return condition.reshape({});
}

/// A loop of one step or none. Its results are zeros if it takes none.
Tensors run_if(const Tensor& flag, const Branch& branch, const Tensors& operands) {
  Values sequences;
  for (const Tensor& operand : operands) sequences.push_back(operand.unsqueeze(0).value());
  const auto step = [&](const Values&, const Values& rows) {
    return LoopBody::Step{{}, values_of(branch(tensors_of(rows)))};
  };
  Tensors results = tensors_of(std::make_shared<LoopBody>("cond", Values(), sequences, step)
                                   ->repeat(1, flag.to(kInt64).value()));
  for (Tensor& result : results) result = result.squeeze(0);
  return results;
}

}  // namespace

Tensors while_loop(const std::function<Tensor(const Tensors&)>& condition,
                   const std::function<Tensors(const Tensors&)>& body, const Tensors& carried) {
  const auto proceeds = [&](const Tensors& now) {
    return as_flag("while_loop", condition(now)).value();
  };
  const Value starts = proceeds(carried);
  const auto step = [&](const Values& now, const Values&) {
    const Tensors next = body(tensors_of(now));
    return LoopBody::Step{
        values_of(next), {}, next.size() == now.size() ? proceeds(next) : Value{}};
  };
  return tensors_of(std::make_shared<LoopBody>("while_loop", values_of(carried), Values(), step)
                        ->repeat_while(starts));
}

ScanResults scan(const std::function<ScanResults(const Tensors&, const Tensors&)>& step,
                 const Tensors& init, const Tensors& xs, int64_t dim, bool reverse) {
  WEFT_CHECK(!xs.empty() && xs[0].dim() > 0, "scan: expected a tensor with a dimension to scan");
  const int64_t axis = detail::wrap_axis("scan", dim, xs[0].sym_sizes());
  const SymInt length = xs[0].sym_size(axis);
  const auto in_order = [&](const Tensor& rows) { return reverse ? rows.flip({0}) : rows; };
  Values sequences;
  for (const Tensor& x : xs) {
    WEFT_CHECK(x.dim() > axis && x.sym_size(axis) == length, "scan: shapes ", xs[0].sym_sizes(),
               " and ", x.sym_sizes(), " differ in dimension ", axis);
    sequences.push_back(in_order(movedim(x, axis, 0)).value());
  }

  const auto step_values = [&](const Values& carried, const Values& rows) {
    const auto [next, outputs] = step(tensors_of(carried), tensors_of(rows));
    return LoopBody::Step{values_of(next), values_of(outputs)};
  };
  const Values results =
      std::make_shared<LoopBody>("scan", values_of(init), sequences, step_values)->repeat(length);
  Tensors stacks = tensors_of(std::span(results).subspan(init.size()));
  for (Tensor& stack : stacks) stack = movedim(in_order(stack), 0, axis < stack.dim() ? axis : 0);
  return {tensors_of(std::span(results).first(init.size())), stacks};
}

Tensors cond(const Tensor& predicate, const Branch& if_true, const Branch& if_false,
             const Tensors& operands) {
  const Tensor flag = as_flag("cond", predicate);
  Tensors results = run_if(flag, if_true, operands);
  const Tensors others = run_if(logical_not(flag), if_false, operands);
  WEFT_CHECK(results.size() == others.size(), "cond: the branches returned ", results.size(),
             " and ", others.size(), " tensors");
  for (size_t i = 0; i < results.size(); ++i) {
    WEFT_CHECK(
        results[i].dtype() == others[i].dtype() && results[i].sym_sizes() == others[i].sym_sizes(),
        "cond: the branches returned ", results[i].dtype(), ' ', results[i].sym_sizes(), " and ",
        others[i].dtype(), ' ', others[i].sym_sizes(), " as tensor ", i);
    results[i] = where(flag, results[i], others[i]);
  }
  return results;
}

Tensor cond(const Tensor& predicate, const std::function<Tensor(const Tensor&)>& if_true,
            const std::function<Tensor(const Tensor&)>& if_false, const Tensor& operand) {
  const auto on_lists = [](const auto& branch) {
    return [&branch](const Tensors& operands) { return Tensors{branch(operands[0])}; };
  };
  return cond(predicate, on_lists(if_true), on_lists(if_false), Tensors{operand})[0];
}

}  // namespace weft
