#include "weft/frontend/tensor_state.h"

#include <cstring>
#include <thread>

#include "weft/frontend/evaluator.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"
#include "weft/frontend/trace.h"
#include "weft/ir/graph/recycler.h"
#include "weft/runtime/check.h"

namespace weft::detail {
namespace {

/// A node with the same elements in a buffer of its own.
graph::NodeRef copy_of(const graph::NodeRef& node) {
  evaluate(node);
  auto buffer = std::make_shared<Buffer>(node->bytes());
  std::copy_n(static_cast<const std::byte*>(node->data()), buffer->size(), buffer->data());
  return data(node->dtype, node->shape, std::move(buffer)).node;
}

}  // namespace

/// Held for a few instructions, so that readers on many threads may meet `expose`.
class Storage::Lock {
 public:
  explicit Lock(const Storage& storage) : flag_(storage.locked_) {
    while (flag_.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
  }
  ~Lock() { flag_.clear(std::memory_order_release); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  std::atomic_flag& flag_;
};

Storage::Storage(graph::NodeRef node, bool is_exposed)
    : trace(Trace::current_id()),
      shape(node->shape),
      dtype(node->dtype),
      node_(std::move(node)),
      is_exposed_(is_exposed) {}

graph::NodeRef Storage::node() const {
  const Lock lock(*this);
  return node_;
}

void Storage::set_node(graph::NodeRef node) {
  if (is_exposed_) {
    evaluate(node);
    std::copy_n(static_cast<const std::byte*>(node->data()), node->bytes(), node_->buffer->data());
    return;
  }
  const Lock lock(*this);
  node_.swap(node);
}

std::byte* Storage::expose() {
  graph::NodeRef current = node();
  if (is_exposed_) return node()->buffer->data();
  evaluate(current);
  {
    const Lock lock(*this);
    if (current.use_count() == 2 && current->buffer.use_count() == 1) is_exposed_ = true;
  }
  if (!is_exposed_) {  // Other values read this buffer, and must not see the user's writes.
    current = copy_of(current);
    const Lock lock(*this);
    if (!is_exposed_.exchange(true)) node_.swap(current);
  }
  return node()->buffer->data();
}

TensorState::View::~View() { graph::release_iteratively(std::move(parent)); }

Geometry TensorState::geometry() const {
  return view_ ? view_->geometry : Geometry{shape(), dense_strides(shape()), 0};
}

TensorState::Chain TensorState::chain() const {
  Chain views;
  for (const View* view = view_.get(); view != nullptr; view = view->parent.get())
    views.push_back(view);
  std::ranges::reverse(views);
  return views;
}

Value TensorState::read(const View& view, const Value& parent) {
  const AutoGradMode as_created(view.passes_gradients);
  Value value = view.step.read(parent);
  if (view.leaf || !view.passes_gradients) value.tape = view.leaf;
  return value;
}

Value TensorState::value() const {
  Value value{storage_->node(), base_tape()};
  const bool is_exposed = storage_->is_exposed();
  const Buffer* exposed = is_exposed ? value.node->buffer.get() : nullptr;
  if (view_) {
    for (const View* view : chain()) value = read(*view, value);
  }
  if (!is_exposed) return value;
  evaluate(value.node);
  if (value.node->buffer.get() == exposed) value.node = copy_of(value.node);
  return value;
}

bool TensorState::requires_grad() const {
  for (const View* view = view_.get(); view != nullptr; view = view->parent.get()) {
    if (view->leaf || !view->passes_gradients) return view->leaf != nullptr;
  }
  return base_tape() != nullptr;
}

TapeRef TensorState::leaf() const {
  if (view_) return view_->leaf;
  return tape_ && tape_->is_leaf ? tape_ : nullptr;
}

void TensorState::set_requires_grad(bool required) {
  if (required == requires_grad()) return;
  WEFT_CHECK(required || leaf(),
             "requires_grad_: only a leaf can stop requiring a gradient; use detach()");
  WEFT_CHECK(is_floating(storage_->dtype),
             "requires_grad_: only floating-point tensors have gradients, not ", storage_->dtype,
             ' ', shape());
  const TapeRef tape = required ? make_leaf() : nullptr;
  if (view_) {
    view_ = graph::make_recycled<View>(view_->parent, view_->geometry, view_->step,
                                       view_->passes_gradients, tape);
  } else {
    tape_ = tape;
  }
}

std::shared_ptr<TensorState> TensorState::view(Geometry geometry, ViewStep step) {
  auto state = graph::make_recycled<TensorState>(storage_);
  state->base_ = base_ ? base_ : shared_from_this();
  state->view_ =
      graph::make_recycled<View>(view_, std::move(geometry), std::move(step), is_grad_enabled());
  return state;
}

std::shared_ptr<TensorState> TensorState::detach() const {
  const AutoGradMode passing(true);
  auto state = graph::make_recycled<TensorState>(storage_);
  for (const View* view : chain()) state = state->view(view->geometry, view->step);
  return state;
}

Value TensorState::base_after_write(const char* op, const Value& next) const {
  WEFT_CHECK(storage_->trace == Trace::current_id(), op,
             ": a compiled function or a loop's body cannot write to a tensor of shape ", shape(),
             " from outside it");
  const Chain views = chain();
  const bool reaches_leaf =
      (base_tape() && base_tape()->is_leaf) ||
      std::ranges::any_of(views, [](const View* view) { return view->leaf != nullptr; });
  WEFT_CHECK(!reaches_leaf || !is_grad_enabled(), op, ": cannot write to a leaf of shape ", shape(),
             " that requires a gradient, or to a view of one; use NoGradGuard");

  boost::container::small_vector<Value, 4> parents{{storage_->node(), base_tape()}};
  if (storage_->is_exposed() && !views.empty()) parents[0].node = copy_of(parents[0].node);
  for (const View* view : views) {
    WEFT_CHECK(view->step.write, op, ": cannot write to a view of shape ", shape(),
               " whose elements overlap; clone() it first");
    if (view != views.back()) parents.push_back(view->step.read(parents.back()));
  }
  Value value = next;
  for (size_t i = views.size(); i-- > 0;) value = views[i]->step.write(parents[i], value);
  if (!is_grad_enabled()) value.tape = base_tape();
  return value;
}

void TensorState::set_base(Value next) {
  storage_->set_node(std::move(next.node));
  base_tape() = std::move(next.tape);
}

}  // namespace weft::detail
