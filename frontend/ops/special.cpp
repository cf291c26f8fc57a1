// Elementwise functions of floats that are short formulas over the primitive ones.

#include <cmath>
#include <numbers>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/operands.h"
#include "weft/frontend/ops/range.h"
#include "weft/frontend/ops/widen.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"

namespace weft {
namespace {

using detail::in_full_precision;
using detail::Value;
using std::numbers::pi;

using Formula = Tensor (*)(const Tensor& a, const Tensor& b);
using Pullback = Tensor (*)(const Tensor& grad, const Tensor& a, const Tensor& b);

/// `formula(a, b)` in floats, with gradients of its own where those of its parts would be wrong.
Tensor with_gradients(const char* op, const TensorOrScalar& a, const TensorOrScalar& b,
                      Formula formula, Pullback to_a, Pullback to_b) {
  const DType dtype = detail::floating(detail::common_dtype(op, a, b));
  const Value x = detail::convert(a, dtype).to(compute_dtype(dtype)).value();
  const Value y = detail::convert(b, dtype).to(compute_dtype(dtype)).value();
  Value result = formula(Tensor(Value{x.node}), Tensor(Value{y.node})).value();
  for (const auto& [input, pullback] : {std::pair(x, to_a), std::pair(y, to_b)}) {
    detail::record(result, input,
                   [x, y, rule = pullback, shape = input.shape()](const Tensor& grad) {
                     return rule(grad, Tensor(x), Tensor(y)).sum_to_size(shape);
                   });
  }
  return Tensor(std::move(result)).to(dtype);
}

/// `formula(x)` in floats, whose gradient `pullback` computes from `x`.
template <class Forward, class Backward>
Tensor with_slope(const Tensor& x, Forward formula, Backward pullback) {
  return in_full_precision(x, [&](const Tensor& wide) {
    const Value input = wide.value();
    Value result = Tensor(formula(Tensor(Value{input.node}))).value();
    detail::record(result, input,
                   [=](const Tensor& grad) -> Tensor { return pullback(grad, Tensor(input)); });
    return Tensor(std::move(result));
  });
}

/// The logarithm of a sum of two powers, where `Power` raises the base and `kLog` is its logarithm.
template <ScalarOp Power>
Tensor log_of_sum(const char* op, const Tensor& a, const Tensor& b) {
  WEFT_CHECK(a.is_floating_point() || b.is_floating_point(), op, ": expected floats, got ",
             a.dtype(), ' ', a.sym_sizes(), " and ", b.dtype(), ' ', b.sym_sizes());
  return with_gradients(
      op, a, b,
      [](const Tensor& x, const Tensor& y) -> Tensor {
        const Scalar per_nat = literal(Power == ScalarOp::kExp ? 1 : std::numbers::log2e);
        const Tensor rest = log1p(detail::express<Power>(-abs(x - y))) * per_nat;
        return where(isinf(x) & (x == y), x, maximum(x, y) + rest);
      },
      [](const Tensor& grad, const Tensor& x, const Tensor& y) -> Tensor {
        return grad / (detail::express<Power>(y - x) + literal(1));
      },
      [](const Tensor& grad, const Tensor& x, const Tensor& y) -> Tensor {
        return grad / (detail::express<Power>(x - y) + literal(1));
      });
}

Tensor times_logarithm(const TensorOrScalar& a, const TensorOrScalar& b) {
  return with_gradients(
      "xlogy", a, b,
      [](const Tensor& x, const Tensor& y) -> Tensor {
        return where((x == literal(0)) & ~isnan(y), literal(0), x * log(y));
      },
      [](const Tensor& grad, const Tensor& x, const Tensor& y) -> Tensor {
        return where((x == literal(0)) & (y <= literal(0)), literal(0), xlogy(grad, y));
      },
      [](const Tensor& grad, const Tensor& x, const Tensor& y) -> Tensor { return grad * x / y; });
}

}  // namespace

Tensor frac(const Tensor& x) {
  detail::check_floating("frac", x);
  return x - trunc(x.detach());
}

Tensor deg2rad(const Tensor& x) {
  return in_full_precision(x, [](const Tensor& v) { return v * literal(pi / 180); });
}
Tensor rad2deg(const Tensor& x) {
  return in_full_precision(x, [](const Tensor& v) { return v * literal(180 / pi); });
}

Tensor sinc(const Tensor& x) {
  return with_slope(
      x,
      [](const Tensor& v) {
        const Tensor angle = v * literal(pi);
        return where(v == literal(0), literal(1), sin(angle) / angle);
      },
      [](const Tensor& grad, const Tensor& v) {
        const Tensor angle = v * literal(pi);
        const Tensor divisor = v * v * literal(pi);
        return where(divisor == literal(0), literal(0),
                     grad * ((angle * cos(angle) - sin(angle)) / divisor));
      });
}

Tensor logit(const Tensor& x, std::optional<double> eps) {
  const bool clamps = eps && *eps >= 0;
  const double low = clamps ? *eps : 0;
  return with_slope(
      x,
      [=](const Tensor& v) {
        const Tensor p = clamps ? Tensor(where(v < low, low, minimum(v, 1 - low))) : v;
        return log(p / (literal(1) - p));
      },
      [=](const Tensor& grad, const Tensor& v) {
        return where((v >= low) & (v <= 1 - low), grad / (v * (literal(1) - v)),
                     literal(clamps ? 0 : NAN));
      });
}

Tensor logaddexp(const Tensor& a, const Tensor& b) {
  return log_of_sum<ScalarOp::kExp>("logaddexp", a, b);
}
Tensor logaddexp2(const Tensor& a, const Tensor& b) {
  return log_of_sum<ScalarOp::kExp2>("logaddexp2", a, b);
}

Tensor xlogy(const Tensor& a, const TensorOrScalar& b) { return times_logarithm(a, b); }
Tensor xlogy(Scalar a, const Tensor& b) { return times_logarithm(a, b); }

Tensor copysign(const Tensor& a, const TensorOrScalar& b) {
  return detail::binary<ScalarOp::kCopySign>(a, b);
}

Tensor ldexp(const Tensor& a, const Tensor& b) {
  const DType dtype = detail::floating(detail::common_dtype("ldexp", a, b));
  const DType wide = compute_dtype(dtype);
  return (a.to(wide) * exp2(b.to(wide))).to(dtype);
}

Tensor nan_to_num(const Tensor& x, std::optional<double> nan, std::optional<double> posinf,
                  std::optional<double> neginf) {
  if (!x.is_floating_point()) return x.clone();
  const auto [lowest, highest] = detail::range_of(x.dtype());
  return where(
      isnan(x), nan.value_or(0),
      where(isposinf(x), posinf.value_or(highest), where(isneginf(x), neginf.value_or(lowest), x)));
}

}  // namespace weft
