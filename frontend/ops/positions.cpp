#include "weft/frontend/ops/positions.h"

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops/creation.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/trace.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft::detail {

Value checked_index(const char* op, const Tensor& index, const Shape& shape, int64_t axis,
                    Negatives negatives) {
  WEFT_CHECK(index.dtype() == kInt64 || index.dtype() == kInt32, op,
             ": the index must be int64 or int32, got ", index.dtype(), ' ', index.sym_sizes());
  WEFT_CHECK(shape[axis] != 0 || is_empty(index), op, ": dimension ", axis, " of shape ", shape,
             " has nothing to index");
  const Tensor wide = index.to(kInt64);
  const Tensor size(size_value(shape[axis]));
  const Tensor lowest(size_value(negatives == Negatives::kRefuse ? 0 : -shape[axis]));
  const Tensor valid(
      require(wide.value(), ((wide >= lowest) & (wide < size)).value(),
              concat(op, ": index {} is out of range for dimension ", axis, " of shape ", shape)));
  if (negatives == Negatives::kRefuse) return valid.value();
  return where(valid < literal(0), valid + size, valid).value();
}

void check_index_shape(const char* op, const Tensor& x, const Tensor& index, int64_t except) {
  bool fits = index.dim() == x.dim();
  for (int64_t axis = 0; fits && axis < x.dim(); ++axis) {
    fits = axis == except || sym::provably_nonnegative(x.sym_size(axis) - index.sym_size(axis));
  }
  WEFT_CHECK(fits, op, ": an index of shape ", index.sym_sizes(), " does not fit shape ",
             x.sym_sizes());
}

Value slice_index(const Value& positions, const Shape& shape, int64_t axis) {
  Shape slices = shape;
  Shape along_axis = Shape::filled(shape.ssize(), 1);
  slices[axis] = along_axis[axis] = element_count(positions.shape());
  return expand(reshape(positions, along_axis), slices);
}

Value take_slices(const Value& x, int64_t axis, const Value& positions) {
  const Shape shape = followed_by(followed_by(x.shape().first(axis), positions.shape()),
                                  x.shape().last(x.rank() - axis - 1));
  return reshape(gather(x, axis, slice_index(positions, x.shape(), axis)), shape);
}

Value compact(const Tensor& x, const Tensor& mask) {
  const SymInt size = element_count(mask.sym_sizes());
  const DType counter = size.is_constant() && size.constant() < INT32_MAX ? kInt32 : kInt64;
  const Value flags = cast(reshape(mask.value(), {size}), counter);
  const SymInt count = read_size(cast(reduce(flags, Reducer::kSum, {0}), kInt64), size);

  // Each chosen element goes to its rank, counted from one. The others all land in slot zero.
  const Tensor slots = Tensor(cumulative(flags, Reducer::kSum, 0)) * Tensor(flags);
  const Value packed =
      scatter(filled({count + 1}, literal(0), x.dtype()), 0, slots.to(kInt64).value(),
              reshape(x.value(), {size}), Reducer::kLast);
  return slice(packed, {0, size_value(1), count});
}

Value true_positions(const Tensor& mask) {
  return compact(arange(element_count(mask.sym_sizes()), detail::unplaced()), mask);
}

}  // namespace weft::detail
