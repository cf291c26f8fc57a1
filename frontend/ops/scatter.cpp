// Writing at chosen positions along one axis.

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/positions.h"
#include "weft/frontend/ops/range.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"

namespace weft {
namespace {

using detail::at_least_1d;
using detail::Value;

/// Where each element of an update goes.
struct Targets {
  int64_t axis;
  Value index;

  Tensor write(const Tensor& base, const Tensor& update, Reducer reducer) const {
    return Tensor(detail::scatter(base.value(), axis, index,
                                  detail::expand(update.value(), index.shape()), reducer));
  }
  Tensor fill(const Tensor& base, int number, Reducer reducer = Reducer::kLast) const {
    return write(base, Tensor(detail::scalar(literal(number), base.dtype())), reducer);
  }
  Tensor read(const Tensor& x) const { return Tensor(detail::gather(x.value(), axis, index)); }
};

/// The checked arguments of an op. A 0-d tensor has become a vector, and `shape` is the result's.
struct Scatter {
  Shape shape;
  Tensor base;
  Targets targets;
  Tensor update;

  Tensor finish(const Tensor& result) const {
    return Tensor(detail::reshape(result.value(), shape));
  }
  Tensor combine(Reducer reducer) const { return finish(targets.write(base, update, reducer)); }
};

Tensor filled_with(const char* op, Scalar number, const Shape& shape, DType dtype) {
  detail::check_fits(op, number, dtype);
  return Tensor(detail::filled(shape, number, dtype));
}

Scatter by_element(const char* op, const Tensor& x, int64_t dim, const Tensor& index,
                   const TensorOrScalar& source) {
  const int64_t axis = detail::wrap_axis(op, dim, x.sym_sizes());
  const Tensor* tensor = std::get_if<Tensor>(&source);
  if (tensor != nullptr) detail::check_same_dtype(op, x, *tensor);
  const Tensor base = at_least_1d(x);
  const Tensor positions = at_least_1d(index);
  const Tensor update = tensor != nullptr ? at_least_1d(*tensor)
                                          : filled_with(op, std::get<Scalar>(source),
                                                        positions.sym_sizes(), x.dtype());
  if (detail::is_empty(index)) {  // Its shape and dtype are then not checked.
    const Shape none = Shape::filled(base.dim(), 0);
    return {x.sym_sizes(),
            base,
            {axis, zeros(none, detail::unplaced()).value()},
            update.flatten().slice(0, 0, 0).view(none)};
  }
  detail::check_index_shape(op, base, positions, axis);
  detail::check_index_shape(op, update, positions, -1);
  Value used = update.value();
  for (int64_t i = 0; i < base.dim(); ++i)
    used = detail::slice(used, {i, detail::size_value(0), positions.sym_size(i)});
  return {x.sym_sizes(),
          base,
          {axis, detail::checked_index(op, positions, base.sym_sizes(), axis)},
          Tensor(used)};
}

Targets slice_targets(const char* op, const Tensor& x, int64_t dim, const Tensor& index,
                      detail::Negatives negatives = detail::Negatives::kRefuse) {
  const int64_t axis = detail::wrap_axis(op, dim, x.sym_sizes());
  WEFT_CHECK(index.dim() <= 1, op, ": the index must be a vector, got shape ", index.sym_sizes());
  const Shape shape = at_least_1d(x).sym_sizes();
  return {axis, detail::slice_index(detail::checked_index(op, index, shape, axis, negatives), shape,
                                    axis)};
}

Scatter by_slice(const char* op, const Tensor& x, int64_t dim, const Tensor& index,
                 const Tensor& source) {
  const Targets targets = slice_targets(op, x, dim, index);
  detail::check_same_dtype(op, x, source);
  const Tensor update = at_least_1d(source);
  WEFT_CHECK(update.sym_sizes() == targets.index.shape(), op, ": a source of shape ",
             source.sym_sizes(), " does not match an index of shape ", index.sym_sizes(),
             " along dimension ", dim, " of shape ", x.sym_sizes());
  return {x.sym_sizes(), at_least_1d(x), targets, update};
}

/// Each factor's gradient is the product of the others, which dividing finds unless it is zero.
Tensor multiply(const Targets& targets, const Value& base, const Value& update) {
  Value result =
      targets.write(Tensor(Value{base.node}), Tensor(Value{update.node}), Reducer::kProduct)
          .value();
  detail::record(result, base, [=](const Tensor& grad) -> Tensor {
    return grad * multiply(targets, ones_like(grad).value(), update);
  });
  detail::record(result, update, [=](const Tensor& grad) -> Tensor {
    const Tensor is_zero = Tensor(update) == literal(0);
    const Tensor factors = where(is_zero, literal(1), Tensor(update));
    const Tensor own_zeros = is_zero.to(kInt64);
    const Tensor all_zeros =
        targets.write(zeros(base.shape(), detail::unplaced()), own_zeros, Reducer::kSum);
    const Tensor others = targets.read(grad * multiply(targets, base, factors.value())) / factors;
    return others * (targets.read(all_zeros) == own_zeros);
  });
  return Tensor(result);
}

/// The gradient of an extreme is shared evenly among the elements that equal it. As in PyTorch, an
/// element of the base that is left out still takes its share away.
Tensor extreme(const Scatter& scatter, Reducer reducer, bool include_self) {
  const Targets& targets = scatter.targets;
  const Value base = scatter.base.value();
  const Value update = scatter.update.value();
  const Tensor candidates(Value{update.node});
  Tensor start(Value{base.node});
  if (!include_self) start = targets.write(start, candidates, Reducer::kLast);
  Value result = targets.write(start, candidates, reducer).value();

  const auto base_ties = [=](const Tensor& best) { return (Tensor(base) == best).type_as(best); };
  const auto update_ties = [=](const Tensor& best) {
    return (Tensor(update) == targets.read(best)).type_as(best);
  };
  const auto share = [=](const Tensor& grad, const Tensor& best) -> Tensor {
    return grad / targets.write(base_ties(best), update_ties(best), Reducer::kSum);
  };
  const auto to_base = [=](const Tensor& grad, const Tensor& best) {
    const Tensor shares = base_ties(best) * share(grad, best);
    return include_self ? shares : targets.fill(shares, 0);
  };
  const auto to_update = [=](const Tensor& grad, const Tensor& best) -> Tensor {
    return update_ties(best) * targets.read(share(grad, best));
  };
  detail::record(result, base, to_base, /*keep_result=*/true);
  detail::record(result, update, to_update, /*keep_result=*/true);
  return Tensor(result);
}

Tensor reduce_into(const char* op, const Scatter& scatter, std::string_view name,
                   bool include_self) {
  const auto& [shape, base, targets, update] = scatter;
  if (name == "amax" || name == "amin") {
    return scatter.finish(
        extreme(scatter, name == "amax" ? Reducer::kMax : Reducer::kMin, include_self));
  }
  if (name == "prod") {
    const Tensor start = include_self ? base : targets.fill(base, 1);
    const DType wide = compute_dtype(base.dtype());
    return scatter.finish(
        multiply(targets, start.to(wide).value(), update.to(wide).value()).type_as(base));
  }
  WEFT_CHECK(name == "sum" || name == "mean", op, ": there is no reduction '", name,
             "'; expected sum, prod, mean, amax or amin");
  const Tensor total =
      targets.write(include_self ? base : targets.fill(base, 0), update, Reducer::kSum);
  if (name == "sum") return scatter.finish(total);

  WEFT_CHECK(base.dtype() != kBool, op, ": bool tensors have no mean, got shape ", shape);
  const Tensor hits = targets.fill(zeros(base.sym_sizes(), detail::unplaced()), 1, Reducer::kSum);
  const Tensor counts = include_self ? Tensor(hits + literal(1)) : maximum(hits, literal(1));
  return scatter.finish(base.is_floating_point() ? Tensor(total / counts)
                                                 : floor_divide(total, counts).type_as(base));
}

}  // namespace

Tensor scatter(const Tensor& x, int64_t dim, const Tensor& index, const TensorOrScalar& source) {
  return by_element("scatter", x, dim, index, source).combine(Reducer::kLast);
}

Tensor scatter(const Tensor& x, int64_t dim, const Tensor& index, const TensorOrScalar& source,
               std::string_view reduce) {
  WEFT_CHECK(reduce == "add" || reduce == "multiply", "scatter: there is no reduction '", reduce,
             "'; expected add or multiply");
  return reduce_into("scatter", by_element("scatter", x, dim, index, source),
                     reduce == "add" ? "sum" : "prod", true);
}

Tensor scatter_add(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source) {
  return by_element("scatter_add", x, dim, index, source).combine(Reducer::kSum);
}

Tensor scatter_reduce(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source,
                      std::string_view reduce, bool include_self) {
  return reduce_into("scatter_reduce", by_element("scatter_reduce", x, dim, index, source), reduce,
                     include_self);
}

Tensor index_copy(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source) {
  return by_slice("index_copy", x, dim, index, source).combine(Reducer::kLast);
}

Tensor index_fill(const Tensor& x, int64_t dim, const Tensor& index, const TensorOrScalar& value) {
  const Targets targets =
      slice_targets("index_fill", x, dim, index, detail::Negatives::kCountFromEnd);
  const Tensor* tensor = std::get_if<Tensor>(&value);
  const Tensor number = tensor != nullptr
                            ? tensor->type_as(x)
                            : filled_with("index_fill", std::get<Scalar>(value), {}, x.dtype());
  WEFT_CHECK(number.dim() == 0, "index_fill: the value must be 0-d, got shape ",
             number.sym_sizes());
  const Scatter scatter{x.sym_sizes(), at_least_1d(x), targets, number};
  if (!number.requires_grad()) return scatter.combine(Reducer::kLast);
  // A position that is named twice adds to the value's gradient once.
  const Tensor is_hit = targets.fill(zeros(scatter.base.sym_sizes(), detail::unplaced(kBool)), 1);
  return scatter.finish(where(is_hit, number, scatter.base));
}

Tensor index_add(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source,
                 Scalar alpha) {
  Scatter scatter = by_slice("index_add", x, dim, index, source);
  if (alpha.real() != 1)
    scatter.update = scatter.update * filled_with("index_add", alpha, {}, x.dtype());
  return scatter.combine(Reducer::kSum);
}

Tensor index_reduce(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source,
                    std::string_view reduce, bool include_self) {
  WEFT_CHECK(reduce != "sum", "index_reduce: there is no reduction 'sum'; use index_add");
  return reduce_into("index_reduce", by_slice("index_reduce", x, dim, index, source), reduce,
                     include_self);
}

}  // namespace weft
