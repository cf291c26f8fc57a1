#include "weft/frontend/loop_body.h"

#include <array>
#include <bit>
#include <unordered_map>
#include <unordered_set>

#include "weft/frontend/expression.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/recording.h"
#include "weft/frontend/tape.h"
#include "weft/frontend/trace.h"
#include "weft/runtime/check.h"

namespace weft::detail {
namespace {

using graph::NodeRef;
using graph::Op;

uint64_t bit(int64_t scope) { return uint64_t{1} << scope; }

/// The scopes of `node` from `scope` inward, shifted down to bit zero.
uint64_t scopes_from(const graph::Node& node, int64_t scope) {
  return (node.scopes & ~Recording::kScope) >> scope;
}

Value zeros_of(const Shape& shape, DType dtype) { return filled(shape, literal(0), dtype); }
Value empty_stack(const SymInt& rows, const graph::Node& row) {
  return zeros_of(followed_by({rows}, row.shape), row.dtype);
}

Value row_of(const Value& stack, const Value& position) {
  return reshape(slice(Value{stack.node}, {0, position, 1}), stack.shape().last(stack.rank() - 1));
}

Value with_row(const Value& stack, const Value& position, const Value& row) {
  return update_slice(stack, reshape(row, followed_by({1}, row.shape())), {0, position, 1});
}

/// Visits the nodes behind `root` that lie in `scope` or deeper, inputs first. It does not look
/// behind a node for which `enter` is false.
void walk(
    const NodeRef& root, int64_t scope, const std::function<bool(const NodeRef&)>& enter,
    const std::function<void(const NodeRef&)>& leave = [](const NodeRef&) {}) {
  std::vector<std::pair<const NodeRef*, size_t>> stack;
  const auto reach = [&](const NodeRef& node) {
    if (node && scopes_from(*node, scope) != 0 && enter(node)) stack.emplace_back(&node, 0);
  };
  for (reach(root); !stack.empty();) {
    const NodeRef& node = *stack.back().first;
    if (const size_t next = stack.back().second++; next < node->inputs.size()) {
      reach(node->inputs[next]);
    } else {
      stack.pop_back();
      leave(node);
    }
  }
}

/// The primitive: runs `step` on the carried values while the first, a 0-d bool, is true.
/// `trips` says how often that is, if it is known.
Values loop(const Values& initial, const Shape& trips,
            const std::function<Values(const Values&)>& step) {
  graph::Inputs inputs;
  for (const Value& value : initial) inputs.push_back(value.node);
  int64_t scope = 0;
  {
    Trace trace(Trace::Kind::kLoop);
    scope = trace.scope();
    Values carried;
    for (const Value& value : initial)
      carried.push_back(trace.add_placeholder(value.dtype(), value.shape()));
    inputs.insert(inputs.end(), trace.roots.begin(), trace.roots.end());
    for (const Value& next : step(carried)) inputs.push_back(next.node);
  }
  const NodeRef node = make(Op::kLoop, kBool, {}, std::move(inputs), trips).node;
  node->scopes &= ~bit(scope);

  Values results;
  for (const Value& value : initial) {
    results.push_back(
        make(Op::kLoopResult, value.dtype(), value.shape(), {node}, {std::ssize(results)}));
    node->results.push_back(results.back().node);
  }
  return results;
}

Value plus(const Value& counter, int64_t amount) {
  return (Tensor(counter) + literal(amount)).value();
}
Value is_less(const Value& a, const Value& b) { return (Tensor(a) < Tensor(b)).value(); }

/// The gradient of a weight is a sum over the steps of products. One product of their stacked
/// factors does the same work without reading and writing the whole sum in each step.
struct Factor {
  NodeRef matrix;
  /// Whether the product sums along its rows' axis, the first.
  bool sums_rows;

  /// From a stack of such matrices, one whose first axis is summed.
  Value joined(const Value& stack) const {
    const Value rows = sums_rows ? stack : permute(stack, {0, 2, 1});
    return reshape(rows, {rows.shape()[0] * rows.shape()[1], rows.shape()[2]});
  }
};

bool is_product_within(const graph::Node& node, int64_t scope) {
  return node.op == Op::kMatmul && node.rank() == 2 &&
         std::ranges::all_of(node.inputs,
                             [&](const NodeRef& input) { return scopes_from(*input, scope) != 0; });
}

/// Looks through transpositions, behind which there may be a value that is stacked anyway.
std::array<Factor, 2> factors_of(const graph::Node& product) {
  std::array<Factor, 2> factors{{{product.inputs[0], false}, {product.inputs[1], true}}};
  for (Factor& factor : factors) {
    while (factor.matrix->op == Op::kPermute)
      factor = {factor.matrix->inputs[0], !factor.sums_rows};
  }
  return factors;
}

}  // namespace

/// Copies nodes of the template into the loop that is being traced.
class LoopBody::Copier {
 public:
  explicit Copier(int64_t from) : from_(from), to_(Trace::current()->scope()) {}

