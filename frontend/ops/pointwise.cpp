#include <cmath>
#include <numbers>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/operands.h"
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
Tensor promoted(const Tensor& x, Scalar number) { return x.to(result_type(x, number)); }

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
  const DType dtype = detail::common_dtype("pow", base, exponent);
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

Tensor round(const Tensor& x, int64_t decimals) {
  if (decimals == 0) return make_whole<ScalarOp::kRound>(x);
  detail::check_floating("round", x);
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return detail::with_zero_gradient({x}, [&] {
    return in_full_precision(x, [&](const Tensor& v) -> Tensor {
      if (decimals < 0) return round(v / scale) * scale;
      return round(v * scale) / scale;
    });
  });
}

Tensor heaviside(const Tensor& x, const Tensor& values) {
  detail::check_same_dtype("heaviside", x, values);
  return detail::with_zero_gradient({x, values}, [&]() -> Tensor {
    return where(x == literal(false), values, (x > literal(false)).type_as(x));
  });
}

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
    const Tensor input(v.value());
    Value result = (input.detach() * literal(0.5) * twice_cdf(input.detach())).value();
    detail::record(result, v.value(), [=](const Tensor& grad) -> Tensor {
      const Tensor density = exp(input * input * literal(-0.5)) *
                             literal(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
      return grad * (twice_cdf(input) * literal(0.5) + input * density);
    });
    return Tensor(std::move(result));
  });
}

}  // namespace weft
