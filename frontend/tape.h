#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "weft/frontend/autograd.h"
#include "weft/frontend/tensor.h"
#include "weft/ir/graph/recycler.h"

/// Reverse-mode autograd. Gradients are built from ordinary ops, so they are lazy and fuse.
namespace weft::detail {

/// From the gradient of a result, and the result if it was kept, to the gradient of one operand.
using Pullback = std::function<Tensor(const Tensor& grad, const Tensor& result)>;

/// From the gradients of several results, undefined where there is none, to those of the operands.
using JointPullback =
    std::function<std::vector<Tensor>(std::vector<Tensor> grads, const TapeRef& joint)>;

/// A gradient that is zero outside some rows of a matrix. See sparse_gradient.h.
struct GradientRows {
  graph::NodeRef indices, values;
  /// The lookups that it came from. While they are pending, the matrix cannot be overwritten.
  std::vector<std::weak_ptr<graph::Node>> readers;
};

/// How one value was computed, or the leaf that collects a gradient.
struct Tape {
  struct Edge {
    TapeRef input;
    Pullback pullback;
    /// An edge that keeps no memory alive outlasts a backward pass, as in PyTorch.
    bool holds_values = true;
  };

  Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  boost::container::small_vector<Edge, 2> edges;
  graph::NodeRef result;
  bool is_leaf = false;
  /// Whether a backward pass has let go of the edges.
  bool is_spent = false;
  /// Rises with the time of creation.
  const uint64_t serial;
  /// The `graph::Node::scopes` of the value, and of all behind it.
  uint64_t scopes = 0;
  std::vector<std::function<Tensor(Tensor)>> hooks;

  // An op with several results has one tape that stands for them all. Each result's own tape has
  // one edge, to that.
  JointPullback joint;
  int position_in_joint = -1;

  /// Of a sparse lookup: the rows that its gradient goes to, with no values yet.
  GradientRows lookup;

  // Of a leaf, or after `retain_grad`.
  bool retains_grad = false;
  std::mutex accumulating;
  Tensor grad;
  /// `grad` is sparse for as long as it holds `sum_of_rows`.
  GradientRows grad_rows;
  graph::NodeRef sum_of_rows;
  /// The loss of the last backward pass. An optimiser evaluates it with its step, if it is still
  /// held.
  std::weak_ptr<graph::Node> loss;
};

TapeRef make_leaf();

inline bool wants_gradient(const Value& value) {
  return value.tape != nullptr && is_grad_enabled();
}

/// Whether an optimiser is likely to change `operand` before a product reads it again.
bool is_being_trained(const Value& operand);

/// Records that `result` depends on `input`. The pullback is kept only if that needs a gradient, so
/// the tape holds no more values than the backward pass reads.
template <class Function>
void record(Value& result, const Value& input, Function&& pullback, bool keep_result = false) {
  if (!wants_gradient(input) || !is_floating(result.dtype())) return;
  if (result.tape == nullptr) result.tape = graph::make_recycled<Tape>();
  result.tape->scopes |= result.node->scopes | input.tape->scopes;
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

/// `record`, for a pullback that holds nothing but shapes.
template <class Function>
void record_stateless(Value& result, const Value& input, Function&& pullback) {
  if (!wants_gradient(input) || !is_floating(result.dtype())) return;
  record(result, input, std::forward<Function>(pullback));
  result.tape->edges.back().holds_values = false;
}

/// Records that the floats among `results` depend on `inputs`, none of which is null.
void record_joint(std::span<Value> results, std::span<const TapeRef> inputs,
                  JointPullback pullback);
TapeRef joint_result(const TapeRef& joint, int position);

/// `forward(input)`, with a gradient that is cheaper than that of its parts and reads only the
/// result.
template <class Forward, class Function>
Tensor with_gradient(const Tensor& input, Forward&& forward, Function&& pullback) {
  const Value value = input.value();
  Value result = Tensor(forward(Tensor(Value{value.node}))).value();
  record(result, value, std::forward<Function>(pullback), /*keep_result=*/true);
  return Tensor(std::move(result));
}

struct Gradient {
  TapeRef tape;
  Tensor grad;
  /// Unless there are none, `grad` is the sum of these.
  std::vector<GradientRows> rows{};
};

/// One pass from results back to the tapes that are wanted. Its pullbacks run in the caller's grad
/// mode.
struct BackwardPass {
  const char* op;
  std::function<bool(const Tape&)> is_wanted;
  /// Whether nothing that is wanted lies behind a tape.
  std::function<bool(const Tape&)> stops_at;
  bool retains_graph;
  /// Whether another pass carries on from the wanted tapes, and runs their hooks.
  bool is_partial = false;

  /// The gradient of each wanted tape that the seeds reach.
  std::vector<Gradient> run(std::span<const Gradient> seeds) const;
  /// The wanted tapes behind `roots`.
  std::vector<TapeRef> reach(std::span<const TapeRef> roots) const;
};

}  // namespace weft::detail
