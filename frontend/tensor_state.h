#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "weft/frontend/recording.h"
#include "weft/frontend/tensor.h"

/// Views and in-place writes exist only here. The graph is pure: a write makes a new value of the
/// base, and a view is a chain of steps that is applied to the base's value whenever it is read.
namespace weft::detail {

/// The elements that a tensor, its views and its detached copies share.
class Storage {
 public:
  explicit Storage(graph::NodeRef node, bool is_exposed = false);

  graph::NodeRef node() const;
  void set_node(graph::NodeRef node);
  /// The node or, if the memory is exposed, a copy.
  graph::NodeRef snapshot() const;

  /// Whether the user has the address of the memory. That node must never outlive a call, because
  /// its buffer changes behind the graph's back.
  bool is_exposed() const { return is_exposed_ && recorded() == nullptr; }
  std::byte* expose();

  /// Whether this thread may write to it: a trace may write only to what it created.
  bool is_writable() const;

  // One element, with no program once the value is computed. Both compute it if they must.
  Scalar read_element(int64_t offset) const;
  /// False inside a trace, where a write has to be recorded.
  bool try_write_element(int64_t offset, const Scalar& number);

  /// The trace that created it.
  const uint64_t trace;
  /// That of the recording that created it.
  const std::shared_ptr<char> birthmark;
  const Shape shape;
  const DType dtype;
  const DeviceType device;

 private:
  class Lock;
  /// What stands in for it while this thread records a function that captures it.
  Recording::Input* recorded() const {
    Recording* recording = Recording::current();
    return recording != nullptr ? recording->input_for(*this) : nullptr;
  }
  /// Whether no other value reads the buffer of `node`, a copy of `node_`.
  static bool is_sole_owner(const graph::NodeRef& node) {
    return node.use_count() == 2 && node->buffer.use_count() == 1;
  }

  mutable std::atomic_flag locked_;
  graph::NodeRef node_;
  std::atomic<bool> is_exposed_;
};

/// The values that this thread has written in place since its last call, and that are still
/// pending.
std::vector<graph::NodeRef> take_pending_writes();

/// Where a view's elements lie in its storage, as PyTorch would have them. This decides what
/// `reshape` shares and what `data_ptr` points at; kernels never see it.
struct Geometry {
  Shape shape;
  Shape strides;
  SymInt offset;
};

/// `select`, on behalf of `op`.
Tensor select_at(const char* op, const Tensor& x, int64_t dim, int64_t index);

/// A geometry in plain integers.
struct Extents {
  IntList sizes;
  IntList strides;
};

struct ViewStep {
  struct Stride {
    int64_t axis;
    SymInt start;
    int64_t step;
  };

  std::function<Value(const Value& parent)> read;
  /// Null if elements of the view overlap.
  std::function<Value(const Value& parent, const Value& view)> write;

  // A slice of a slice, or a reshape of a reshape, takes its parent's place. A tensor that is
  // consumed piece by piece then keeps a short chain.
  std::optional<Stride> slice{};
  bool is_reshape = false;
};

struct Slice;
ViewStep slice_step(const Slice& where, std::optional<ViewStep::Stride> stride = {});

class TensorState : public std::enable_shared_from_this<TensorState> {
 public:
  /// What a tensor shares with its views.
  struct Base {
    std::shared_ptr<Storage> storage;
    TapeRef tape;
  };

  explicit TensorState(std::shared_ptr<Storage> storage, TapeRef tape = nullptr);
  /// A view of all of `base`.
  explicit TensorState(const std::shared_ptr<Base>& base);
  TensorState(const TensorState&) = delete;
  TensorState& operator=(const TensorState&) = delete;
  ~TensorState() { delete extents_.load(std::memory_order_relaxed); }

  const Shape& shape() const {
    if (selection_ != nullptr) return selection_->shape;
    return view_ ? view_->geometry.shape : storage().shape;
  }
  Geometry geometry() const;
  SymInt stride(int64_t axis) const;
  SymInt offset() const;
  /// Keeps its address for as long as the tensor lives. Throws for a named dimension.
  const Extents& extents(const char* op) const;
  Storage& storage() const { return *base_->storage; }
  const std::shared_ptr<Storage>& shared_storage() const { return base_->storage; }
  /// Whether it is a view of a tensor that still exists, or has views itself.
  bool shares_base() const { return base_.use_count() > 1; }

