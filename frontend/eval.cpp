#include "weft/frontend/eval.h"

#include <unordered_map>

#include "weft/codegen/compiler.h"
#include "weft/frontend/evaluator.h"
#include "weft/frontend/live.h"
#include "weft/frontend/sparse_gradient.h"
#include "weft/frontend/tape.h"
#include "weft/frontend/tensor_state.h"
#include "weft/runtime/check.h"

namespace weft {
namespace {

using graph::NodeRef;

void add_pending(std::vector<NodeRef>& roots, NodeRef node) {
  if (node != nullptr && !node->is_ready()) roots.push_back(std::move(node));
}

template <class Function>
auto inspect(const char* op, const std::vector<Tensor>& tensors, Function function) {
  std::vector<NodeRef> roots;
  for (const Tensor& tensor : tensors) {
    add_pending(roots, tensor.value().node);
    WEFT_CHECK(roots.empty() || roots.back()->scopes == 0, op,
               ": the tensor depends on the inputs of compile() or of a loop");
  }
  std::optional<detail::Claim> slot;
  detail::Claim& claim = detail::claim_after_draws(slot, roots);
  claim.choose_outputs();
  return function(claim.graph());
}

/// Targets may be views of one base, which then takes their updates one after another.
struct Base {
  detail::TensorState* target;
  detail::Value next;
};

void evaluate_step(const std::vector<Base>& bases, const std::vector<Update>& updates) {
  std::vector<NodeRef> roots;
  std::vector<const graph::Node*> released;
  for (const Base& base : bases) {
    add_pending(roots, base.next.node);
    if (!base.target->storage().is_exposed())
      released.push_back(base.target->storage().node().get());
  }
  std::ranges::sort(released);
  for (const Update& update : updates) {
    const detail::TapeRef leaf = update.target.state().leaf();
    if (leaf == nullptr || !leaf->grad.defined()) continue;
    if (const detail::GradientRows* rows = detail::current_rows(*leaf)) {
      add_pending(roots, rows->indices);
      add_pending(roots, rows->values);
      for (const auto& reader : rows->readers) add_pending(roots, reader.lock());
    } else {
      add_pending(roots, leaf->grad.state().storage().node());
    }
    add_pending(roots, leaf->loss.lock());
  }

  // Running statistics and averages would otherwise keep every old value alive. An error in one of
  // them is for its own reader to meet.
  const size_t required = roots.size();
  std::ranges::move(detail::take_pending_writes(), std::back_inserter(roots));
  try {
    detail::evaluate(roots, {released});
  } catch (const Error&) {
    if (roots.size() == required) throw;
    roots.resize(required);
    detail::evaluate(roots, {released});
  }
}

}  // namespace

void eval(const Tensor& tensor) {
  if (!detail::is_recording()) detail::evaluate(tensor.state().storage().node());
}

void eval(const std::vector<Tensor>& tensors) {
  if (detail::is_recording()) return;
  std::vector<NodeRef> roots;
  for (const Tensor& tensor : tensors) add_pending(roots, tensor.state().storage().node());
  detail::evaluate(roots);
}

void eval_updates(const std::vector<Update>& updates) {
  const NoGradGuard no_grad;
  std::vector<Base> bases;
  std::unordered_map<const detail::Storage*, size_t> positions;
  for (const Update& update : updates) {
    detail::TensorState& state = update.target.state();
    WEFT_CHECK(
        update.next.dtype() == update.target.dtype() && update.next.sym_sizes() == state.shape(),
        "eval_updates: cannot set ", update.target.dtype(), ' ', state.shape(), " to ",
        update.next.dtype(), ' ', update.next.sym_sizes());
    const auto [position, is_new] = positions.try_emplace(&state.storage(), bases.size());
    Base& base = is_new ? bases.emplace_back() : bases[position->second];
    base = {&state, state.base_after_write("eval_updates", update.next.value(), base.next.node)};
  }

  if (!detail::is_recording()) evaluate_step(bases, updates);
  for (Base& base : bases) base.target->set_base(std::move(base.next));
}

Explanation explain(const std::vector<Tensor>& tensors) {
  return inspect("explain", tensors, codegen::explain);
}

std::string emit_ptx(const std::vector<Tensor>& tensors, const std::string& architecture) {
  return inspect("emit_ptx", tensors,
                 [&](const graph::Graph& graph) { return codegen::emit_ptx(graph, architecture); });
}

CompileStats compile_stats() { return codegen::compile_stats(); }

}  // namespace weft
