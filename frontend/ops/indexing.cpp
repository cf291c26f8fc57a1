// Reading at chosen positions, and finding positions.

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/positions.h"
#include "weft/frontend/ops/zero_gradient.h"
#include "weft/frontend/primitives.h"

namespace weft {
namespace {

using detail::at_least_1d;
using detail::checked_index;
using detail::Negatives;
using detail::Value;

void check_int64(const char* op, const Tensor& x) {
  WEFT_CHECK(x.dtype() == kInt64, op, ": expected int64, got ", x.dtype(), ' ', x.sym_sizes());
}

/// The shape to which `x` and `mask` broadcast.
Shape masked_shape(const char* op, const Tensor& x, const Tensor& mask) {
  WEFT_CHECK(mask.dtype() == kBool, op, ": the mask must be bool, got ", mask.dtype(), ' ',
             mask.sym_sizes());
  const std::optional<Shape> shape = detail::broadcast(x.sym_sizes(), mask.sym_sizes());
  WEFT_CHECK(shape, op, ": the shapes ", x.sym_sizes(), " and ", mask.sym_sizes(),
             " do not broadcast");
  return *shape;
}

}  // namespace

Tensor gather(const Tensor& x, int64_t dim, const Tensor& index) {
  const int64_t axis = detail::wrap_axis("gather", dim, x.sym_sizes());
  if (detail::is_empty(index))
    return detail::with_zero_gradient({x}, [&] { return x.new_zeros(index.sym_sizes()); });
  const Tensor source = at_least_1d(x);
  detail::check_index_shape("gather", source, at_least_1d(index), axis);
  const Value positions = checked_index("gather", at_least_1d(index), source.sym_sizes(), axis);
  return Tensor(
      detail::reshape(detail::gather(source.value(), axis, positions), index.sym_sizes()));
}

Tensor take_along_dim(const Tensor& x, const Tensor& indices, std::optional<int64_t> dim) {
  const char* op = "take_along_dim";
  check_int64(op, indices);
  if (!dim) return take_along_dim(x.flatten(), indices.flatten(), 0);
  const int64_t axis = detail::wrap_axis(op, *dim, x.sym_sizes());
  std::optional<Shape> shape;
  if (x.dim() == indices.dim() && x.dim() > 0) {
    Shape others = x.sym_sizes();
    others[axis] = 1;
    shape = detail::broadcast(others, indices.sym_sizes());
  }
  WEFT_CHECK(shape, op, ": indices of shape ", indices.sym_sizes(), " do not broadcast with shape ",
             x.sym_sizes());
  const Value positions = detail::expand(
      checked_index(op, indices, x.sym_sizes(), axis, Negatives::kCountFromEnd), *shape);
  (*shape)[axis] = x.sym_size(axis);
  return Tensor(detail::gather(detail::expand(x.value(), *shape), axis, positions));
}

Tensor take(const Tensor& x, const Tensor& index) {
  check_int64("take", index);
  const Value flat = x.flatten().value();
  return Tensor(detail::take_slices(
      flat, 0, checked_index("take", index, flat.shape(), 0, Negatives::kCountFromEnd)));
}

Tensor index_select(const Tensor& x, int64_t dim, const Tensor& index) {
  const int64_t axis = detail::wrap_axis("index_select", dim, x.sym_sizes());
  WEFT_CHECK(index.dim() <= 1 && (x.dim() > 0 || element_count(index.sym_sizes()) == 1),
             "index_select: cannot select from shape ", x.sym_sizes(), " with an index of shape ",
             index.sym_sizes());
  if (x.dim() == 0) return index_select(x.unsqueeze(0), 0, index).squeeze(0);
  return Tensor(detail::take_slices(
      x.value(), axis, checked_index("index_select", at_least_1d(index), x.sym_sizes(), axis)));
}

Tensor masked_select(const Tensor& x, const Tensor& mask) {
  const Shape shape = masked_shape("masked_select", x, mask);
  return Tensor(detail::compact(x.expand(shape), mask.expand(shape)));
}

Tensor masked_scatter(const Tensor& x, const Tensor& mask, const Tensor& source) {
  detail::check_same_dtype("masked_scatter", x, source);
  const Shape shape = masked_shape("masked_scatter", x, mask);
  const Tensor chosen = mask.expand(shape).flatten();
  const Tensor ranks = chosen.cumsum(0);
  const SymInt available = element_count(source.sym_sizes());
  const Value positions = detail::require(
      ranks.value(), (ranks <= Tensor(detail::size_value(available))).value(),
      concat("masked_scatter: the mask has more true elements than a source of shape ",
             source.sym_sizes()));
  // Ranks count from one.
  const Value padded = detail::pad(source.flatten().value(), 0, 1, available + 1, literal(0));
  return where(mask, Tensor(detail::reshape(detail::gather(padded, 0, positions), shape)), x);
}

std::vector<Tensor> nonzero_numpy(const Tensor& x) {
  Tensor rest(detail::true_positions(x.to(kBool)));
  std::vector<Tensor> coordinates(std::max<int64_t>(x.dim(), 1));
  for (int64_t axis = x.dim() - 1; axis > 0; --axis) {
    const Tensor size(detail::size_value(x.sym_size(axis)));
    const Tensor outer = detail::express<ScalarOp::kQuotient>(rest, size);
    coordinates[axis] = rest - outer * size;
    rest = outer;
  }
  coordinates[0] = rest;
  return coordinates;
}

std::vector<Tensor> where(const Tensor& condition) { return nonzero_numpy(condition); }

Tensor nonzero(const Tensor& x) {
  const std::vector<Tensor> coordinates = nonzero_numpy(x);
  return x.dim() > 0 ? stack(coordinates, 1)
                     : zeros({coordinates[0].sym_size(0), 0}, x.options().dtype(kInt64));
}

Tensor argwhere(const Tensor& x) { return nonzero(x); }

Tensor bincount(const Tensor& x, const std::optional<Tensor>& weights, int64_t minlength) {
  WEFT_CHECK(x.dim() == 1 && !x.is_floating_point() && x.dtype() != kBool,
             "bincount: expected a vector of integers, got ", x.dtype(), ' ', x.sym_sizes());
  WEFT_CHECK(minlength >= 0, "bincount: minlength is negative: ", minlength);
  if (detail::is_empty(x)) return zeros({minlength}, x.options().dtype(kInt64));
  Value amounts = detail::filled(x.sym_sizes(), literal(1), kInt64);
  if (weights && weights->defined()) {
    WEFT_CHECK(weights->sym_sizes() == x.sym_sizes(), "bincount: weights of shape ",
               weights->sym_sizes(), " do not match shape ", x.sym_sizes());
    amounts = weights->to(weights->dtype() == kFloat32 ? kFloat32 : kFloat64).value();
  }
  const auto largest = x.max().item<int64_t>();
  WEFT_CHECK(largest < INT64_MAX, "bincount: cannot count up to ", largest);
  const Shape shape{std::max({largest + 1, minlength, int64_t{1}})};
  return Tensor(detail::scatter(detail::filled(shape, literal(0), amounts.dtype()), 0,
                                checked_index("bincount", x.to(kInt64), shape, 0), amounts,
                                Reducer::kSum));
}

Tensor one_hot(const Tensor& x, int64_t num_classes) {
  check_int64("one_hot", x);
  if (num_classes == -1 && x.numel() > 0) num_classes = x.max().item<int64_t>() + 1;
  WEFT_CHECK(num_classes > 0, "one_hot: there are no classes for shape ", x.sym_sizes());
  const Tensor classes(checked_index("one_hot", x, {num_classes}, 0));
  return (classes.unsqueeze(-1) == arange(num_classes, detail::unplaced())).to(kInt64);
}

}  // namespace weft
