#include "weft/frontend/recording.h"

#include <bit>

#include "weft/frontend/evaluator.h"
#include "weft/frontend/live.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"
#include "weft/frontend/tensor_state.h"
#include "weft/runtime/check.h"

namespace weft::detail {
namespace {

using Kind = Captures::Source::Kind;

thread_local Recording* recording = nullptr;

}  // namespace

Unrecorded::Unrecorded() : paused_(std::exchange(recording, nullptr)) {}
Unrecorded::~Unrecorded() { recording = paused_; }

std::atomic<int> Recording::active_count = 0;

Recording::Recording() {
  recording = this;
  ++active_count;
}

Recording::~Recording() {
  if (recording == this) finish();
}

Recording* Recording::of_this_thread() { return recording; }

void Recording::adopt(const graph::NodeRef& node) {
  WEFT_CHECK(recording != nullptr,
             "jit: a tensor that is being recorded was used on another thread");
  recording->nodes_.push_back(node);
}

Recording::Input& Recording::add_input(Captures::Source source, graph::NodeRef value) {
  const Value placeholder = make(graph::Op::kPlaceholder, value->dtype, value->shape, {},
                                 {std::countr_zero(kScope), std::ssize(inputs)});
  placeholder.node->device = value->device;
  return inputs.emplace_back(source, placeholder.node, std::move(value));
}

Value Recording::add_argument(const Tensor& argument) {
  graph::NodeRef value;
  std::shared_ptr<Storage> storage;
  {
    const Unrecorded pause;
    value = argument.value().node;
    storage = argument.state().shared_storage();
  }
  evaluate(value);
  Input& input = add_input({Kind::kArgument, inputs.size()}, std::move(value));
  input.storage = std::move(storage);
  return {input.placeholder};
}

Value Recording::read(Scalar live_number, DType dtype) {
  const auto position = static_cast<size_t>(live_number.source());
  if (recording->computed_numbers_.contains(position))
    return cast(Value{recording->computed_numbers_[position]}, dtype);
  const Value value = scalar(recording->numbers[position], dtype);
  return {recording->add_input({Kind::kNumber, position}, value.node).placeholder};
}

void Recording::touch(const std::shared_ptr<TensorState>& state) {
  const std::shared_ptr<Storage>& storage = state->shared_storage();
  if (storage->birthmark == birthmark_ || touched_.contains(state)) return;
  const auto grad_owner = grad_owners_.find(storage.get());
  const bool is_grad = grad_owner != grad_owners_.end();
  Captures::Source source{Kind::kGrad, is_grad ? grad_owner->second : 0};
  if (!is_grad) {
    touched_[state] = state->requires_grad();
    captures.handles.push_back({state, state->requires_grad(), state->rebindings()});
  }

  graph::NodeRef value;
  {
    const Unrecorded pause;
    if (const TapeRef leaf = is_grad ? nullptr : state->leaf()) add_leaf(leaf);
    if (positions_.contains(storage.get())) return;
    is_repeatable &= state->leaf() != nullptr || !state->requires_grad();
    value = storage->snapshot();
  }
  evaluate(value);
  if (!is_grad) {
    source = {Kind::kStorage, captures.storages.size()};
    captures.storages.push_back(storage);
  }
  positions_[storage.get()] = inputs.size();
  add_input(source, std::move(value)).storage = storage;
}

void Recording::add_leaf(const TapeRef& leaf) {
  if (leaf->grad.defined()) {
    const Storage* grad = &leaf->grad.state().storage();
    is_repeatable &= !positions_.contains(grad);
    grad_owners_[grad] = captures.leaves.size();
  }
  captures.leaves.push_back({leaf, leaf->grad.defined()});
  old_grads.push_back(leaf->grad);
}

Recording::Input* Recording::input_for(const Storage& storage) {
  const auto found = positions_.find(&storage);
  return found == positions_.end() ? nullptr : &inputs[found->second];
}

void Recording::finish() {
  recording = nullptr;
  --active_count;
  for (const std::weak_ptr<graph::Node>& node : std::exchange(nodes_, {})) {
    if (const graph::NodeRef live = node.lock()) live->scopes &= ~kScope;
  }
  for (Input& input : inputs)
    input.placeholder->become_data(buffer_of(*std::exchange(input.value, nullptr)));
  // One that only this map holds was a view that the function made.
  std::erase_if(captures.handles, [](const auto& handle) { return handle.state.use_count() == 1; });
  for (const auto& [state, required_grad] : std::exchange(touched_, {}))
    is_repeatable &= state.use_count() == 1 || state->requires_grad() == required_grad;
}

void Recording::restore_grads() const {
  for (size_t i = 0; i < old_grads.size(); ++i) {
    if (const TapeRef leaf = captures.leaves[i].tape.lock()) leaf->grad = old_grads[i];
  }
}

bool is_compiling_state() {
  return Recording::current() != nullptr && Recording::current()->draw_count.defined();
}

Scalar computed_number(const Tensor& value) { return recording->add_number(value.value()); }

Scalar Recording::add_number(const Value& value) {
  computed_numbers_[numbers.size()] = value.node;
  return add_number([] { return Scalar(0.0); });
}

bool is_recording() { return Recording::current() != nullptr; }

Scalar record_number(std::function<Scalar()> source) {
  return recording->add_number(std::move(source));
}

Scalar Recording::add_number(std::function<Scalar()> source) {
  const Scalar number = numbers.emplace_back(source());
  captures.numbers.push_back(std::move(source));
  return number.with_source(static_cast<int32_t>(numbers.size() - 1));
}

void record_effect(std::function<void()> effect) {
  recording->captures.effects.push_back(std::move(effect));
}

void record_assumption(std::function<bool()> holds) {
  recording->captures.assumptions.push_back(std::move(holds));
}

}  // namespace weft::detail
