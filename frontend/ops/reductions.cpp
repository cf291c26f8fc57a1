#include <algorithm>
#include <numeric>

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
  if (dims.empty() || x.dim() == 0) {
    axes.resize(x.dim());
    std::iota(axes.begin(), axes.end(), 0);
  }
  std::ranges::sort(axes);
  return axes;
}

SymInt reduced_count(const char* op, const Tensor& x, const IntList& dims) {
  SymInt count = 1;
  for (const int64_t axis : reduced_axes(op, x, dims)) count *= x.sym_size(axis);
  return count;
}

Tensor reduce(const char* op, Reducer reducer, const Tensor& x, const IntList& dims, bool keepdim) {
  const IntList axes = reduced_axes(op, x, dims);
  Shape kept = x.sym_sizes();
  for (const int64_t axis : axes) {
    WEFT_CHECK(reducer == Reducer::kSum || kept[axis] != 0, op, ": dimension ", axis, " of shape ",
               x.sym_sizes(), " is empty");
    kept[axis] = 1;
  }
  const detail::Value result = detail::reduce(x.value(), reducer, axes);
  return Tensor(keepdim ? detail::reshape(result, kept) : result);
}

Tensor arg_reduce(const char* op, Reducer reducer, const Tensor& x, std::optional<int64_t> dim,
                  bool keepdim) {
  WEFT_CHECK(x.dtype() != kBool, op, ": bool tensors are not supported, got shape ", x.sym_sizes());
  return reduce(op, reducer, x, dim ? IntList{*dim} : IntList{}, keepdim);
}

Tensor divide(const Tensor& total, const SymInt& count) {
  return count.is_constant() ? Tensor(total / literal(count.constant()))
                             : total / Tensor(detail::size_value(count));
}

Tensor summable(const Tensor& x) { return x.is_floating_point() ? x : x.to(kInt64); }

/// `forward` gets `x` less its maximum along `dim`, so that no exponential overflows.
template <class Forward, class Pullback>
Tensor normalise_exponentials(const char* op, const Tensor& x, int64_t dim, Forward forward,
                              Pullback pullback) {
  detail::check_floating(op, x);
  detail::wrap_axis(op, dim, x.sym_sizes());
  if (element_count(x.sym_sizes()) == 0) return x.clone();
  return in_full_precision(x, [&](const Tensor& wide) {
    return detail::with_gradient(
        wide, [&](const Tensor& v) { return forward(v - amax(v, dim, true)); }, pullback);
  });
}

}  // namespace

Tensor sum(const Tensor& x, const IntList& dims, bool keepdim) {
  return reduce("sum", Reducer::kSum, summable(x), dims, keepdim);
}
Tensor amax(const Tensor& x, const IntList& dims, bool keepdim) {
  return reduce("amax", Reducer::kMax, x, dims, keepdim);
}
Tensor amin(const Tensor& x, const IntList& dims, bool keepdim) {
  return reduce("amin", Reducer::kMin, x, dims, keepdim);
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

Tensor mean(const Tensor& x, const IntList& dims, bool keepdim) {
  detail::check_floating("mean", x);
  const SymInt count = reduced_count("mean", x, dims);
  return in_full_precision(x,
                           [&](const Tensor& v) { return divide(sum(v, dims, keepdim), count); });
}

Tensor var(const Tensor& x, const IntList& dims, bool unbiased, bool keepdim) {
  detail::check_floating("var", x);
  const SymInt count = sym::max(reduced_count("var", x, dims) - (unbiased ? 1 : 0), 0);
  // The mean's own gradient sums to zero.
  return in_full_precision(x, [&](const Tensor& v) {
    return divide(sum(square(v - mean(v.detach(), dims, true)), dims, keepdim), count);
  });
}

Tensor cumsum(const Tensor& x, int64_t dim) {
  const int64_t axis = detail::wrap_axis("cumsum", dim, x.sym_sizes());
  return x.dim() == 0 ? summable(x).clone()
                      : Tensor(detail::cumulative_sum(summable(x).value(), axis));
}

Tensor softmax(const Tensor& x, int64_t dim) {
  const auto forward = [dim](const Tensor& shifted) -> Tensor {
    const Tensor weights = exp(shifted);
    return weights * reciprocal(sum(weights, dim, true));
  };
  const auto pullback = [dim](const Tensor& grad, const Tensor& y) -> Tensor {
    return y * (grad - sum(grad * y, dim, true));
  };
  return normalise_exponentials("softmax", x, dim, forward, pullback);
}

Tensor log_softmax(const Tensor& x, int64_t dim) {
  const auto forward = [dim](const Tensor& shifted) -> Tensor {
    return shifted - log(sum(exp(shifted), dim, true));
  };
  const auto pullback = [dim](const Tensor& grad, const Tensor& y) -> Tensor {
    return grad - exp(y) * sum(grad, dim, true);
  };
  return normalise_exponentials("log_softmax", x, dim, forward, pullback);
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
  IntList dims = IntList::filled(rank, 0);
  std::iota(dims.begin(), dims.end(), -rank);

  return in_full_precision(x, [&](const Tensor& v) {
    const Tensor centred = v - mean(v, dims, true);
    Tensor result = centred * rsqrt(mean(square(centred), dims, true) + eps);
    if (weight.defined()) result = result * weight;
    return bias.defined() ? Tensor(result + bias) : result;
  });
}

}  // namespace weft