  /// Changes whenever a variable may have stopped meaning these elements, which `jit` must notice.
  uint32_t rebindings() const { return rebindings_.load(std::memory_order_relaxed); }
  void note_rebinding() { rebindings_.store(rebindings() + 1, std::memory_order_relaxed); }

  Value value() const;
  bool requires_grad() const;
  bool base_requires_grad() const { return base_->tape != nullptr; }
  /// The tape that collects this tensor's gradient; null unless it has ever required one as a leaf.
  TapeRef leaf() const;
  void set_requires_grad(bool required);
  void drop_tape();

  /// The last step of this view, if a new view may replace it.
  const ViewStep* replaceable_step() const;
  std::shared_ptr<TensorState> view(Geometry geometry, ViewStep step, bool replaces_last = false);
  /// The view without the axes from `first` on, of known sizes, that `indices` pick along.
  Tensor select(const char* op, int64_t first, std::span<const int64_t> indices);
  /// A view of all that the storage holds, in its own shape.
  std::shared_ptr<TensorState> whole_storage();
  /// Turns this tensor, for all its handles, into the view of it that `make_view` gives.
  void become(const char* op, const std::function<Tensor()>& make_view);
  std::shared_ptr<TensorState> detach() const;

  /// The value that the base takes if this tensor is set to `next`. `base` overrides what it holds
  /// now.
  Value base_after_write(const char* op, const Value& next, graph::NodeRef base = nullptr) const;
  void set_base(Value next);

  /// Makes this tensor, with its identity and its gradient, hold other elements.
  void set_storage(std::shared_ptr<Storage> storage);

 private:
  struct View {
    std::shared_ptr<const View> parent;
    Geometry geometry;
    ViewStep step;
    bool passes_gradients;
    /// Of a view that was made a leaf itself.
    TapeRef leaf;
    /// Every read has this tape for as long as the parent keeps `parent_tape`, so that the view has
    /// one gradient. Both are guarded by a lock that all views share.
    mutable TapeRef tape, parent_tape;

    View(std::shared_ptr<const View> parent, Geometry geometry, ViewStep step,
         bool passes_gradients, TapeRef leaf = nullptr)
        : parent(std::move(parent)),
          geometry(std::move(geometry)),
          step(std::move(step)),
          passes_gradients(passes_gradients),
          leaf(std::move(leaf)) {}
    View(const View&) = delete;
    View& operator=(const View&) = delete;
    ~View();
  };
  using ViewRef = std::shared_ptr<const View>;
  using Chain = boost::container::small_vector<const View*, 4>;

  /// One row-major position within neighbouring axes.
  struct Picked {
    int64_t first = 0;
    int64_t count = 0;
    int64_t position = 0;

    ViewStep step() const;
  };
  /// What `select` makes. Loops over elements make these by the million and need only the shape and
  /// the offset, so the `View` is built when something asks for it.
  struct Selection {
    ViewRef parent;
    Picked picked;
    bool passes_gradients = false;
    std::atomic<bool> has_view = false;
    Shape shape;
  };
  struct Selected;

  const ViewRef& last_view() const;
  void build_view() const;
  void replace_view(ViewRef view);
  Chain chain() const;
  Extents measure(const char* op) const;
  void refresh_extents(const char* op);
  static Value read(const View& view, const Value& parent);

  std::shared_ptr<Base> base_;
  /// False for the tensor that made `base_`, even once it has been made a view in place.
  bool is_derived_ = false;
  /// Outlasts `set_requires_grad(false)`, as the gradient does in PyTorch.
  TapeRef frozen_leaf_;
  std::atomic<uint32_t> rebindings_ = 0;
  mutable std::atomic<Extents*> extents_ = nullptr;
  /// Beside a selection, only `last_view` may read it.
  mutable ViewRef view_;
  Selection* selection_ = nullptr;
  /// As in `Storage`, so that `jit` notices a view that its function has made and kept.
  std::shared_ptr<char> birthmark_;
};

}  // namespace weft::detail
