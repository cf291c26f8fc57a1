#include <cmath>
#include <numbers>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/range.h"
#include "weft/frontend/ops/widen.h"
#include "weft/frontend/ops/zero_gradient.h"
#include "weft/frontend/tape.h"

namespace weft {
namespace {

using detail::in_full_precision;
using detail::Value;
using detail::with_gradient;

/// `x` in the dtype of arithmetic between it and `number`.
Tensor promoted(const Tensor& x, Scalar number) {
  return x.to(
      detail::check(ScalarOp::kMul, {{&x.sym_sizes(), x.dtype()}, detail::signature_of(number)})
          .dtype);
}

Tensor multiply_out(const Tensor& base, int64_t exponent) {
  if (exponent == 1) return base.clone();
  const Tensor half = exponent < 4 ? base : multiply_out(base, exponent / 2);
  return exponent % 2 == 0 ? Tensor(half * half) : half * half * base;
}

/// `x` to a power that needs no logarithm, or nothing.
std::optional<Tensor> simple_power(const Tensor& x, double power) {
  if (power == 0.5) return sqrt(x);
  if (power == -0.5) return rsqrt(x);
  if (power == 2 || power == 3) return multiply_out(x, std::lround(power));
  if (power == -1 || power == -2) return reciprocal(multiply_out(x, std::lround(-power)));
  return std::nullopt;
}

/// By squaring. A negative exponent gives zero, unless the base is 1 or -1.
Tensor integer_power(const Tensor& base, const Tensor& exponent) {
  const DType dtype = detail::check(ScalarOp::kMul, {{&base.sym_sizes(), base.dtype()},
                                                     {&exponent.sym_sizes(), exponent.dtype()}})
                          .dtype;
  WEFT_CHECK(dtype != kBool, "pow: bool tensors are not supported, got shape ", base.sym_sizes());
  const Tensor bits = exponent.to(dtype);
  Tensor factor = base.to(dtype);
  Tensor result = ((bits >= literal(0)) | (abs(factor) == literal(1))).to(dtype);
  for (int bit = 0; bit < 8 * size_of(dtype); ++bit) {
    result = where((bits & literal(uint64_t{1} << bit)) != literal(0), result * factor, result);
    factor = factor * factor;
  }
  return result;
}

/// Integers are whole already.
template <ScalarOp Op>
Tensor make_whole(const Tensor& x) {
  WEFT_CHECK(x.dtype() != kBool, info(Op).name, ": bool tensors are not supported, got shape ",
             x.sym_sizes());
  return x.is_floating_point() ? Tensor(detail::express<Op>(x)) : x.clone();
}

}  // namespace

Tensor pow(const Tensor& base, Scalar exponent) {
  const Tensor x = promoted(base, exponent);
  detail::check_fits("pow", exponent, x.dtype());
  const double power = exponent.real();
  if (!x.is_floating_point()) {
    WEFT_CHECK(power >= 0, "pow: integers of shape ", x.sym_sizes(),
               " cannot be raised to the negative power ", power);
    return power == 0 ? ones_like(x) : multiply_out(x, exponent.integer());
  }
  if (power == 1) return x.clone();
  const Value input = x.value();
  const std::optional<Tensor> simple = simple_power(Tensor(Value{input.node}), power);
  if (!simple) return detail::express<ScalarOp::kPow>(x, exponent);

  // Differentiating the parts would be slower, and would turn an overflow into NaN.
  Value result = simple->value();
  detail::record(result, input, [input, power](const Tensor& grad) -> Tensor {
    return grad * (pow(Tensor(input), power - 1) * literal(power));
  });
  return Tensor(std::move(result));
}

Tensor pow(const Tensor& base, const Tensor& exponent) {
  if (!base.is_floating_point() && !exponent.is_floating_point())
    return integer_power(base, exponent);
  return detail::express<ScalarOp::kPow>(base, exponent);
}

Tensor pow(Scalar base, const Tensor& exponent) {
  const Tensor power = promoted(exponent, base);
  return pow(Tensor(detail::scalar(base, power.dtype())), power);
}

Tensor sign(const Tensor& x) {
  if (x.dtype() == kBool) return x.clone();
  return detail::with_zero_gradient(
      {x}, [&]() -> Tensor { return (x > literal(0)).type_as(x) - (x < literal(0)).type_as(x); });
}

Tensor ceil(const Tensor& x) { return make_whole<ScalarOp::kCeil>(x); }
Tensor trunc(const Tensor& x) { return make_whole<ScalarOp::kTrunc>(x); }
Tensor round(const Tensor& x) { return make_whole<ScalarOp::kRound>(x); }

Tensor square(const Tensor& x) { return pow(x, 2); }
Tensor reciprocal(const Tensor& x) { return literal(1) / x; }

Tensor rsqrt(const Tensor& x) {
  return in_full_precision(x, [](const Tensor& wide) {
    return with_gradient(
        wide, [](const Tensor& v) { return reciprocal(sqrt(v)); },
        [](const Tensor& grad, const Tensor& y) -> Tensor {
          return grad * literal(-0.5) * (y * y * y);
        });
  });
}

Tensor sigmoid(const Tensor& x) {
  return in_full_precision(x, [](const Tensor& wide) {
    return with_gradient(
        wide, [](const Tensor& v) { return reciprocal(exp(-v) + literal(1)); },
        [](const Tensor& grad, const Tensor& y) -> Tensor { return grad * (literal(1) - y) * y; });
  });
}

Tensor relu(const Tensor& x) {
  WEFT_CHECK(x.dtype() != kBool, "relu: bool tensors are not supported, got shape ", x.sym_sizes());
  return with_gradient(
      x, [](const Tensor& v) { return maximum(literal(0), v); },
      [](const Tensor& grad, const Tensor& y) -> Tensor {
        return where(y <= literal(0), literal(0), grad);
      });
}

Tensor gelu(const Tensor& x) {
  detail::check_floating("gelu", x);
  return in_full_precision(x, [](const Tensor& v) {
    const auto twice_cdf = [](const Tensor& z) -> Tensor {
      return erf(z * literal(std::numbers::sqrt2 / 2)) + literal(1);
    };
    // The gradient keeps the input alone, where those of the parts would keep three tensors.
    const Tensor input(Value{v.value().node});
    Value result = (input * literal(0.5) * twice_cdf(input)).value();
    detail::record(result, v.value(), [=](const Tensor& grad) -> Tensor {
      const Tensor density = exp(input * input * literal(-0.5)) *
                             literal(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
      return grad * (twice_cdf(input) * literal(0.5) + input * density);
    });
    return Tensor(std::move(result));
  });
}

Tensor clamp(const Tensor& x, std::optional<Scalar> min, std::optional<Scalar> max) {
  WEFT_CHECK(min || max, "clamp: needs a minimum or a maximum");
  const Value input = x.value();
  Tensor clamped =
      promoted(promoted(Tensor(Value{input.node}), min.value_or(false)), max.value_or(false));
  WEFT_CHECK(clamped.dtype() != kBool, "clamp: bool tensors are not supported, got shape ",
             x.sym_sizes());
  if (!clamped.is_floating_point()) {  // A limit that no element can pass must not wrap.
    const auto [lowest, highest] = detail::range_of(clamped.dtype());
    if (min && min->real() < lowest) min.reset();
    if (max && max->real() > highest) max.reset();
    WEFT_CHECK(!max || max->real() >= lowest, "clamp: ", max->real(), " does not fit in ",
               clamped.dtype());
  }
  for (const std::optional<Scalar>& limit : {min, max})
    detail::check_fits("clamp", limit.value_or(0), clamped.dtype());
  if (min) clamped = maximum(*min, clamped);
  if (max) clamped = minimum(*max, clamped);

  // Unlike `maximum`, this gives no gradient to an element at a limit, or to a NaN.
  Value result = clamped.value();
  detail::record(result, input, [=](const Tensor& grad) -> Tensor {
    const Tensor v(input);
    const Tensor above = min ? where(v > *min, grad, literal(0)) : grad;
    return max ? where(v < *max, above, literal(0)) : above;
  });
  return Tensor(std::move(result));
}

Tensor clamp_min(const Tensor& x, Scalar min) { return clamp(x, min); }
Tensor clamp_max(const Tensor& x, Scalar max) { return clamp(x, {}, max); }

Tensor masked_fill(const Tensor& x, const Tensor& mask, Scalar value) {
  WEFT_CHECK(mask.dtype() == kBool, "masked_fill: the mask must be bool, got ", mask.dtype(), ' ',
             mask.sym_sizes());
  WEFT_CHECK(detail::broadcast(x.sym_sizes(), mask.sym_sizes()), "masked_fill: the shapes ",
             x.sym_sizes(), " and ", mask.sym_sizes(), " do not broadcast");
  detail::check_fits("masked_fill", value, x.dtype());
  return where(mask, full({}, value, x.dtype()), x);
}

Tensor isinf(const Tensor& x) {
  return x.is_floating_point() ? Tensor(abs(x) == literal(INFINITY)) : zeros_like(x, kBool);
}
Tensor isfinite(const Tensor& x) {
  return x.is_floating_point() ? Tensor(abs(x) < literal(INFINITY)) : ones_like(x, kBool);
}
Tensor isnan(const Tensor& x) { return x != x; }  // NOLINT(misc-redundant-expression)

bool equal(const Tensor& a, const Tensor& b) {
  return a.sym_sizes() == b.sym_sizes() && all(a == b).item<bool>();
}

bool allclose(const Tensor& a, const Tensor& b, double rtol, double atol, bool equal_nan) {
  detail::check_same_dtype("allclose", a, b);
  const NoGradGuard no_grad;
  const DType dtype = a.is_floating_point() ? a.dtype() : kFloat64;
  const Tensor error = abs(a.to(dtype) - b.to(dtype));
  const Tensor close = (a == b) | ((error < INFINITY) & (error <= abs(b.to(dtype)) * rtol + atol));
  return all(equal_nan ? Tensor(close | (isnan(a) & isnan(b))) : close).item<bool>();
}

}  // namespace weft
