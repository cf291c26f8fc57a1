#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "weft/ir/graph/shape.h"
#include "weft/runtime/buffer.h"
#include "weft/runtime/dtype.h"

namespace weft::graph {

/// The primitives. The frontend has already checked and promoted their operands.
enum class Op : uint8_t {
  kData,         ///< A computed value, in `buffer`.
  kScalar,       ///< A 0-d run-time argument, in `scalar_bits`.
  kLiteral,      ///< A 0-d constant. Attributes: the bits of a double, or an integer.
  kSize,         ///< A 0-d int64. Attributes: its value, which may be symbolic.
  kIota,         ///< The int64 coordinate along one axis. Attributes: the axis.
  kPlaceholder,  ///< An input of a traced function or loop body. Attributes: scope, position.

  kApply,       ///< Broadcasts its inputs. Attributes: a `ScalarOp`.
  kExpression,  ///< Several `kApply` in one node. Attributes: a `Postfix`.
  kRequire,     ///< (value, ok): value, or a run-time error where not ok. Attributes: the message.

  kReshape,
  kExpand,       ///< Broadcasts as NumPy does.
  kPermute,      ///< Attributes: for each axis of the result, its axis in the input.
  kFlip,         ///< Attributes: the axes.
  kSlice,        ///< (x, start). Attributes: axis, step.
  kUpdateSlice,  ///< (x, start, base): base, with x in that slice. Attributes: axis, step.
  kPad,          ///< The same with a step of one, except that x may stick out of the base.
  kWindow,       ///< Sliding windows, in a new last axis. Attributes: axis, step, dilation.
  kFold,         ///< The adjoint of `kWindow`: adds windows back. The same attributes.
  kGather,       ///< (x, index), as `torch.gather`. Attributes: the axis.

  kScatter,  ///< (base, index, x), as `torch.scatter`. Attributes: a `Reducer`, the axis.
  kReduce,   ///< Drops the axes. Attributes: a `Reducer`, then the axes in rising order.
  kScan,     ///< Running results. Attributes: a `Reducer`, the axis.
  kMatmul,  ///< [batch..., m, k] by [batch..., k, n]. Attributes: whether the right is in training.
  kConv,  ///< [n, g, c, ...] by [g, o, c, ...], unpadded. Attributes: the same, strides, dilations.
  kCall,  ///< Attributes: which `Routine`, its useful workers, its workspace bytes, its integers.

  kLoop,        ///< (initial..., placeholders..., next...), while the first value is true.
  kLoopResult,  ///< (loop). Attributes: which carried value.
  kReadSize,    ///< (count): gives a symbol its value. Attributes: the symbol, its bound.
};

/// Whether computing a node again would cost much more than reading it back.
constexpr bool is_costly(Op op) { return op >= Op::kScatter; }

/// Whether a node only points into its input.
constexpr bool is_view(Op op) {
  return op == Op::kReshape || op == Op::kExpand || op == Op::kPermute || op == Op::kWindow;
}

struct Node;
using NodeRef = std::shared_ptr<Node>;
using Inputs = boost::container::small_vector<NodeRef, 4>;

/// One pure value. Evaluation turns it into `kData` and drops its inputs; nothing else changes it.
struct Node {
  Node(Op op, DType dtype, const Shape& shape, Inputs&& inputs, const Shape& attributes);
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  int64_t rank() const { return shape.ssize(); }
  int64_t attribute(size_t position) const { return attributes[position].constant(); }
  int64_t bytes() const { return element_count(shape).constant() * size_of(dtype); }

  /// Safe to call without the graph's lock. Once true, `data` and `buffer` are fixed too.
  bool is_ready() const { return op.load(std::memory_order_acquire) <= Op::kScalar; }
  void* data() { return op == Op::kScalar ? static_cast<void*>(&scalar_bits) : buffer->data(); }
  void become_data(BufferRef result);

  std::atomic<Op> op;
  const DType dtype;
  /// Empty for a value such as a constant, which is computed wherever its users are.
  std::optional<DeviceType> device;
  const Shape shape;
  const Shape attributes;
  Inputs inputs;
  BufferRef buffer;
  int64_t scalar_bits = 0;
  /// Of a loop: its `kLoopResult` nodes, so that one run serves them all.
  std::vector<std::weak_ptr<Node>> results;

  /// One bit for each trace whose placeholders this depends on; a named dimension counts as one of
  /// the outermost. Zero if the node can be run.
  uint64_t scopes = 0;
  /// Cheap estimates of the pending work behind this node: when the oldest of it was created,
  /// counted in nodes, and the computed bytes that it reads.
  std::atomic<int64_t> pending_since = 0;
  std::atomic<int64_t> pending_bytes = 0;

  // Guarded by the graph's lock.
  uint64_t visit = 0;
  int32_t position = 0;
  int32_t claim = 0;
};

int64_t nodes_created();

/// Drops a reference without recursing, however long the chain of objects behind it.
void release_iteratively(std::shared_ptr<const void> object);

}  // namespace weft::graph
