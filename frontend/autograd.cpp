#include "weft/frontend/autograd.h"

#include <memory_resource>
#include <unordered_map>

#include "weft/frontend/expression.h"
#include "weft/frontend/ops/creation.h"
#include "weft/frontend/tape.h"
#include "weft/runtime/check.h"

namespace weft {
namespace {
thread_local bool grad_enabled = true;
}

bool is_grad_enabled() { return grad_enabled; }

AutoGradMode::AutoGradMode(bool enabled) : previous_(std::exchange(grad_enabled, enabled)) {}
AutoGradMode::~AutoGradMode() { grad_enabled = previous_; }

namespace detail {

Tape::~Tape() {
  // A pullback's values hold tapes too, but only ones that are also inputs, which outlive it here.
  for (Edge& edge : edges) edge.pullback = nullptr;
  for (Edge& edge : edges) graph::release_iteratively(std::move(edge.input));
}

TapeRef make_leaf() {
  auto leaf = std::make_shared<Tape>();
  leaf->is_leaf = true;
  return leaf;
}

void backward(const Value& root, const Tensor& gradient, bool retain_graph) {
  struct Progress {
    int pending_users = 0;
    Tensor grad;
  };
  std::pmr::monotonic_buffer_resource memory;
  std::pmr::unordered_map<const Tape*, Progress> progress(64, &memory);
  for (std::vector<const Tape*> unseen{root.tape.get()}; !unseen.empty();) {
    const Tape* tape = unseen.back();
    unseen.pop_back();
    WEFT_CHECK(tape->is_leaf || !tape->edges.empty(),
               "backward: this graph has been used for a backward pass already; pass retain_graph "
               "= true to the first");
    for (const Tape::Edge& edge : tape->edges) {
      if (progress[edge.input.get()].pending_users++ == 0) unseen.push_back(edge.input.get());
    }
  }

  const NoGradGuard no_grad;
  progress[root.tape.get()].grad = gradient;
  for (std::vector<TapeRef> ready{root.tape}; !ready.empty();) {
    const TapeRef tape = std::move(ready.back());
    ready.pop_back();
    const Tensor grad = std::move(progress[tape.get()].grad);
    if (tape->is_leaf) {
      const std::scoped_lock lock(tape->accumulating);
      if (tape->grad.defined()) {
        tape->grad += grad;
      } else {
        tape->grad = Tensor(Value{grad.value().node});
      }
      tape->loss = root.node;
      continue;
    }

    const Tensor result = tape->result ? Tensor(Value{tape->result}) : Tensor();
    for (const Tape::Edge& edge : tape->edges) {
      Progress& input = progress[edge.input.get()];
      const Tensor part = edge.pullback(grad, result);
      input.grad = input.grad.defined() ? Tensor(input.grad + part) : part;
      if (--input.pending_users == 0) ready.push_back(edge.input);
    }
    if (retain_graph) continue;
    tape->edges.clear();
    tape->result.reset();
  }
}

}  // namespace detail

void Tensor::backward(const Tensor& gradient, std::optional<bool> retain, bool create_graph) const {
  const bool retain_graph = retain.value_or(create_graph);
  const detail::Value root = value();
  WEFT_CHECK(root.tape, "backward: the tensor of shape ", root.shape(),
             " does not require a gradient");
  if (!gradient.defined()) {
    WEFT_CHECK(element_count(root.shape()) == 1,
               "backward: without a gradient, expected one element, got shape ", root.shape());
    return detail::backward(root, ones_like(*this), retain_graph);
  }
  WEFT_CHECK(gradient.sym_sizes() == root.shape(), "backward: the gradient has shape ",
             gradient.sym_sizes(), ", but the tensor ", root.shape());
  detail::backward(root, gradient.to(dtype()), retain_graph);
}

}  // namespace weft
