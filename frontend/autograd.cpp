#include "weft/frontend/autograd.h"

#include <unordered_map>

#include "weft/frontend/ops.h"
#include "weft/frontend/recording.h"
#include "weft/frontend/sparse_gradient.h"
#include "weft/frontend/tape.h"
#include "weft/frontend/tensor_state.h"
#include "weft/runtime/check.h"

namespace weft {
namespace {

using autograd::variable_list;
using detail::Gradient;
using detail::Tape;
using detail::TapeRef;
using detail::Value;

thread_local bool grad_enabled = true;

TapeRef tape_of(const char* op, const Tensor& tensor) {
  TapeRef tape = tensor.requires_grad() ? tensor.value().tape : nullptr;
  WEFT_CHECK(tape, op, ": the tensor of shape ", tensor.sym_sizes(),
             " does not require a gradient");
  return tape;
}

std::vector<Gradient> seeds_of(const char* op, const variable_list& outputs,
                               const variable_list& grads) {
  WEFT_CHECK(grads.empty() || grads.size() == outputs.size(), op, ": got ", outputs.size(),
             " outputs and ", grads.size(), " gradients for them");
  std::vector<Gradient> seeds;
  for (const Tensor& output : outputs) {
    TapeRef tape = tape_of(op, output);
    Tensor grad = grads.empty() ? Tensor() : grads[seeds.size()];
    if (!grad.defined()) {
      WEFT_CHECK(element_count(output.sym_sizes()) == 1, op,
                 ": without a gradient, expected one element, got shape ", output.sym_sizes());
      grad = ones_like(output);
    }
    WEFT_CHECK(grad.sym_sizes() == output.sym_sizes(), op, ": the gradient has shape ",
               grad.sym_sizes(), ", but the tensor ", output.sym_sizes());
    seeds.push_back({std::move(tape), grad.to(output.options())});
  }
  return seeds;
}

/// The gradients of `inputs` or, without any, of the tapes that keep theirs.
std::vector<Gradient> differentiate(const char* op, std::span<const Gradient> seeds,
                                    const std::vector<TapeRef>& inputs, bool retains_graph) {
  if (inputs.empty()) {
    return detail::BackwardPass{op, &Tape::retains_grad, [](const Tape&) { return false; },
                                retains_graph}
        .run(seeds);
  }
  std::vector<uint64_t> wanted;
  wanted.reserve(inputs.size());
  for (const TapeRef& input : inputs) wanted.push_back(input->serial);
  std::ranges::sort(wanted);
  return detail::BackwardPass{
      op, [&](const Tape& tape) { return std::ranges::binary_search(wanted, tape.serial); },
      [&](const Tape& tape) { return tape.serial <= wanted.front(); }, retains_graph}
      .run(seeds);
}

std::vector<TapeRef> tapes_of(const char* op, const variable_list& tensors) {
  std::vector<TapeRef> tapes;
  for (const Tensor& tensor : tensors) tapes.push_back(tape_of(op, tensor));
  return tapes;
}

/// A gradient with elements of its own, which keeps its tape only in grad mode.
Tensor own_copy(const Tensor& grad) {
  Value value = grad.value();
  if (!is_grad_enabled()) value.tape = nullptr;
  return Tensor(std::move(value));
}

}  // namespace

bool is_grad_enabled() { return grad_enabled; }
void GradMode::set_enabled(bool enabled) { grad_enabled = enabled; }

AutoGradMode::AutoGradMode(bool enabled) : previous_(std::exchange(grad_enabled, enabled)) {}
AutoGradMode::~AutoGradMode() { grad_enabled = previous_; }

void autograd::backward(const variable_list& outputs, const variable_list& grad_outputs,
                        std::optional<bool> retain_graph, bool create_graph,
                        const variable_list& inputs) {
  const std::vector<Gradient> seeds = seeds_of("backward", outputs, grad_outputs);
  const std::vector<TapeRef> wanted = tapes_of("backward", inputs);
  const graph::NodeRef loss = outputs.empty() ? nullptr : outputs[0].state().storage().node();
  if (detail::Recording* recording = detail::Recording::current()) recording->ran_backward = true;
  const AutoGradMode mode(create_graph);
  for (auto& [tape, grad, rows] :
       differentiate("backward", seeds, wanted, retain_graph.value_or(create_graph))) {
    const std::scoped_lock lock(tape->accumulating);
    const detail::GradientRows* earlier = detail::current_rows(*tape);
    if (!rows.empty() && !create_graph && (earlier != nullptr || !tape->grad.defined())) {
      if (earlier != nullptr) rows.insert(rows.begin(), *earlier);
      detail::set_rows(*tape, rows, grad.sym_size(0));
    } else if (!tape->grad.defined()) {
      tape->grad = own_copy(grad);
    } else if (create_graph || tape->grad.requires_grad()) {
      tape->grad = add(tape->grad, grad);
    } else {
      tape->grad += grad;
    }
    tape->loss = loss;
  }
}

variable_list autograd::grad(const variable_list& outputs, const variable_list& inputs,
                             const variable_list& grad_outputs, std::optional<bool> retain_graph,
                             bool create_graph, bool allow_unused) {
  WEFT_CHECK(!inputs.empty(), "grad: got no inputs");
  const std::vector<Gradient> seeds = seeds_of("grad", outputs, grad_outputs);
  const std::vector<TapeRef> wanted = tapes_of("grad", inputs);
  const AutoGradMode mode(create_graph);
  std::unordered_map<TapeRef, Tensor> found;
  for (const Gradient& gradient :
       differentiate("grad", seeds, wanted, retain_graph.value_or(create_graph)))
    found[gradient.tape] = gradient.grad;

  variable_list grads;
  for (const TapeRef& tape : wanted) {
    const Tensor& grad = found[tape];
    WEFT_CHECK(grad.defined() || allow_unused, "grad: no output depends on input ", grads.size(),
               " of shape ", inputs[grads.size()].sym_sizes(), "; pass allow_unused = true");
    grads.push_back(grad.defined() ? own_copy(grad) : grad);
  }
  return grads;
}

void Tensor::backward(const Tensor& gradient, std::optional<bool> retain_graph,
                      bool create_graph) const {
  autograd::backward({*this}, {gradient}, retain_graph, create_graph);
}

Tensor Tensor::grad() const {
  TapeRef tape = state().leaf();
  if (!tape && requires_grad()) tape = value().tape;
  return tape ? tape->grad : Tensor();
}

void Tensor::retain_grad() const { tape_of("retain_grad", *this)->retains_grad = true; }

unsigned Tensor::register_hook(std::function<Tensor(Tensor)> hook) const {
  const TapeRef tape = tape_of("register_hook", *this);
  tape->hooks.push_back(std::move(hook));
  return tape->hooks.size() - 1;
}

}  // namespace weft
