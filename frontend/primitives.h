#pragma once

#include <span>
#include <string_view>

#include "weft/frontend/scalar.h"
#include "weft/frontend/value.h"
#include "weft/ir/graph/scalar_op.h"

/// One builder for each primitive, with its shape rule and its derivative. Arguments are already
/// checked: axes are in range, and dtypes agree. Every op is a function over these.
namespace weft::detail {

/// Evaluates the node at once if too much work is pending behind it.
Value make(graph::Op op, DType dtype, const Shape& shape, graph::Inputs&& inputs = {},
           const Shape& attributes = {});

Value data(DType dtype, const Shape& shape, BufferRef buffer);
Value scalar(Scalar number, DType dtype);
Value filled(const Shape& shape, Scalar number, DType dtype);
/// A 0-d int64 that is compiled in, unlike a `Scalar`.
Value size_value(const SymInt& size);
Value iota(const Shape& shape, int64_t axis);

Value cast(const Value& x, DType dtype);
/// Computes `x` and copies it, if it lives on another device.
Value transfer(const Value& x, DeviceType device);
/// Broadcasts the operands to `shape`.
Value apply(ScalarOp op, DType dtype, const Shape& shape, std::span<const Value> operands);
/// The int64 `x`, with an error at evaluation wherever `ok` is false. `{}` in the message is that
/// element.
Value require(const Value& x, const Value& ok, std::string_view message);

Value reshape(const Value& x, const Shape& shape);
Value expand(const Value& x, const Shape& shape);
Value permute(const Value& x, const IntList& axes);
Value flip(const Value& x, const IntList& axes);

struct Slice {
  int64_t axis;
  Value start;
  SymInt length;
  int64_t step = 1;
};
Value slice(const Value& x, const Slice& where);
Value update_slice(const Value& base, const Value& x, const Slice& where);
/// Moves `x` up by `offset`, which may be negative, within an axis of `size` filled with `fill`.
Value pad(const Value& x, int64_t axis, const SymInt& offset, const SymInt& size, Scalar fill);

struct Window {
  int64_t axis;
  int64_t size;
  int64_t step;
  int64_t dilation = 1;
};
Value windows(const Value& x, const Window& window);

Value gather(const Value& x, int64_t axis, const Value& index);
/// Only `kSum` and `kLast` record a gradient.
Value scatter(const Value& base, int64_t axis, const Value& index, const Value& update,
              Reducer reducer);

/// Drops `axes`, which rise. The gradient of an extreme is shared evenly among equal elements.
Value reduce(const Value& x, Reducer reducer, const IntList& axes);
/// Sums over the axes that broadcasting from `shape` would have added or stretched.
Value sum_to(const Value& x, const Shape& shape);
/// Running results. Only a sum and a product record a gradient.
Value cumulative(const Value& x, Reducer reducer, int64_t axis);

/// Along `axis`, the positions of the first `count` elements in stable order. NaN is largest.
Value sort_order(const Value& x, int64_t axis, bool descending, const SymInt& count);

/// A routine of runtime/routines.h. It has one result and no gradient, and does not run if that
/// result is empty.
struct Call {
  std::string_view routine;
  SymInt useful_workers, workspace_bytes;
  Shape integers;
};
Value call(const Call& call, DType dtype, const Shape& shape, std::span<const Value> inputs);

Value matmul(const Value& a, const Value& b);

/// For each spatial axis. The image is padded with zeros as far as the result needs.
struct Convolution {
  IntList strides, dilations, low_padding;
  Shape positions;
};
/// [n, g, c, ...] by [g, o, c, ...] gives [n, g, o, positions...].
Value convolve(const Value& image, const Value& filter, const Convolution& geometry);

}  // namespace weft::detail
