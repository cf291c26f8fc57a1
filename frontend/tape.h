#pragma once

#include <functional>
#include <mutex>
#include <utility>

#include "weft/frontend/autograd.h"
#include "weft/frontend/tensor.h"
#include "weft/ir/graph/recycler.h"

/// Reverse-mode autograd. Gradients are built from ordinary ops, so they are lazy and fuse.
namespace weft::detail {

/// From the gradient of a result, and the result if it was kept, to the gradient of one operand.
using Pullback = std::function<Tensor(const Tensor& grad, const Tensor& result)>;

/// How one value was computed, or the leaf that collects a gradient.
struct Tape {
  struct Edge {
    TapeRef input;
    Pullback pullback;
  };

  Tape() = default;
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  boost::container::small_vector<Edge, 2> edges;
  graph::NodeRef result;
  bool is_leaf = false;

  // Of a leaf.
  std::mutex accumulating;
  Tensor grad;
  /// The loss of the last backward pass. An optimiser evaluates it with its step, if it is still
  /// held.
  std::weak_ptr<graph::Node> loss;
};

TapeRef make_leaf();

inline bool wants_gradient(const Value& value) {
  return value.tape != nullptr && is_grad_enabled();
}

/// Records that `result` depends on `input`. The pullback is kept only if that needs a gradient, so
/// the tape holds no more values than the backward pass reads.
template <class Function>
void record(Value& result, const Value& input, Function&& pullback, bool keep_result = false) {
  if (!wants_gradient(input) || !is_floating(result.dtype())) return;
  if (result.tape == nullptr) result.tape = graph::make_recycled<Tape>();
  if (keep_result) result.tape->result = result.node;
  if constexpr (std::is_invocable_v<Function, const Tensor&>) {
    result.tape->edges.push_back(
        {input.tape, [only = std::forward<Function>(pullback)](const Tensor& grad, const Tensor&) {
           return only(grad);
         }});
  } else {
    result.tape->edges.push_back({input.tape, std::forward<Function>(pullback)});
  }
}

/// `forward(input)`, with a gradient that is cheaper than that of its parts and reads only the
/// result.
template <class Forward, class Function>
Tensor with_gradient(const Tensor& input, Forward&& forward, Function&& pullback) {
  const Value value = input.value();
  Value result = Tensor(forward(Tensor(Value{value.node}))).value();
  record(result, value, std::forward<Function>(pullback), /*keep_result=*/true);
  return Tensor(std::move(result));
}

void backward(const Value& root, const Tensor& gradient, bool retain_graph);

}  // namespace weft::detail