  void bind(const NodeRef& node, const Value& value) { copies_[node.get()] = value.node; }

  Value operator()(const NodeRef& root) {
    walk(
        root, from_, [&](const NodeRef& node) { return !copies_.contains(node.get()); },
        [&](const NodeRef& node) { copies_[node.get()] = copy(*node); });
    return {known(root)};
  }

 private:
  NodeRef known(const NodeRef& node) const {
    return scopes_from(*node, from_) == 0 ? node : copies_.at(node.get());
  }

  NodeRef copy(const graph::Node& node) const {
    Shape attributes = node.attributes;
    if (node.op == Op::kPlaceholder) {
      WEFT_CHECK(node.attribute(0) > from_,
                 "a tensor from inside a loop's body was used after the loop");
      attributes[0] += to_ - from_;
    }
    graph::Inputs inputs;
    for (const NodeRef& input : node.inputs) inputs.push_back(known(input));
    NodeRef result = make(node.op, node.dtype, node.shape, std::move(inputs), attributes).node;
    result->scopes =
        (result->scopes & (Recording::kScope | (bit(to_) - 1))) | (scopes_from(node, from_) << to_);
    return result;
  }

  int64_t from_, to_;
  std::unordered_map<const graph::Node*, NodeRef> copies_;
};

LoopBody::LoopBody(const char* op, Values initial, Values sequences, const Function& function)
    : op_(op), initial_(std::move(initial)), sequences_(std::move(sequences)) {
  Trace trace(Trace::Kind::kLoop);
  scope_ = trace.scope();
  std::vector<TapeRef> input_tapes;
  const auto stand_in = [&](const Value& outside, const Shape& shape, bool may_need_gradient) {
    Value inside = trace.add_placeholder(outside.dtype(), shape);
    inside.node->device = outside.node->device;
    if (may_need_gradient && is_grad_enabled() && is_floating(outside.dtype())) {
      inside.tape = std::make_shared<Tape>();
      inside.tape->scopes = inside.node->scopes;
    }
    input_tapes.push_back(inside.tape);
    return inside;
  };
  Values carried;
  Values rows;
  for (const Value& value : initial_) carried.push_back(stand_in(value, value.shape(), true));
  for (const Value& value : sequences_)
    rows.push_back(stand_in(value, value.shape().last(value.rank() - 1), value.tape != nullptr));
  inputs_ = trace.roots;

  Step step = function(carried, rows);
  WEFT_CHECK(step.carried.size() == carried.size(), op, ": the body returned ", step.carried.size(),
             " tensors to carry for ", carried.size());
  for (size_t i = 0; i < carried.size(); ++i) {
    const Value& next = step.carried[i];
    WEFT_CHECK(next.dtype() == carried[i].dtype() && next.shape() == carried[i].shape(), op,
               ": the body turned tensor ", i, " from ", carried[i].dtype(), ' ',
               carried[i].shape(), " into ", next.dtype(), ' ', next.shape());
  }
  Values results = std::move(step.carried);
  results.insert(results.end(), step.outputs.begin(), step.outputs.end());
  for (const Value& result : results) results_.push_back(result.node);
  proceeds_ = step.proceeds.node;
  if (is_grad_enabled()) differentiate(input_tapes, results);
}

void LoopBody::differentiate(const std::vector<TapeRef>& input_tapes, const Values& results) {
  const auto is_outside = [&](const Tape& tape) { return (tape.scopes & bit(scope_)) == 0; };
  const auto is_boundary = [&](const Tape& tape) {
    return is_outside(tape) || std::ranges::count(input_tapes, &tape, &TapeRef::get) > 0;
  };
  const BackwardPass pass{op_, is_boundary, is_boundary, /*retains_graph=*/true,
                          /*is_partial=*/true};
  std::vector<TapeRef> roots;
  for (const Value& result : results) {
    if (result.tape) roots.push_back(result.tape);
  }
  std::ranges::copy_if(pass.reach(roots), std::back_inserter(captured_),
                       [&](const TapeRef& tape) { return is_outside(*tape); });
  if (captured_.empty() && std::ranges::none_of(initial_, wants_gradient) &&
      std::ranges::none_of(sequences_, wants_gradient))
    return;

  const NoGradGuard no_grad;
  std::vector<Gradient> seeds;
  for (const Value& result : results) {
    result_grads_.push_back(Trace::current()->add_placeholder(result.dtype(), result.shape()).node);
    result_grads_.back()->device = result.node->device;
    if (result.tape) seeds.push_back({result.tape, Tensor(Value{result_grads_.back()})});
  }
  std::unordered_map<TapeRef, NodeRef> grads;
  try {
    for (const Gradient& found : pass.run(seeds)) grads[found.tape] = found.grad.value().node;
  } catch (const Error&) {
    refusal_ = std::current_exception();
  }
  for (const TapeRef& tape : input_tapes) input_grads_.push_back(grads[tape]);
  for (const TapeRef& tape : captured_) input_grads_.push_back(grads[tape]);
  find_residuals();
}

void LoopBody::find_residuals() {
  const std::span carried(inputs_.data(), initial_.size());
  std::unordered_set<NodeRef> forward(carried.begin(), carried.end());
  std::unordered_set<NodeRef> seen;
  for (const NodeRef& result : results_) {
    walk(result, scope_, [&](const NodeRef& node) {
      if (graph::is_costly(node->op) && node->op != Op::kLoop && scopes_from(*node, scope_) == 1)
        forward.insert(node);
      return seen.insert(node).second;
    });
  }
  seen.clear();
  for (const NodeRef& grad : input_grads_) {
    walk(grad, scope_, [&](const NodeRef& node) {
      if (!seen.insert(node).second) return false;
      if (forward.contains(node)) residuals_.push_back(node);
      return !forward.contains(node);
    });
  }
}

LoopBody::Copier LoopBody::copier_at(const Value& position) const {
  Copier copier(scope_);
  for (size_t i = 0; i < sequences_.size(); ++i)
    copier.bind(inputs_[initial_.size() + i], row_of(sequences_[i], position));
  return copier;
}

Values LoopBody::run_forward(const Value& starts, const Value& steps, const SymInt& rows,
                             const Nodes& stacked, const Shape& trips) const {
  Values first{starts, size_value(0)};
  first.insert(first.end(), initial_.begin(), initial_.end());
  for (const NodeRef& node : stacked) first.push_back(empty_stack(rows, *node));

  Values last = loop(first, trips, [&](const Values& now) {
    const Value& position = now[1];
    Copier copy = copier_at(position);
    for (size_t i = 0; i < initial_.size(); ++i) copy.bind(inputs_[i], now[2 + i]);
    const Value taken = plus(position, 1);
    Values next{steps.node ? is_less(taken, steps) : copy(proceeds_), taken};
    for (size_t i = 0; i < initial_.size(); ++i) next.push_back(copy(results_[i]));
    for (const NodeRef& node : stacked)
      next.push_back(with_row(now[next.size()], position, copy(node)));
    return next;
  });
  last.erase(last.begin());
  return last;
}

Values LoopBody::run_backward(const Saved& saved, const Values& result_grads) const {
  const auto& [steps, rows, residual_stacks, trips] = saved;
  const size_t carried = initial_.size();
  std::unordered_map<NodeRef, Value> stacks;
  for (size_t i = 0; i < residuals_.size(); ++i) stacks[residuals_[i]] = residual_stacks[i];

  // Beside the gradients of what was carried, the loop carries stacks of rows and running sums.
  Nodes stacked;
  Nodes summed;
  const auto add_stack = [&](const NodeRef& node) {
    if (stacks.try_emplace(node).second) stacked.push_back(node);
  };
  const auto is_deferred = [&](const graph::Node& grad) {
    return rows != 1 && is_product_within(grad, scope_);
  };
  for (size_t i = carried; i < input_grads_.size(); ++i) {
    const NodeRef& grad = input_grads_[i];
    if (grad == nullptr) continue;
    if (i < inputs_.size()) {
      add_stack(grad);
    } else if (is_deferred(*grad)) {
      for (const Factor& factor : factors_of(*grad)) add_stack(factor.matrix);
    } else {
      summed.push_back(grad);
    }
  }

  Values first{is_less(size_value(0), steps), steps};
  first.insert(first.end(), result_grads.begin(), result_grads.begin() + std::ssize(initial_));
  for (const NodeRef& node : stacked) first.push_back(empty_stack(rows, *node));
  for (const NodeRef& node : summed) first.push_back(zeros_of(node->shape, node->dtype));

  const Values last = loop(first, trips, [&](const Values& now) {
    const Value position = plus(now[1], -1);
    Copier copy = copier_at(position);
    for (size_t i = 0; i < residuals_.size(); ++i)
      copy.bind(residuals_[i], row_of(residual_stacks[i], position));
    for (size_t i = 0; i < results_.size(); ++i)
      copy.bind(result_grads_[i], i < carried ? now[2 + i] : row_of(result_grads[i], position));

    Values next{is_less(size_value(0), position), position};
    for (size_t i = 0; i < carried; ++i) {
      next.push_back(input_grads_[i] ? copy(input_grads_[i])
                                     : zeros_of(inputs_[i]->shape, inputs_[i]->dtype));
    }
    for (const NodeRef& node : stacked)
      next.push_back(with_row(now[next.size()], position, copy(node)));
    for (const NodeRef& node : summed)
      next.push_back((Tensor(now[next.size()]) + Tensor(copy(node))).value());
    return next;
  });

  auto result = last.begin() + 2 + std::ssize(initial_);
  Values grads(last.begin() + 2, result);
  for (const NodeRef& node : stacked) stacks[node] = *result++;
  for (size_t i = carried; i < input_grads_.size(); ++i) {
    const NodeRef& grad = input_grads_[i];
    if (grad == nullptr) {
      grads.emplace_back();
    } else if (i < inputs_.size()) {
      grads.push_back(stacks[grad]);
    } else if (is_deferred(*grad)) {
      const auto [left, right] = factors_of(*grad);
      grads.push_back(matmul(permute(left.joined(stacks[left.matrix]), {1, 0}),
                             right.joined(stacks[right.matrix])));
    } else {
      grads.push_back(*result++);
    }
  }
  return grads;
}

Values LoopBody::with_gradient(Values results, std::function<Saved()> saved) {
  if (result_grads_.empty()) return results;
  std::vector<TapeRef> tapes;
  std::vector<size_t> positions;
  for (size_t i = 0; i < input_grads_.size(); ++i) {
    const size_t carried = initial_.size();
    TapeRef tape = i < carried          ? initial_[i].tape
                   : i < inputs_.size() ? sequences_[i - carried].tape
                                        : captured_[i - inputs_.size()];
    if (tape == nullptr || (i >= carried && input_grads_[i] == nullptr && !refusal_)) continue;
    tapes.push_back(std::move(tape));
    positions.push_back(i);
  }
  Values no_grads;
  for (const Value& result : results) no_grads.push_back(zeros_of(result.shape(), result.dtype()));

  record_joint(results, tapes,
               [self = shared_from_this(), saved = std::move(saved), positions, no_grads](
                   const std::vector<Tensor>& grads, const TapeRef&) {
                 if (self->refusal_) std::rethrow_exception(self->refusal_);
                 WEFT_CHECK(!is_grad_enabled(), self->op_, ": has no second derivative");
                 Values given = no_grads;
                 for (size_t i = 0; i < grads.size(); ++i) {
                   if (grads[i].defined()) given[i] = grads[i].value();
                 }
                 const Values all = self->run_backward(saved(), given);
                 std::vector<Tensor> parts;
                 for (const size_t position : positions) parts.emplace_back(all[position]);
                 return parts;
               });
  return results;
}

Values LoopBody::repeat(const SymInt& rows, const Value& fewer) {
  const Value steps = fewer.node ? fewer : size_value(rows);
  const Shape trips = fewer.node ? Shape() : Shape{rows};
  Nodes stacked(results_.begin() + std::ssize(initial_), results_.end());
  stacked.insert(stacked.end(), residuals_.begin(), residuals_.end());
  const Values all = run_forward(is_less(size_value(0), steps), steps, rows, stacked, trips);
  const auto first_residual = all.end() - std::ssize(residuals_);
  Saved saved{steps, rows, {first_residual, all.end()}, trips};
  return with_gradient({all.begin() + 1, first_residual},
                       [saved = std::move(saved)] { return saved; });
}

Values LoopBody::repeat_while(const Value& starts) {
  const Values all = run_forward(starts, {}, 0, {});
  // The stacks need a size, so the gradient reads how long the loop ran, and runs it again.
  const auto run_again = [this, steps = all[0]] {
    WEFT_CHECK(steps.node->scopes == 0, op_,
               ": has no gradient under compile() or jit(), or inside another loop; use scan");
    const auto rows = static_cast<int64_t>(std::bit_ceil(Tensor(steps).item<uint64_t>()));
    const Values again = run_forward(is_less(size_value(0), steps), steps, rows, residuals_);
    return Saved{again[0], rows, {again.end() - std::ssize(residuals_), again.end()}};
  };
  return with_gradient({all.begin() + 1, all.end()}, run_again);
}

}  // namespace weft::detail
