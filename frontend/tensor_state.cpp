#include "weft/frontend/tensor_state.h"

#include <cstring>
#include <set>
#include <thread>

#include "weft/frontend/checks.h"
#include "weft/frontend/evaluator.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"
#include "weft/frontend/trace.h"
#include "weft/ir/graph/recycler.h"
#include "weft/runtime/check.h"
#include "weft/runtime/process_mutex.h"

namespace weft::detail {
namespace {

/// A node with the same elements in a buffer of its own.
graph::NodeRef copy_of(const graph::NodeRef& node) {
  evaluate(node);
  BufferRef copy = buffer_of(*node)->copy_to(node->device.value_or(kCPU));
  copy->wait();  // The owner of foreign memory may change it at once.
  return data(node->dtype, node->shape, std::move(copy)).node;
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

std::shared_ptr<char> current_birthmark() {
  return Recording::current() != nullptr ? Recording::current()->birthmark() : nullptr;
}

/// A replay changes elements alone, not which of them a captured tensor means.
void forbid_replay(const Storage& storage) {
  if (Recording* recording = Recording::current())
    recording->is_repeatable &= storage.birthmark == recording->birthmark();
}

[[noreturn, gnu::noinline]] void refuse_index(const char* op, int64_t index, int64_t axis,
                                              const Shape& shape) {
  fail(op, ": index ", index, " is out of range for dimension ", axis, " of shape ", shape);
}

/// `retain_grad` follows a tensor through writes to it.
void replace_tape(TapeRef& tape, TapeRef next) {
  if (tape && next && tape != next && !tape->is_leaf)
    next->retains_grad |= std::exchange(tape->retains_grad, false);
  tape = std::move(next);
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

[[gnu::flatten]] Storage::Storage(graph::NodeRef node, bool is_exposed)
    : trace(Trace::current_id()),
      birthmark(current_birthmark()),
      shape(node->shape),
      dtype(node->dtype),
      device(node->device.value_or(kCPU)),
      node_(std::move(node)),
      is_exposed_(is_exposed) {
  // A replay could not know where the function would find its foreign memory next time.
  if (is_exposed && birthmark) Recording::current()->is_repeatable = false;
}

graph::NodeRef Storage::snapshot() const { return is_exposed() ? copy_of(node()) : node(); }

graph::NodeRef Storage::node() const {
  if (const Recording::Input* input = recorded())
    return input->written ? input->written : input->placeholder;
  const Lock lock(*this);
  return node_;
}

void Storage::set_node(graph::NodeRef node) {
  if (Recording::Input* input = recorded()) return input->written.swap(node);
  if (is_exposed_) {
    evaluate(node);
    node_->buffer->assign(*buffer_of(*node));
    node_->buffer->wait();
    return;
  }
  const Lock lock(*this);
  node_.swap(node);
}

bool Storage::is_writable() const {
  if (Trace::current() == nullptr || trace == Trace::current_id()) return true;
  return Trace::current()->scope() == 0 && recorded() != nullptr;
}

Scalar Storage::read_element(int64_t offset) const {
  while (true) {
    if (const Lock lock(*this); node_->is_ready() && recorded() == nullptr) {
      return with_element_type_of(dtype, [&]<class T>(T) -> Scalar {
        if (node_->buffer == nullptr || node_->buffer->device() == kCPU)
          return static_cast<const T*>(node_->data())[offset];
        T element;
        node_->buffer->read(offset * sizeof(T), sizeof(T), &element);
        return element;
      });
    }
    evaluate(node());
  }
}

bool Storage::try_write_element(int64_t offset, const Scalar& number) {
  if (!is_writable() || Recording::current() != nullptr) return false;
  // A write has no concurrent readers of this storage, so needs no lock.
  if (node_->op != graph::Op::kData) {
    if (node_->scopes != 0 || Trace::current() != nullptr) return false;
    evaluate(node());
  }
  if (!is_exposed_ && (node_.use_count() > 1 || node_->buffer.use_count() > 1))
    set_node(copy_of(node_));
  node_->buffer->forget();
  with_element_type_of(
      dtype, [&]<class T>(T) { static_cast<T*>(node_->data())[offset] = number.to<T>(); });
  return true;
}

std::byte* Storage::expose() {
  graph::NodeRef current = node();
  if (is_exposed()) return node()->buffer->data();
  evaluate(current);
  {
    const Lock lock(*this);
    if (is_sole_owner(current) && current->buffer->device() == device) {
      current->buffer->forget();
      is_exposed_ = true;
    }
  }
  if (!is_exposed_) {  // Other values read this buffer, and must not see the user's writes.
    current = copy_of(current);
    const Lock lock(*this);
    if (!is_exposed_.exchange(true)) node_.swap(current);
  }
  node()->buffer->wait();
  return node()->buffer->data();
}

ViewStep slice_step(const Slice& where, std::optional<ViewStep::Stride> stride) {
  return {
      [where](const Value& parent) { return slice(parent, where); },
      [where](const Value& parent, const Value& view) { return update_slice(parent, view, where); },
      std::move(stride)};
}

TensorState::View::~View() {
  if (parent.use_count() == 1) graph::release_iteratively(std::move(parent));
}

TensorState::TensorState(std::shared_ptr<Storage> storage, TapeRef tape)
    : base_(graph::make_recycled<Base>(std::move(storage), std::move(tape))) {}

TensorState::TensorState(const std::shared_ptr<Base>& base) : base_(base), is_derived_(true) {
  if (const Recording* recording = Recording::current()) birthmark_ = recording->birthmark();
}

Geometry TensorState::geometry() const {
  const ViewRef& view = last_view();
  return view ? view->geometry : Geometry{shape(), dense_strides(shape()), 0};
}

SymInt TensorState::stride(int64_t axis) const {
  const ViewRef& view = selection_ != nullptr ? selection_->parent : view_;
  if (selection_ != nullptr && axis >= selection_->picked.first) axis += selection_->picked.count;
  if (view) return view->geometry.strides[axis];
  const Shape& sizes = storage().shape;
  SymInt stride = 1;
  for (int64_t inner = axis + 1; inner < sizes.ssize(); ++inner) stride *= sizes[inner];
  return stride;
}

SymInt TensorState::offset() const {
  if (selection_ == nullptr) return view_ ? view_->geometry.offset : 0;
  auto [first, count, position] = selection_->picked;
  if (selection_->parent == nullptr) {
    const Shape& rest = selection_->shape;
    return first == rest.ssize() ? position : element_count(rest.slice(first)) * position;
  }
  const Geometry& parent = selection_->parent->geometry;
  SymInt offset = parent.offset;
  for (int64_t axis = first + count; axis-- > first; position /= parent.shape[axis].constant())
    offset += parent.strides[axis] * (position % parent.shape[axis].constant());
  return offset;
}

Extents TensorState::measure(const char* op) const {
  Extents extents;
  for (const SymInt& size : shape()) extents.sizes.push_back(known_size(op, size));
  // A view of a known size may cut across a named dimension, and then has no strides to give.
  for (const SymInt& stride : geometry().strides) {
    if (stride.is_constant()) extents.strides.push_back(stride.constant());
  }
  return extents;
}

const Extents& TensorState::extents(const char* op) const {
  Extents* known = extents_.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  auto measured = std::make_unique<Extents>(measure(op));
  return extents_.compare_exchange_strong(known, measured.get()) ? *measured.release() : *known;
}

void TensorState::refresh_extents(const char* op) {
  if (Extents* known = extents_.load(std::memory_order_relaxed)) *known = measure(op);
}

TensorState::Chain TensorState::chain() const {
  Chain views;
  for (const View* view = last_view().get(); view != nullptr; view = view->parent.get())
    views.push_back(view);
  std::ranges::reverse(views);
  return views;
}

Value TensorState::read(const View& view, const Value& parent) {
  const AutoGradMode as_created(view.passes_gradients);
  Value value = view.step.read(parent);
  if (view.leaf || !view.passes_gradients) return {value.node, view.leaf};
  if (!value.tape) return value;

  if (value.tape == parent.tape) {
    value.tape = nullptr;
    record_stateless(value, parent, [](const Tensor& grad) { return grad; });
  }
  const std::scoped_lock lock(process_mutex<View>());
  if (view.parent_tape != parent.tape) {
    view.parent_tape = parent.tape;
    replace_tape(view.tape, value.tape);
    for (Tape* step = view.tape.get(); step != parent.tape.get(); step = step->edges[0].input.get())
      step->edges[0].holds_values = false;
  }
  return {value.node, view.tape};
}

Value TensorState::value() const {
  Value value{storage().node(), base_->tape};
  if (selection_ == nullptr && !view_ && !storage().is_exposed()) return value;
  const Buffer* exposed = storage().is_exposed() ? value.node->buffer.get() : nullptr;
  // Exposed memory is copied after the steps that narrow it, and before any that repeat it.
  const auto take_copy = [&] {
    if (exposed == nullptr) return;
    evaluate(value.node);
    if (value.node->buffer.get() == std::exchange(exposed, nullptr))
      value.node = copy_of(value.node);
  };
  for (const View* view : chain()) {
    if (!view->step.write) take_copy();
    value = read(*view, value);
  }
  take_copy();
  return value;
}

bool TensorState::requires_grad() const {
  if (selection_ != nullptr && !selection_->passes_gradients) return false;
  for (const View* view = (selection_ != nullptr ? selection_->parent : view_).get();
       view != nullptr; view = view->parent.get()) {
    if (view->leaf || !view->passes_gradients) return view->leaf != nullptr;
  }
  return base_->tape != nullptr;
}

TapeRef TensorState::leaf() const {
  if (frozen_leaf_ && !requires_grad()) return frozen_leaf_;
  if (const ViewRef& view = last_view()) return view->leaf;
  return base_->tape && base_->tape->is_leaf ? base_->tape : nullptr;
}

void TensorState::set_requires_grad(bool required) {
  if (required == requires_grad()) return;
  WEFT_CHECK(required || leaf(),
             "requires_grad_: only a leaf can stop requiring a gradient; use detach()");
  WEFT_CHECK(is_floating(storage().dtype),
             "requires_grad_: only floating-point tensors have gradients, not ", storage().dtype,
             ' ', shape());
  TapeRef tape = std::exchange(frozen_leaf_, required ? nullptr : leaf());
  if (required && !tape) tape = make_leaf();
  if (const ViewRef& view = last_view()) {
    replace_view(graph::make_recycled<View>(view->parent, view->geometry, view->step,
                                            view->passes_gradients, tape));
  } else {
    base_->tape = tape;
  }
}

void TensorState::drop_tape() {
  WEFT_CHECK(!is_derived_, "detach_: the tensor of shape ", shape(), " is a view; use detach()");
  if (leaf()) set_requires_grad(false);
  base_->tape = nullptr;
}

const ViewStep* TensorState::replaceable_step() const {
  const ViewRef& view = last_view();
  return view && !requires_grad() && view->passes_gradients == is_grad_enabled() ? &view->step
                                                                                 : nullptr;
}

std::shared_ptr<TensorState> TensorState::view(Geometry geometry, ViewStep step,
                                               bool replaces_last) {
  std::shared_ptr<TensorState> state = whole_storage();
  state->view_ =
      graph::make_recycled<View>(replaces_last ? last_view()->parent : last_view(),
                                 std::move(geometry), std::move(step), is_grad_enabled());
  return state;
}

std::shared_ptr<TensorState> TensorState::whole_storage() {
  return graph::make_recycled<TensorState>(base_);
}

ViewStep TensorState::Picked::step() const {
  const auto replaced = [*this](const Shape& shape, const Shape& axes) {
    return followed_by(followed_by(shape.first(first), axes), shape.slice(first + count));
  };
  const auto merged = [*this, replaced](const Value& x) {
    return reshape(x, replaced(x.shape(), {element_count(x.shape().slice(first, count))}));
  };
  const Slice where{first, scalar(position, kInt64), 1};
  return {[=](const Value& parent) {
            return reshape(slice(merged(parent), where), replaced(parent.shape(), {}));
          },
          [=](const Value& parent, const Value& view) {
            const Value part = reshape(view, replaced(parent.shape(), {1}));
            return reshape(update_slice(merged(parent), part, where), parent.shape());
          }};
}

/// A selection and its state, in one allocation. Its handles have no `weak_from_this`.
struct TensorState::Selected {
  explicit Selected(const std::shared_ptr<Base>& base) : state(base) {
    state.selection_ = &selection;
  }
  [[gnu::flatten]] ~Selected() = default;

  Selection selection;
  TensorState state;
};

[[gnu::flatten]] Tensor TensorState::select(const char* op, int64_t first,
                                            std::span<const int64_t> indices) {
  const Shape& sizes = shape();
  const int64_t end = first + std::ssize(indices);
  const bool passes_gradients = is_grad_enabled();
  // Like a slice of a slice, `t[i][j]` is one step.
  const bool merges = selection_ != nullptr && selection_->picked.first == first &&
                      selection_->passes_gradients == passes_gradients && !requires_grad();
  int64_t position = merges ? selection_->picked.position : 0;
  for (int64_t axis = first; axis < end; ++axis) {
    const int64_t index = indices[axis - first];
    const int64_t size = sizes[axis].constant();
    if (index < -size || index >= size) refuse_index(op, index, axis, sizes);
    position = (position * size) + (index < 0 ? index + size : index);
  }

  auto selected = graph::make_recycled<Selected>(base_);
  Selection& next = selected->selection;
  if (const ViewRef& parent = merges ? selection_->parent : last_view()) next.parent = parent;
  next.picked = {first, end - first + (merges ? selection_->picked.count : 0), position};
  next.passes_gradients = passes_gradients;
  for (int64_t axis = 0; axis < sizes.ssize(); ++axis) {
    if (axis < first || axis >= end) next.shape.push_back(sizes[axis]);
  }
  TensorState* state = &selected->state;
  return Tensor(std::shared_ptr<TensorState>(std::move(selected), state));
}

const TensorState::ViewRef& TensorState::last_view() const {
  if (selection_ != nullptr && !selection_->has_view.load(std::memory_order_acquire)) build_view();
  return view_;
}

[[gnu::noinline]] void TensorState::build_view() const {
  Geometry geometry{selection_->shape, {}, offset()};
  for (int64_t axis = 0; axis < geometry.shape.ssize(); ++axis)
    geometry.strides.push_back(stride(axis));
  ViewRef view =
      graph::make_recycled<View>(selection_->parent, std::move(geometry), selection_->picked.step(),
                                 selection_->passes_gradients);
  const std::scoped_lock lock(process_mutex<View>());
  if (!view_) view_.swap(view);
  selection_->has_view.store(true, std::memory_order_release);
}

void TensorState::replace_view(ViewRef view) {
  view_ = std::move(view);
  if (selection_ != nullptr) std::exchange(selection_, nullptr)->parent.reset();
}

void TensorState::become(const char* op, const std::function<Tensor()>& make_view) {
  const TapeRef own_leaf = requires_grad() ? leaf() : nullptr;
  WEFT_CHECK(!own_leaf || !is_grad_enabled(), op, ": cannot change a leaf of shape ", shape(),
             " that requires a gradient; use NoGradGuard");
  WEFT_CHECK(storage().is_writable(), op,
             ": a compiled function or a loop's body cannot change a tensor of shape ", shape(),
             " from outside it");
  const AutoGradMode passing(true);
  const ViewRef next = make_view().state().last_view();
  replace_view(
      graph::make_recycled<View>(next->parent, next->geometry, next->step, true, own_leaf));
  if (own_leaf && !is_derived_) base_->tape = nullptr;
  forbid_replay(storage());
  refresh_extents(op);
  note_rebinding();
}

std::shared_ptr<TensorState> TensorState::detach() const {
  const AutoGradMode passing(true);
  auto state = graph::make_recycled<TensorState>(base_->storage);
  state->birthmark_ = current_birthmark();
  for (const View* view : chain()) state = state->view(view->geometry, view->step);
  return state;
}

Value TensorState::base_after_write(const char* op, const Value& next, graph::NodeRef base) const {
  WEFT_CHECK(storage().is_writable(), op,
             ": a compiled function or a loop's body cannot write to a tensor of shape ", shape(),
             " from outside it");
  const Chain views = chain();
  const bool reaches_leaf =
      (base_->tape && base_->tape->is_leaf) ||
      std::ranges::any_of(views, [](const View* view) { return view->leaf != nullptr; });
  WEFT_CHECK(!reaches_leaf || !is_grad_enabled(), op, ": cannot write to a leaf of shape ", shape(),
             " that requires a gradient, or to a view of one; use NoGradGuard");

  const bool hides_gradients = !std::ranges::all_of(views, &View::passes_gradients);
  WEFT_CHECK(!hides_gradients || !is_grad_enabled() || (!base_->tape && !next.tape), op,
             ": the view of shape ", shape(),
             " was made under NoGradGuard, so a write to it cannot be differentiated");

  if (!base) base = views.empty() ? storage().node() : storage().snapshot();
  boost::container::small_vector<Value, 4> parents{{std::move(base), base_->tape}};
  for (const View* view : views) {
    WEFT_CHECK(view->step.write, op, ": cannot write to a view of shape ", shape(),
               " whose elements overlap; clone() it first");
    if (view != views.back()) parents.push_back(view->step.read(parents.back()));
  }
  Value value = next;
  for (size_t i = views.size(); i-- > 0;) value = views[i]->step.write(parents[i], value);
  if (!is_grad_enabled()) value.tape = base_->tape;
  return value;
}

void TensorState::set_storage(std::shared_ptr<Storage> storage) {
  forbid_replay(*base_->storage);
  base_ = graph::make_recycled<Base>(std::move(storage), requires_grad() ? leaf() : nullptr);
  is_derived_ = false;
  replace_view(nullptr);
  refresh_extents("set_data");
  note_rebinding();
}

void TensorState::set_base(Value next) {
  if (!next.node->is_ready()) note_write(base_->storage);
  storage().set_node(std::move(next.node));
  replace_tape(base_->tape, std::move(next.tape));
}

}  // namespace weft::detail
