#include "weft/frontend/replay.h"

#include "weft/codegen/compiler.h"
#include "weft/frontend/evaluator.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/sparse_gradient.h"
#include "weft/frontend/tape.h"
#include "weft/frontend/tensor_state.h"
#include "weft/runtime/check.h"

namespace weft::detail {
namespace {

using boost::container::small_vector;
using graph::NodeRef;
using Source = Captures::Source;

void assume_same_hooks(Captures& captures) {
  for (const Captures::Leaf& leaf : captures.leaves) {
    if (const TapeRef tape = leaf.tape.lock()) {
      captures.assumptions.emplace_back([weak = leaf.tape, count = tape->hooks.size()] {
        return weak.lock()->hooks.size() == count;
      });
    }
  }
}

/// A gradient that has another handle may have been read through that, and not through its leaf.
void assume_same_held_grads(const Recording& recording, Captures& captures) {
  for (const Recording::Input& input : recording.inputs) {
    if (input.source.kind != Source::Kind::kGrad) continue;
    const Tensor& grad = recording.old_grads[input.source.position];
    const std::weak_ptr<Tape> leaf = captures.leaves[input.source.position].tape;
    // The count is zero for a selection, which is then taken to be held.
    const int64_t handles = grad.state().weak_from_this().use_count();
    if (leaf.expired() || handles == (leaf.lock()->grad.is_same(grad) ? 2 : 1)) continue;
    captures.assumptions.emplace_back([leaf, state = &grad.state()] {
      const Tensor& current = leaf.lock()->grad;
      return current.defined() && &current.state() == state;
    });
  }
}

}  // namespace

void write_back(const Tensor& argument, Value value) {
  const AutoGradMode mode(value.tape != nullptr);
  argument.copy_(Tensor(std::move(value)));
}

Replay::Replay(const std::vector<Tensor>& arguments, const Recording& recording)
    : grad_enabled_(is_grad_enabled()), captures_(recording.captures) {
  for (const Tensor& argument : arguments) {
    const size_t position = signature_.size();
    signature_.push_back({argument.sym_sizes(), argument.dtype(), argument.device().type()});
    const Recording::Input& own = recording.inputs[position];
    for (const Recording::Input& other : recording.inputs) {
      if (&other != &own && other.storage && (own.written || other.written))
        rivals_.emplace_back(position, other.source);
    }
  }
  for (Captures::Handle& handle : captures_.handles) {
    if (const std::shared_ptr<TensorState> state = handle.state.lock())
      is_tentative_ |= std::exchange(handle.rebindings, state->rebindings()) != state->rebindings();
  }
  if (recording.ran_backward) assume_same_hooks(captures_);
  assume_same_held_grads(recording, captures_);
}

void Replay::confirm_by(const Replay& earlier) {
  const auto state_of = [](const Captures::Handle& handle) { return handle.state.lock(); };
  is_tentative_ &=
      !std::ranges::equal(captures_.handles, earlier.captures_.handles, {}, state_of, state_of);
}

void Replay::check_unshared(const std::vector<Tensor>& arguments) const {
  for (const auto& [position, other] : rivals_) {
    WEFT_CHECK(&arguments[position].state().storage() != &storage_of(other, arguments),
               "jit: argument ", position,
               " shares memory with another tensor, and the function writes to one of them; pass a "
               "clone()");
  }
}

void Replay::compile(std::span<const Recording::Input> inputs, std::vector<Target> targets) {
  std::vector<NodeRef> roots;
  for (Target& target : targets) {
    NodeRef node = std::move(target.node);
    if (node == nullptr) continue;
    // A program's outputs are values that it computes, if only by copying.
    if (node->is_ready()) node = make(graph::Op::kReshape, node->dtype, node->shape, {node}).node;
    roots.push_back(std::move(node));
  }
  std::unordered_map<const graph::Node*, const Recording::Input*> live;
  for (const Recording::Input& input : inputs) live[input.placeholder.get()] = &input;

  Claim claim(roots);
  graph::Graph& graph = claim.graph();
  const std::span<graph::Graph::Entry> entries = graph.entries();
  for (const int32_t root : graph.roots()) entries[root].is_output = true;
  std::vector<size_t> output_positions;
  for (graph::Graph::Entry& entry : entries) {
    output_positions.push_back(entry.is_output ? program_outputs_++ : 0);
    if (!entry.is_argument()) continue;
    if (const auto found = live.find(entry.node); found != live.end()) {
      const Recording::Input& input = *found->second;
      entry.is_reusable = input.written && input.source.kind != Source::Kind::kArgument;
      inputs_.push_back({nullptr, input.source, entry.node->dtype, entry.is_reusable});
    } else {
      const graph::Node& node = *entry.node;
      inputs_.push_back({data(node.dtype, node.shape, buffer_on(graph.device(), *entry.node)).node,
                         {},
                         node.dtype,
                         false});
    }
  }
  for (auto root = graph.roots().begin(); const Target& target : targets) {
    if (target.kind == Target::Kind::kNoGrad) {
      outputs_.push_back({target, 0, {}});
    } else {
      const graph::Node& node = *entries[*root].node;
      outputs_.push_back(
          {target, output_positions[*root++], {node.shape, node.dtype, graph.device()}});
    }
  }
  device_ = graph.device();
  program_ = codegen::compile(graph);
}

bool Replay::matches(const std::vector<Tensor>& arguments) const {
  const auto has_type = [](const Tensor& tensor, const Type& type) {
    return tensor.dtype() == type.dtype && tensor.device().type() == type.device &&
           tensor.sym_sizes() == type.shape;
  };
  const auto is_unchanged = [](const Captures::Handle& handle) {
    const std::shared_ptr<TensorState> state = handle.state.lock();
    return state && state->rebindings() == handle.rebindings &&
           state->requires_grad() == handle.requires_grad;
  };
  const auto has_same_grad = [](const Captures::Leaf& leaf) {
    const TapeRef tape = leaf.tape.lock();
    return tape && tape->grad.defined() == leaf.had_grad;
  };
  return grad_enabled_ == is_grad_enabled() &&
         std::ranges::equal(arguments, signature_, has_type) &&
         std::ranges::all_of(captures_.handles, is_unchanged) &&
         std::ranges::none_of(captures_.storages, &std::weak_ptr<Storage>::expired) &&
         std::ranges::all_of(captures_.leaves, has_same_grad) &&
         std::ranges::all_of(captures_.assumptions, [](const auto& holds) { return holds(); });
}

Storage& Replay::storage_of(Source source, const std::vector<Tensor>& arguments) const {
  if (source.kind == Source::Kind::kArgument) return arguments[source.position].state().storage();
  if (source.kind == Source::Kind::kStorage) return *captures_.storages[source.position].lock();
  return captures_.leaves[source.position].tape.lock()->grad.state().storage();
}

std::vector<Tensor> Replay::run(const std::vector<Tensor>& arguments) const {
  small_vector<Scalar, 16> numbers;
  for (const auto& source : captures_.numbers) numbers.push_back(source());
  return run(arguments, {numbers.data(), numbers.size()});
}

std::vector<Tensor> Replay::run(const std::vector<Tensor>& arguments,
                                std::span<const Scalar> numbers) const {
  check_unshared(arguments);
  small_vector<NodeRef, 32> nodes;
  for (const Input& input : inputs_) {
    if (input.constant) {
      nodes.push_back(input.constant);
    } else if (input.source.kind == Source::Kind::kNumber) {
      nodes.push_back(scalar(numbers[input.source.position], input.dtype).node);
    } else if (input.source.kind == Source::Kind::kArgument) {
      nodes.push_back(arguments[input.source.position].value().node);
    } else {
      nodes.push_back(storage_of(input.source, arguments).node());
    }
  }
  if (!std::ranges::all_of(nodes, &graph::Node::is_ready)) evaluate({nodes.data(), nodes.size()});

  small_vector<Program::Input, 32> inputs;
  for (size_t i = 0; NodeRef& node : nodes) {
    const Input& input = inputs_[i++];
    // Its own storage and this list hold it. Anything else must go on seeing the old elements.
    if (input.is_overwritten &&
        (node.use_count() > 2 || node->buffer.use_count() != 1 ||
         node->buffer->device() != device_ || storage_of(input.source, arguments).is_exposed()))
      node = data(node->dtype, node->shape, buffer_of(*node)->copy_to(device_)).node;
    // Exposed memory can change unseen, so nothing that is made of it may be kept.
    const bool is_exposed = !input.constant && !input.is_overwritten &&
                            input.source.kind != Source::Kind::kNumber && device_ == kCPU &&
                            storage_of(input.source, arguments).is_exposed();
    inputs.push_back({node->data(), is_exposed ? nullptr : &node->buffer});
  }
  small_vector<BufferRef, 32> buffers(program_outputs_);
  program_->run({inputs.data(), inputs.size()}, {buffers.data(), buffers.size()}, {});

  std::vector<Tensor> results;
  GradientRows rows;
  for (const auto& [target, position, type] : outputs_) {
    Value value = target.kind == Target::Kind::kNoGrad
                      ? Value{}
                      : data(type.dtype, type.shape, buffers[position]);
    if (target.kind == Target::Kind::kResult) {
      results.emplace_back(std::move(value));
    } else if (target.kind == Target::Kind::kGradIndices) {
      rows.indices = std::move(value.node);
    } else if (target.kind == Target::Kind::kGradRows) {
      rows.values = std::move(value.node);
      set_rows(*captures_.leaves[target.source.position].tape.lock(), {&rows, 1},
               target.table_rows);
    } else if (target.kind != Target::Kind::kSource) {
      captures_.leaves[target.source.position].tape.lock()->grad =
          value.node ? Tensor(value) : Tensor();
    } else if (target.source.kind == Source::Kind::kArgument) {
      write_back(arguments[target.source.position], std::move(value));
    } else {
      storage_of(target.source, arguments).set_node(std::move(value.node));
    }
  }
  for (const auto& effect : captures_.effects) effect();
  return results;
}

}  // namespace weft::detail
