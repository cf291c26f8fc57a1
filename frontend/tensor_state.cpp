#include "weft/frontend/tensor_state.h"

#include <cstring>
#include <set>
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

thread_local std::vector<std::weak_ptr<Storage>> written;

void note_write(const std::shared_ptr<Storage>& storage) {
  if (written.size() == written.capacity()) {  // Programs that never step must not grow the list.
    // The order stays, because it becomes part of a program's key.
    std::set<std::weak_ptr<Storage>, std::owner_less<>> seen;
    std::erase_if(written, [&](const std::weak_ptr<Storage>& entry) {
      return entry.expired() || !seen.insert(entry).second;
    });
    written.reserve(2 * written.size());
  }
  written.push_back(storage);
}

}  // namespace

std::vector<graph::NodeRef> take_pending_writes() {
  std::vector<graph::NodeRef> nodes;
  for (const std::weak_ptr<Storage>& entry : std::exchange(written, {})) {
    const std::shared_ptr<Storage> storage = entry.lock();
    const graph::NodeRef node = storage ? storage->node() : nullptr;
    if (node && !node->is_ready() && node->scopes == 0) nodes.push_back(node);
  }
  return nodes;
}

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

bool Storage::is_writable() const {
  return Trace::current() == nullptr || trace == Trace::current_id();
}

bool Storage::try_write_element(int64_t offset, Scalar number) {
  const graph::NodeRef current = node();
  if (current->op != graph::Op::kData || dtype != compute_dtype(dtype) || !is_writable())
    return false;
  const BufferRef buffer =
      is_exposed_ || is_sole_owner(current) ? current->buffer : current->buffer->copy();
  with_type_of(dtype,
               [&]<class T>(T) { reinterpret_cast<T*>(buffer->data())[offset] = number.to<T>(); });
  if (!is_exposed_) set_node(data(dtype, shape, buffer).node);
  return true;
}

std::byte* Storage::expose() {
  graph::NodeRef current = node();
  if (is_exposed_) return node()->buffer->data();
  evaluate(current);
  {
    const Lock lock(*this);
    if (is_sole_owner(current)) is_exposed_ = true;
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
  const Buffer* exposed = storage_->is_exposed() ? value.node->buffer.get() : nullptr;
  // Exposed memory is copied after the steps that narrow it, and before any that repeat it.
  const auto take_copy = [&] {
    if (exposed == nullptr) return;
    evaluate(value.node);
    if (value.node->buffer.get() == std::exchange(exposed, nullptr))
      value.node = copy_of(value.node);
  };
  if (view_) {
    for (const View* view : chain()) {
      if (!view->step.write) take_copy();
      value = read(*view, value);
    }
  }
  take_copy();
  return value;
}

bool TensorState::requires_grad() const {
  for (const View* view = view_.get(); view != nullptr; view = view->parent.get()) {
    if (view->leaf || !view->passes_gradients) return view->leaf != nullptr;
  }
  return base_tape() != nullptr;
}

TapeRef TensorState::leaf() const {
  if (frozen_leaf_ && !requires_grad()) return frozen_leaf_;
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
  TapeRef tape = std::exchange(frozen_leaf_, required ? nullptr : leaf());
  if (required && !tape) tape = make_leaf();
  if (view_) {
    view_ = graph::make_recycled<View>(view_->parent, view_->geometry, view_->step,
                                       view_->passes_gradients, tape);
  } else {
    tape_ = tape;
  }
}

void TensorState::drop_tape() {
  WEFT_CHECK(!view_, "detach_: the tensor of shape ", shape(), " is a view; use detach()");
  if (tape_ && tape_->is_leaf) frozen_leaf_ = tape_;
  tape_ = nullptr;
}

const ViewStep* TensorState::replaceable_step() const {
  return view_ && !view_->leaf && view_->passes_gradients == is_grad_enabled() ? &view_->step
                                                                               : nullptr;
}

std::shared_ptr<TensorState> TensorState::view(Geometry geometry, ViewStep step,
                                               bool replaces_last) {
  auto state = graph::make_recycled<TensorState>(storage_);
  state->base_ = base_ ? base_ : shared_from_this();
  state->view_ =
      graph::make_recycled<View>(replaces_last ? view_->parent : view_, std::move(geometry),
                                 std::move(step), is_grad_enabled());
  return state;
}

std::shared_ptr<TensorState> TensorState::detach() const {
  const AutoGradMode passing(true);
  auto state = graph::make_recycled<TensorState>(storage_);
  for (const View* view : chain()) state = state->view(view->geometry, view->step);
  return state;
}

Value TensorState::base_after_write(const char* op, const Value& next, graph::NodeRef base) const {
  WEFT_CHECK(storage_->is_writable(), op,
             ": a compiled function or a loop's body cannot write to a tensor of shape ", shape(),
             " from outside it");
  const Chain views = chain();
  const bool reaches_leaf =
      (base_tape() && base_tape()->is_leaf) ||
      std::ranges::any_of(views, [](const View* view) { return view->leaf != nullptr; });
  WEFT_CHECK(!reaches_leaf || !is_grad_enabled(), op, ": cannot write to a leaf of shape ", shape(),
             " that requires a gradient, or to a view of one; use NoGradGuard");

  const bool hides_gradients = !std::ranges::all_of(views, &View::passes_gradients);
  WEFT_CHECK(!hides_gradients || !is_grad_enabled() || (!base_tape() && !next.tape), op,
             ": the view of shape ", shape(),
             " was made under NoGradGuard, so a write to it cannot be differentiated");

  if (!base)
    base = storage_->is_exposed() && !views.empty() ? copy_of(storage_->node()) : storage_->node();
  boost::container::small_vector<Value, 4> parents{{std::move(base), base_tape()}};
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

void TensorState::set_storage(std::shared_ptr<Storage> storage) {
  tape_ = requires_grad() ? leaf() : nullptr;
  storage_ = std::move(storage);
  base_.reset();
  view_.reset();
}

void TensorState::set_base(Value next) {
  if (!next.node->is_ready()) note_write(storage_);
  storage_->set_node(std::move(next.node));
  base_tape() = std::move(next.tape);
}

}  // namespace weft::detail
