#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/trace.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft {
namespace {

using detail::Value;

Tensor at_least_1d(const Tensor& x) { return x.dim() == 0 ? x.unsqueeze(0) : x; }

/// `index` as int64, with an error at evaluation if it leaves `axis` of `x`.
Value checked_index(const char* op, const Tensor& x, int64_t axis, const Tensor& index) {
  WEFT_CHECK(index.dtype() == kInt64 || index.dtype() == kInt32, op,
             ": the index must be int64 or int32, got ", index.dtype(), ' ', index.sym_sizes());
  WEFT_CHECK(x.sym_size(axis) != 0 || element_count(index.sym_sizes()) == 0, op, ": dimension ",
             axis, " of shape ", x.sym_sizes(), " has nothing to index");
  const Tensor wide = index.to(kInt64);
  const Tensor ok = (wide >= literal(0)) & (wide < Tensor(detail::size_value(x.sym_size(axis))));
  return detail::require(
      wide.value(), ok.value(),
      concat(op, ": index {} is out of range for dimension ", axis, " of shape ", x.sym_sizes()));
}

/// Outside `except`, the index may be smaller than the tensor, but no larger.
void check_index_shape(const char* op, const Tensor& x, const Tensor& index, int64_t except) {
  bool fits = index.dim() == x.dim();
  for (int64_t axis = 0; fits && axis < x.dim(); ++axis) {
    fits = axis == except || sym::provably_nonnegative(x.sym_size(axis) - index.sym_size(axis));
  }
  WEFT_CHECK(fits, op, ": an index of shape ", index.sym_sizes(), " does not fit shape ",
             x.sym_sizes());
}

/// The shape of the slices that `index` picks along `axis`, and one that broadcasts it to them.
std::pair<Shape, Shape> selection_shapes(const Tensor& x, int64_t axis, const Tensor& index) {
  Shape shape = x.sym_sizes();
  Shape along_axis = Shape::filled(x.dim(), 1);
  shape[axis] = along_axis[axis] = element_count(index.sym_sizes());
  return {shape, along_axis};
}

Value true_positions(const Tensor& chosen) {
  const SymInt size = chosen.sym_size(0);
  const SymInt count = detail::read_size(chosen.sum().value(), size);

  // Each chosen element sends its position to its rank; the others all add to slot zero.
  const Tensor ranks = where(chosen, chosen.cumsum(0), literal(0));
  const Value positions = detail::scatter(zeros({size + 1}, kInt64).value(), 0, ranks.value(),
                                          arange(size).value(), Reducer::kSum);
  return detail::slice(positions, {0, detail::size_value(1), count});
}

}  // namespace

Tensor gather(const Tensor& x, int64_t dim, const Tensor& index) {
  const int64_t axis = detail::wrap_axis("gather", dim, x.sym_sizes());
  const Tensor source = at_least_1d(x);
  check_index_shape("gather", source, at_least_1d(index), axis);
  return Tensor(
      detail::reshape(detail::gather(source.value(), axis,
                                     checked_index("gather", source, axis, at_least_1d(index))),
                      index.sym_sizes()));
}

Tensor index_select(const Tensor& x, int64_t dim, const Tensor& index) {
  const int64_t axis = detail::wrap_axis("index_select", dim, x.sym_sizes());
  WEFT_CHECK(index.dim() <= 1 && (x.dim() > 0 || element_count(index.sym_sizes()) == 1),
             "index_select: cannot select from shape ", x.sym_sizes(), " with an index of shape ",
             index.sym_sizes());
  if (x.dim() == 0) return index_select(x.unsqueeze(0), 0, index).squeeze(0);
  const auto [shape, along_axis] = selection_shapes(x, axis, index);
  const Value indices = detail::reshape(checked_index("index_select", x, axis, index), along_axis);
  return Tensor(detail::gather(x.value(), axis, detail::expand(indices, shape)));
}

Tensor scatter_add(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source) {
  const int64_t axis = detail::wrap_axis("scatter_add", dim, x.sym_sizes());
  detail::check_same_dtype("scatter_add", x, source);
  const Tensor base = at_least_1d(x);
  const Tensor indices = at_least_1d(index);
  check_index_shape("scatter_add", base, indices, axis);
  check_index_shape("scatter_add", at_least_1d(source), indices, -1);
  Value update = at_least_1d(source).value();
  for (int64_t i = 0; i < base.dim(); ++i)
    update = detail::slice(update, {i, detail::size_value(0), indices.sym_size(i)});
  return Tensor(detail::reshape(
      detail::scatter(base.value(), axis, checked_index("scatter_add", base, axis, indices), update,
                      Reducer::kSum),
      x.sym_sizes()));
}

Tensor masked_select(const Tensor& x, const Tensor& mask) {
  WEFT_CHECK(mask.dtype() == kBool, "masked_select: the mask must be bool, got ", mask.dtype(), ' ',
             mask.sym_sizes());
  const std::optional<Shape> shape = detail::broadcast(x.sym_sizes(), mask.sym_sizes());
  WEFT_CHECK(shape, "masked_select: the shapes ", x.sym_sizes(), " and ", mask.sym_sizes(),
             " do not broadcast");
  return Tensor(detail::gather(x.expand(*shape).flatten().value(), 0,
                               true_positions(mask.expand(*shape).flatten())));
}

Tensor nonzero(const Tensor& x) {
  Tensor rest(true_positions(x.to(kBool).flatten()));
  if (x.dim() == 0) return zeros({rest.sym_size(0), 0}, kInt64);
  std::vector<Tensor> coordinates(x.dim());
  for (int64_t axis = x.dim() - 1; axis > 0; --axis) {
    const Tensor size(detail::size_value(x.sym_size(axis)));
    coordinates[axis] = fmod(rest, size);
    rest = div(rest, size, "trunc");
  }
  coordinates[0] = rest;
  return stack(coordinates, 1);
}

Tensor index_add(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source,
                 Scalar alpha) {
  const int64_t axis = detail::wrap_axis("index_add", dim, x.sym_sizes());
  detail::check_same_dtype("index_add", x, source);
  const Tensor base = at_least_1d(x);
  Tensor update = at_least_1d(source);
  const auto [shape, along_axis] = selection_shapes(base, axis, index);
  WEFT_CHECK(index.dim() <= 1 && source.dim() == x.dim() && update.sym_sizes() == shape,
             "index_add: a source of shape ", source.sym_sizes(),
             " does not match an index of shape ", index.sym_sizes(), " along dimension ", dim,
             " of shape ", x.sym_sizes());
  if (alpha.real() != 1) update = update * full({}, alpha, x.dtype());
  const Value indices = detail::reshape(checked_index("index_add", base, axis, index), along_axis);
  return Tensor(detail::reshape(detail::scatter(base.value(), axis, detail::expand(indices, shape),
                                                update.value(), Reducer::kSum),
                                x.sym_sizes()));
}

Tensor one_hot(const Tensor& x, int64_t num_classes) {
  WEFT_CHECK(x.dtype() == kInt64, "one_hot: expected int64, got ", x.dtype(), ' ', x.sym_sizes());
  if (num_classes == -1 && x.numel() > 0) num_classes = x.max().item<int64_t>() + 1;
  WEFT_CHECK(num_classes > 0, "one_hot: there are no classes for shape ", x.sym_sizes());
  const Tensor classes = arange(num_classes);
  return (Tensor(checked_index("one_hot", classes, 0, x)).unsqueeze(-1) == classes).to(kInt64);
}

}  // namespace weft
