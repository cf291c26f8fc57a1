#include <algorithm>
#include <cmath>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/widen.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft {
namespace {

using detail::in_full_precision;

/// In rising order; none for a 0-d tensor.
IntList reduced_axes(const char* op, const Tensor& x, const IntList& dims) {
  IntList axes = detail::wrap_axes(op, dims, x.sym_sizes());
  if (dims.empty() || x.dim() == 0) return axis_range(x.dim());
  std::ranges::sort(axes);
  return axes;
}

SymInt reduced_count(const char* op, const Tensor& x, const IntList& dims) {
  SymInt count = 1;
  for (const int64_t axis : reduced_axes(op, x, dims)) count *= x.sym_size(axis);
  return count;
}

/// Of no elements, it is the reducer's identity.
Tensor reduce_over(const IntList& axes, Reducer reducer, const Tensor& x, bool keepdim) {
  Shape kept = x.sym_sizes();
  for (const int64_t axis : axes) kept[axis] = 1;
  const detail::Value result = detail::reduce(x.value(), reducer, axes);
  return Tensor(keepdim ? detail::reshape(result, kept) : result);
}

Tensor reduce(const char* op, Reducer reducer, const Tensor& x, const IntList& dims, bool keepdim) {
  const IntList axes = reduced_axes(op, x, dims);
  const Shape& shape = x.sym_sizes();
  if (reducer != Reducer::kSum && reducer != Reducer::kProduct) {
    for (const int64_t axis : axes)
      detail::check_at_most(1, shape[axis], op, ": dimension ", axis, " of shape ", shape,
                            " is empty");
  }
  return reduce_over(axes, reducer, x, keepdim);
}

/// Unlike that of `max()`, the gradient of a NaN is NaN for every element.
Tensor extreme(const char* op, Reducer reducer, const Tensor& x, const IntList& dims,
               bool keepdim) {
  Tensor result = reduce(op, reducer, x, dims, keepdim);
  if (!result.requires_grad() || element_count(result.sym_sizes()) != 1) return result;
  return detail::with_gradient(result, std::identity(), [](const Tensor& grad, const Tensor& y) {
    return where(isnan(y), y.detach(), grad);
  });
}

/// What to subtract so that no exponential overflows. A named dimension may turn out empty.
Tensor peak(const char* op, const Tensor& x, const IntList& dims) {
  return reduce_over(reduced_axes(op, x, dims), Reducer::kMax, x, true);
}

Tensor arg_reduce(const char* op, Reducer reducer, const Tensor& x, std::optional<int64_t> dim,
                  bool keepdim) {
  WEFT_CHECK(x.dtype() != kBool, op, ": bool tensors are not supported, got shape ", x.sym_sizes());
  return reduce(op, reducer, x, dim ? IntList{*dim} : IntList{}, keepdim);
}

/// The gradient goes to the first of equal elements alone.
TensorPair extreme_along(const char* op, Reducer reducer, const Tensor& x, int64_t dim,
                         bool keepdim) {
  const Tensor indices = reduce(op, reducer, x.dtype() == kBool ? x.to(kUInt8) : x, dim, true);
  const Tensor values = x.gather(dim, indices);
  if (keepdim) return {values, indices};
  return {values.squeeze(dim), indices.squeeze(dim)};
}

/// A square root whose gradient at zero is zero.
Tensor root_of_squares(const Tensor& total) {
  return detail::with_gradient(
      total, [](const Tensor& v) { return v.sqrt(); },
      [](const Tensor& grad, const Tensor& y) -> Tensor {
        // Dividing by zero, even in the branch not taken, would make a second derivative NaN.
        const Tensor is_zero = y == literal(0);
        return where(is_zero, literal(0), grad / where(is_zero, literal(1), y * literal(2)));
      });
}

Tensor divided(const Tensor& total, const SymInt& count) {
  return count.is_constant() ? Tensor(total / literal(count.constant()))
                             : total / Tensor(detail::size_value(count));
}

/// `forward` gets `x` less its peak along `dim`.
template <class Forward, class Pullback>
Tensor normalise_exponentials(const char* op, const Tensor& x, int64_t dim, Forward forward,
                              Pullback pullback) {
  detail::wrap_axis(op, dim, x.sym_sizes());
  if (element_count(x.sym_sizes()) == 0) return x.clone();
  detail::check_floating(op, x);
  return in_full_precision(x, [&](const Tensor& wide) {
    return detail::with_gradient(
        wide, [&](const Tensor& v) { return forward(v - peak(op, v, dim)); }, pullback);
  });
}

}  // namespace

Tensor sum(const Tensor& x, const IntList& dims, bool keepdim, std::optional<DType> dtype) {
  return detail::accumulate_in(
      x, dtype, [&](const Tensor& v) { return reduce("sum", Reducer::kSum, v, dims, keepdim); });
}

Tensor nansum(const Tensor& x, const IntList& dims, bool keepdim, std::optional<DType> dtype) {
  return sum(x.masked_fill(isnan(x), literal(0)), dims, keepdim, dtype);
}

