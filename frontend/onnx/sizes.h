#pragma once

#include "weft/frontend/tensor.h"

/// Ops on shapes that take named dimensions.
///
/// An ONNX graph may rely on sizes being equal that are not so for every input, as `sequence` and
/// `min(sequence, 512)`. Where Weft's own ops would refuse those, these check them when the model
/// runs.
namespace weft::onnx {

/// Of strides, heads and the like.
inline constexpr int64_t kLargestCount = int64_t{1} << 30;

/// An axis in [0, rank + added), from one that may count from the end.
int64_t axis_of(const Tensor& x, int64_t axis, int64_t added = 0);
IntList axes_of(const Tensor& x, const IntList& axes, int64_t added = 0);

Shape with_size(Shape shape, int64_t axis, const SymInt& size);

/// The sizes as a vector.
Tensor size_tensor(const Shape& sizes);
/// A size as a 0-d tensor.
Tensor size_scalar(const SymInt& size, DType dtype = kInt64);
/// A number that is compiled in, as a 0-d tensor.
Tensor constant(Scalar number, DType dtype);
/// 0, 1, 2 and so on along `axis`, with a size of one on the other axes.
Tensor positions(const SymInt& count, int64_t axis = 0, int64_t rank = 1);
/// Gives a vector `rank` axes, of which `axis` is its own.
Tensor along_axis(const Tensor& vector, int64_t axis, int64_t rank);

/// `x`, whose size along `axis` must turn out to be `size`.
Tensor with_equal_size(const Tensor& x, int64_t axis, const SymInt& size);
/// Of two sizes that must be equal, the one to go on with.
SymInt simpler(const SymInt& a, const SymInt& b);
/// The same tensors, with shapes that Weft's ops can broadcast. The last `spared` axes stay apart.
Tensors broadcastable(Tensors tensors, int64_t spared = 0);
/// As `matmul`.
Tensor product(const Tensor& a, const Tensor& b);
/// A size of -1 takes what is left.
Tensor reshaped(const Tensor& x, Shape shape);

/// The part must lie within `x`.
Tensor sliced(const Tensor& x, int64_t axis, const SymInt& start, const SymInt& length,
              int64_t step = 1);
/// A negative amount crops.
Tensor padded(const Tensor& x, int64_t axis, const SymInt& low, const SymInt& high,
              Scalar fill = 0);
/// The slices at `indices`, whose shape takes the place of `axis`. Negative ones count from the
/// end.
Tensor taken(const Tensor& x, int64_t axis, const Tensor& indices);
/// `indices` as int64 from zero up, with an error at evaluation if one leaves `axis` of `x`.
Tensor checked_indices(const Tensor& indices, const Tensor& x, int64_t axis);
Tensor joined(Tensors parts, int64_t axis);
Tensors cut_into(const Tensor& x, int64_t axis, const Shape& lengths);

}  // namespace weft::onnx
