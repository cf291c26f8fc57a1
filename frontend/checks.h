#pragma once

#include <optional>
#include <string_view>

#include "weft/frontend/size_checks.h"
#include "weft/frontend/tensor.h"
#include "weft/runtime/check.h"

/// Checks of arguments that many ops share. `op` is the name that the user called.
namespace weft::detail {

/// An axis in [0, rank), from one that may count from the end. A 0-d tensor has one axis here.
inline int64_t wrap_axis(std::string_view op, int64_t axis, const Shape& shape,
                         int64_t added_axes = 0) {
  const int64_t rank = std::max<int64_t>(shape.ssize() + added_axes, 1);
  WEFT_CHECK(axis >= -rank && axis < rank, op, ": dimension ", axis, " is out of range for shape ",
             shape);
  return axis < 0 ? axis + rank : axis;
}

/// Distinct axes, in the order given.
inline IntList wrap_axes(std::string_view op, const IntList& axes, const Shape& shape) {
  IntList wrapped;
  for (const int64_t axis : axes) {
    const int64_t next = wrap_axis(op, axis, shape);
    WEFT_CHECK(std::ranges::count(wrapped, next) == 0, op, ": dimension ", next, " of shape ",
               shape, " appears twice in ", axes);
    wrapped.push_back(next);
  }
  return wrapped;
}

inline void check_sizes(std::string_view op, const Shape& shape) {
  for (const SymInt& size : shape)
    check_at_most(0, size, op, ": shape ", shape, " has a negative size");
}

inline int64_t known_size(std::string_view op, const SymInt& size) {
  WEFT_CHECK(size.is_constant(), op, ": the size '", size,
             "' is not known until the compiled model is called; use sym_size()");
  return size.constant();
}

inline void check_floating(std::string_view op, const Tensor& x) {
  WEFT_CHECK(x.is_floating_point(), op, ": expected a floating-point tensor, got ", x.dtype(), ' ',
             x.sym_sizes());
}

inline void check_same_dtype(std::string_view op, const Tensor& a, const Tensor& b) {
  WEFT_CHECK(a.dtype() == b.dtype(), op, ": expected tensors of one dtype, got ", a.dtype(), ' ',
             a.sym_sizes(), " and ", b.dtype(), ' ', b.sym_sizes());
}

/// Empty if the shapes do not broadcast.
inline std::optional<Shape> broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape result = a;
  for (int64_t axis = a.ssize() - b.ssize(); const SymInt& size : b) {
    SymInt& merged = result[axis++];
    if (merged == 1) merged = size;
    if (merged != size && size != 1) return std::nullopt;
  }
  return result;
}

inline Shape broadcast(std::string_view op, const Shape& a, const Shape& b) {
  std::optional<Shape> both = broadcast(a, b);
  if (!both) fail(op, ": the shapes ", a, " and ", b, " do not broadcast");
  return *std::move(both);
}

/// `shape` with its -1, if any, replaced so that it has as many elements as `from`.
Shape infer_shape(const char* op, const Shape& from, Shape shape);

[[noreturn]] inline void refuse_devices(std::string_view op, const Shape& on_gpu,
                                        const Shape& on_host) {
  fail(op, ": expected tensors on one device, got ", on_gpu, " on cuda:0 and ", on_host, " on cpu");
}

/// The smallest dtype that holds both.
DType promote(DType a, DType b);

}  // namespace weft::detail
