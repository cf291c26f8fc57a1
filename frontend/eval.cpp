#include "weft/frontend/eval.h"

#include "weft/codegen/compiler.h"
#include "weft/frontend/evaluator.h"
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
  detail::Claim claim(roots);
  claim.choose_outputs();
  return function(claim.graph());
}

}  // namespace

void eval(const Tensor& tensor) { detail::evaluate(tensor.state().storage().node()); }

void eval(const std::vector<Tensor>& tensors) {
  std::vector<NodeRef> roots;
  for (const Tensor& tensor : tensors) add_pending(roots, tensor.state().storage().node());
  detail::evaluate(roots);
}

void eval_updates(std::vector<Update> updates) {
  const NoGradGuard no_grad;
  std::vector<detail::Value> next;
  std::vector<NodeRef> roots;
  std::vector<const graph::Node*> released;
  for (Update& update : updates) {
    const detail::TensorState& state = update.target.state();
    WEFT_CHECK(
        update.next.dtype() == update.target.dtype() && update.next.sym_sizes() == state.shape(),
        "eval_updates: cannot set ", update.target.dtype(), ' ', state.shape(), " to ",
        update.next.dtype(), ' ', update.next.sym_sizes());
    add_pending(
        roots, next.emplace_back(state.base_after_write("eval_updates", update.next.value())).node);
    const graph::Node* old = state.storage().node().get();
    // Targets that share their elements would each undo the others' updates.
    const auto shares = [&](const Update& other) {
      return &other.target.state().storage() == &state.storage();
    };
    WEFT_CHECK(
        std::ranges::count(released, old) == 0 || std::ranges::count_if(updates, shares) == 1,
        "eval_updates: two targets, one of shape ", state.shape(), ", share their elements");
    if (!state.storage().is_exposed()) released.push_back(old);
  }
  for (const Update& update : updates) {
    const detail::TapeRef leaf = update.target.state().leaf();
    if (leaf == nullptr || !leaf->grad.defined()) continue;
    add_pending(roots, leaf->grad.state().storage().node());
    add_pending(roots, leaf->loss.lock());
  }

  detail::evaluate(roots, released);
  for (size_t i = 0; i < updates.size(); ++i)
    updates[i].target.state().set_base(std::move(next[i]));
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
