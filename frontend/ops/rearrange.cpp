#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft {
namespace {

using detail::Value;

/// For each element of the last two axes, its column less its row.
Tensor diagonal_numbers(const char* op, const Tensor& x) {
  WEFT_CHECK(x.dim() >= 2, op, ": expected at least 2 dimensions, got shape ", x.sym_sizes());
  return arange(x.sym_size(-1)).to(kInt32) - arange(x.sym_size(-2)).to(kInt32).unsqueeze(1);
}

Scalar as_int32(int64_t diagonal) { return std::clamp<int64_t>(diagonal, INT32_MIN, INT32_MAX); }

/// Joins halves, so that an element passes a logarithmic number of tests on its way.
Value join(std::span<const Value> parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  const Value front = join(parts.first(parts.size() / 2), axis);
  const Value back = join(parts.subspan(parts.size() / 2), axis);
  const SymInt& start = front.shape()[axis];
  const Value padded = detail::pad(front, axis, 0, start + back.shape()[axis], literal(0));
  return detail::update_slice(padded, back, {axis, detail::size_value(start), back.shape()[axis]});
}

}  // namespace

Tensor clone(const Tensor& x) {
  const Value original = x.value();
  Value copy{original.node};
  detail::record(copy, original, [](const Tensor& grad) { return grad; });
  return Tensor(std::move(copy));
}

Tensor flip(const Tensor& x, const IntList& dims) {
  const IntList axes = detail::wrap_axes("flip", dims, x.sym_sizes());
  return x.dim() == 0 ? x.clone() : Tensor(detail::flip(x.value(), axes));
}

Tensor cat(const std::vector<Tensor>& tensors, int64_t dim) {
  WEFT_CHECK(!tensors.empty(), "cat: expected at least one tensor");
  // As in PyTorch, a tensor of shape [0] joins any other.
  const auto has_own_shape = [](const Tensor& part) { return part.sym_sizes() != Shape{0}; };
  const auto found = std::ranges::find_if(tensors, has_own_shape);
  const Tensor& model = found != tensors.end() ? *found : tensors[0];
  Shape shape = model.sym_sizes();
  WEFT_CHECK(!shape.empty(), "cat: cannot join 0-d tensors");
  const int64_t axis = detail::wrap_axis("cat", dim, shape);
  DType dtype = kBool;
  for (const Tensor& part : tensors) dtype = detail::promote(dtype, part.dtype());
  std::vector<Value> parts;
  parts.reserve(tensors.size());
  for (const Tensor& part : tensors) {
    shape[axis] = part.dim() == shape.ssize() ? part.sym_size(axis) : 0;
    WEFT_CHECK(part.sym_sizes() == shape || !has_own_shape(part), "cat: shapes ", model.sym_sizes(),
               " and ", part.sym_sizes(), " differ outside dimension ", dim);
    parts.push_back(detail::reshape(detail::cast(part.value(), dtype), shape));
  }
  return Tensor(join(parts, axis)).clone();
}

Tensor constant_pad_nd(const Tensor& x, const IntList& padding, Scalar value) {
  WEFT_CHECK(padding.size() % 2 == 0 && padding.ssize() <= 2 * x.dim(),
             "constant_pad_nd: ", padding,
             " is not a pair of amounts for each of the last dimensions of shape ", x.sym_sizes());
  Value result = x.value();
  for (int64_t i = 0; i < padding.ssize(); i += 2) {
    const int64_t axis = x.dim() - 1 - (i / 2);
    const SymInt size = x.sym_size(axis) + padding[i] + padding[i + 1];
    WEFT_CHECK(!sym::provably_less(size, 0), "constant_pad_nd: ", padding,
               " removes more than there is of shape ", x.sym_sizes());
    result = detail::pad(result, axis, padding[i], size, value);
  }
  return Tensor(std::move(result)).clone();
}

Tensor tril(const Tensor& x, int64_t diagonal) {
  return where(diagonal_numbers("tril", x) <= as_int32(diagonal), x, literal(false));
}
Tensor triu(const Tensor& x, int64_t diagonal) {
  return where(diagonal_numbers("triu", x) >= as_int32(diagonal), x, literal(false));
}

}  // namespace weft