Tensor prod(const Tensor& x, const IntList& dims, bool keepdim, std::optional<DType> dtype) {
  return detail::accumulate_in(x, dtype, [&](const Tensor& v) {
    return reduce("prod", Reducer::kProduct, v, dims, keepdim);
  });
}

Tensor count_nonzero(const Tensor& x, const IntList& dims) {
  return reduce("count_nonzero", Reducer::kSum, x.to(kBool).to(kInt64), dims, false);
}

Tensor Tensor::sum_to_size(const Shape& shape) const {
  WEFT_CHECK(detail::broadcast(shape, sym_sizes()) == sym_sizes(), "sum_to_size: shape ", shape,
             " does not broadcast to ", sym_sizes());
  if (shape == sym_sizes()) return *this;
  return detail::accumulate_in(
      *this, {}, [&](const Tensor& v) { return Tensor(detail::sum_to(v.value(), shape)); });
}

Tensor amax(const Tensor& x, const IntList& dims, bool keepdim) {
  return extreme("amax", Reducer::kMax, x, dims, keepdim);
}
Tensor amin(const Tensor& x, const IntList& dims, bool keepdim) {
  return extreme("amin", Reducer::kMin, x, dims, keepdim);
}
TensorPair aminmax(const Tensor& x, const IntList& dims, bool keepdim) {
  return {reduce("aminmax", Reducer::kMin, x, dims, keepdim),
          reduce("aminmax", Reducer::kMax, x, dims, keepdim)};
}
Tensor argmax(const Tensor& x, std::optional<int64_t> dim, bool keepdim) {
  return arg_reduce("argmax", Reducer::kArgMax, x, dim, keepdim);
}
Tensor argmin(const Tensor& x, std::optional<int64_t> dim, bool keepdim) {
  return arg_reduce("argmin", Reducer::kArgMin, x, dim, keepdim);
}

Tensor any(const Tensor& x, const IntList& dims, bool keepdim) {
  return reduce("any", Reducer::kSum, x.to(kBool), dims, keepdim)
      .to(x.dtype() == kUInt8 ? kUInt8 : kBool);
}

Tensor all(const Tensor& x, const IntList& dims, bool keepdim) {
  return logical_not(reduce("all", Reducer::kSum, logical_not(x), dims, keepdim))
      .to(x.dtype() == kUInt8 ? kUInt8 : kBool);
}

Tensor mean(const Tensor& x, const IntList& dims, bool keepdim, std::optional<DType> dtype) {
  const Tensor terms = x.to(dtype.value_or(x.dtype()));
  detail::check_floating("mean", terms);
  const SymInt count = reduced_count("mean", x, dims);
  return in_full_precision(terms,
                           [&](const Tensor& v) { return divided(sum(v, dims, keepdim), count); });
}

Tensor nanmean(const Tensor& x, const IntList& dims, bool keepdim, std::optional<DType> dtype) {
  detail::check_floating("nanmean", x);
  const Tensor terms = x.to(dtype.value_or(x.dtype()));
  detail::check_floating("nanmean", terms);
  return in_full_precision(terms, [&](const Tensor& v) {
    return nansum(v, dims, keepdim) / sum(~isnan(v), dims, keepdim);
  });
}

Tensor var(const Tensor& x, const IntList& dims, std::optional<Scalar> correction, bool keepdim) {
  detail::check_floating("var", x);
  const SymInt count = reduced_count("var", x, dims);
  const Scalar lost = correction.value_or(1);
  return in_full_precision(x, [&](const Tensor& v) -> Tensor {
    const Tensor centre = mean(v.detach(), dims, true);
    detail::Value total = sum(square(v.detach() - centre), dims, keepdim).value();
    // The mean's own gradient sums to zero, but that of this gradient does not.
    detail::record(
        total, v.value(), [centre, dims, input = v.value()](const Tensor& grad) -> Tensor {
          const Tensor middle = is_grad_enabled() ? mean(Tensor(input), dims, true) : centre;
          return grad.reshape_as(centre) * ((Tensor(input) - middle) * literal(2));
        });
    const Tensor squares(std::move(total));
    if (!lost.isFloatingPoint()) return divided(squares, sym::max(count - lost.integer(), 0));
    return squares / relu(Tensor(detail::size_value(count)).type_as(v) - lost);
  });
}

Tensor std(const Tensor& x, const IntList& dims, std::optional<Scalar> correction, bool keepdim) {
  detail::check_floating("std", x);
  const IntList axes = reduced_axes("std", x, dims);
  return in_full_precision(
      x, [&](const Tensor& v) { return root_of_squares(var(v, axes, correction, keepdim)); });
}

TensorPair var_mean(const Tensor& x, const IntList& dims, std::optional<Scalar> correction,
                    bool keepdim) {
  return {var(x, dims, correction, keepdim), mean(x, dims, keepdim)};
}
TensorPair std_mean(const Tensor& x, const IntList& dims, std::optional<Scalar> correction,
                    bool keepdim) {
  return {x.std(dims, correction, keepdim), mean(x, dims, keepdim)};
}

