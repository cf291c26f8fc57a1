#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "weft/frontend/value.h"

/// Views and in-place writes exist only here. The graph is pure: a write makes a new value of the
/// base, and a view is a chain of steps that is applied to the base's value whenever it is read.
namespace weft::detail {

/// The elements that a tensor, its views and its detached copies share.
class Storage {
 public:
  explicit Storage(graph::NodeRef node, bool is_exposed = false);

  graph::NodeRef node() const;
  void set_node(graph::NodeRef node);

  /// Whether the user has the address of the memory. That node must never outlive a call, because
  /// its buffer changes behind the graph's back.
  bool is_exposed() const { return is_exposed_; }
  std::byte* expose();

  /// The trace that created it.
  const uint64_t trace;
  const Shape shape;
  const DType dtype;

 private:
  class Lock;
  mutable std::atomic_flag locked_;
  graph::NodeRef node_;
  std::atomic<bool> is_exposed_;
};

/// Where a view's elements lie in its storage, as PyTorch would have them. This decides what
/// `reshape` shares and what `data_ptr` points at; kernels never see it.
struct Geometry {
  Shape shape;
  Shape strides;
  SymInt offset;
};

struct ViewStep {
  std::function<Value(const Value& parent)> read;
  /// Null if elements of the view overlap.
  std::function<Value(const Value& parent, const Value& view)> write;
};

class TensorState : public std::enable_shared_from_this<TensorState> {
 public:
  explicit TensorState(std::shared_ptr<Storage> storage, TapeRef tape = nullptr)
      : storage_(std::move(storage)), tape_(std::move(tape)) {}

  const Shape& shape() const { return view_ ? view_->geometry.shape : storage_->shape; }
  Geometry geometry() const;
  Storage& storage() const { return *storage_; }

  Value value() const;
  bool requires_grad() const;
  /// The tape that collects this tensor's gradient; null unless it is a leaf that requires one.
  TapeRef leaf() const;
  void set_requires_grad(bool required);

  std::shared_ptr<TensorState> view(Geometry geometry, ViewStep step);
  std::shared_ptr<TensorState> detach() const;

  /// The value that the base takes if this tensor is set to `next`.
  Value base_after_write(const char* op, const Value& next) const;
  void set_base(Value next);

 private:
  struct View {
    std::shared_ptr<const View> parent;
    Geometry geometry;
    ViewStep step;
    bool passes_gradients;
    /// Of a view that was made a leaf itself.
    TapeRef leaf;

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
  using Chain = boost::container::small_vector<const View*, 4>;

  Chain chain() const;
  static Value read(const View& view, const Value& parent);
  TapeRef& base_tape() { return base_ ? base_->tape_ : tape_; }
  const TapeRef& base_tape() const { return base_ ? base_->tape_ : tape_; }

  std::shared_ptr<Storage> storage_;
  TapeRef tape_;
  // Of a view.
  std::shared_ptr<TensorState> base_;
  std::shared_ptr<const View> view_;
};

}  // namespace weft::detail