Tensor dist(const Tensor& a, const Tensor& b, Scalar p) { return norm(a - b, p); }

Tensor norm(const Tensor& x, std::optional<Scalar> p, const IntList& dims, bool keepdim,
            std::optional<DType> dtype) {
  detail::check_floating("norm", x);
  if (dtype) {
    WEFT_CHECK(detail::promote(x.dtype(), *dtype) == *dtype, "norm: cannot narrow ", x.dtype(), ' ',
               x.sym_sizes(), " to ", *dtype);
    return norm(x.to(*dtype), p, dims, keepdim);
  }
  const double order = p.value_or(2).real();
  const auto total = [&](const Tensor& v) {
    return reduce("norm", Reducer::kSum, v, dims, keepdim);
  };
  return in_full_precision(x, [&](const Tensor& v) {
    if (order == 2) return root_of_squares(total(square(v)));
    if (order == 0) return total(abs(sign(v)) + isnan(v));
    if (std::isinf(order))
      return reduce("norm", order > 0 ? Reducer::kMax : Reducer::kMin, abs(v), dims, keepdim);
    // Zeros go round the power, whose slope there may be infinite.
    const Tensor is_zero = v == literal(0);
    const Tensor powers = pow(where(is_zero, literal(1), abs(v)), order);
    return pow(total(where(is_zero, literal(std::pow(0.0, order)), powers)), 1 / order);
  });
}

Tensor logsumexp(const Tensor& x, const IntList& dims, bool keepdim) {
  const bool is_empty = reduced_count("logsumexp", x, dims) == 0;
  return in_full_precision(x, [&](const Tensor& v) -> Tensor {
    if (is_empty) return log(sum(v, dims, keepdim));
    const Tensor highest = peak("logsumexp", v.detach(), dims);
    const Tensor shift = where(isinf(highest), literal(0), highest);
    const Tensor total = sum(exp(v - shift), dims, keepdim);
    return log(total) + shift.reshape_as(total);
  });
}

Tensor max(const Tensor& x) { return reduce("max", Reducer::kMax, x, {}, false); }
Tensor min(const Tensor& x) { return reduce("min", Reducer::kMin, x, {}, false); }
Tensor max(const Tensor& a, const Tensor& b) { return maximum(a, b); }
Tensor min(const Tensor& a, const Tensor& b) { return minimum(a, b); }
TensorPair max(const Tensor& x, int64_t dim, bool keepdim) {
  return extreme_along("max", Reducer::kArgMax, x, dim, keepdim);
}
TensorPair min(const Tensor& x, int64_t dim, bool keepdim) {
  return extreme_along("min", Reducer::kArgMin, x, dim, keepdim);
}

Tensor softmax(const Tensor& x, int64_t dim, std::optional<DType> dtype) {
  const auto forward = [dim](const Tensor& shifted) -> Tensor {
    const Tensor weights = exp(shifted);
    return weights * reciprocal(sum(weights, dim, true));
  };
  const auto pullback = [dim](const Tensor& grad, const Tensor& y) -> Tensor {
    return y * (grad - sum(grad * y, dim, true));
  };
  return normalise_exponentials("softmax", x.to(dtype.value_or(x.dtype())), dim, forward, pullback);
}

Tensor log_softmax(const Tensor& x, int64_t dim, std::optional<DType> dtype) {
  const auto forward = [dim](const Tensor& shifted) -> Tensor {
    return shifted - log(sum(exp(shifted), dim, true));
  };
  const auto pullback = [dim](const Tensor& grad, const Tensor& y) -> Tensor {
    return grad - exp(y) * sum(grad, dim, true);
  };
  return normalise_exponentials("log_softmax", x.to(dtype.value_or(x.dtype())), dim, forward,
                                pullback);
}

Tensor layer_norm(const Tensor& x, const Shape& normalized_shape, const Tensor& weight,
                  const Tensor& bias, double eps) {
  detail::check_floating("layer_norm", x);
  const int64_t rank = normalized_shape.ssize();
  WEFT_CHECK(
      rank >= 1 && rank <= x.dim() &&
          std::equal(normalized_shape.rbegin(), normalized_shape.rend(), x.sym_sizes().rbegin()),
      "layer_norm: shape ", x.sym_sizes(), " does not end in the normalized shape ",
      normalized_shape);
  for (const Tensor& parameter : {weight, bias}) {
    if (!parameter.defined()) continue;
    WEFT_CHECK(parameter.sym_sizes() == normalized_shape,
               "layer_norm: the weight and bias must have shape ", normalized_shape, ", not ",
               parameter.sym_sizes());
    if (parameter.dtype() != compute_dtype(x.dtype()))
      detail::check_same_dtype("layer_norm", x, parameter);
  }
  const IntList dims = axis_range(rank, -rank);

  return in_full_precision(x, [&](const Tensor& v) {
    const Tensor centred = v - mean(v, dims, true);
    Tensor result = centred * rsqrt(mean(square(centred), dims, true) + eps);
    if (weight.defined()) result = result * weight;
    return bias.defined() ? Tensor(result + bias) : result;
  });
}

}  // namespace weft
