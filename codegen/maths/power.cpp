#include <numbers>

#include "weft/codegen/maths/bits.h"
#include "weft/codegen/maths/functions.h"
#include "weft/codegen/maths/library.h"
#include "weft/codegen/maths/polynomial.h"
#include "weft/codegen/vector_memory.h"

namespace weft::codegen::maths {
namespace {

/// 2^(y log2(a)) for float32, to about 30 bits in float64, so that an exact power rounds to itself.
Number power_in_float64(Number a, Number y, const Backend& backend) {
  static const Polynomial log_slope(
      [](Real z) { return 2 * std::numbers::log2e * std::atanh(std::sqrt(z)) / std::sqrt(z); }, 0,
      kLargestSquaredRatio, {.float64 = 4});
  static const Polynomial exp_slope([](Real r) { return (std::exp2(r) - 1) / r; }, -0.5L, 0.501L,
                                    {.float64 = 5});
  const auto [exponent, narrow_mantissa] = factors_of(a, backend);
  const Number mantissa = narrow_mantissa.cast(kFloat64);
  const Number s = (mantissa - 1) / (mantissa + 1);
  const Number logarithm = fma(s, log_slope(s * s), exponent.cast(kFloat64));

  // Far outside float32's range, and well inside float64's.
  constexpr double kLimit = 200;
  const Number t = at_least(at_most(y.cast(kFloat64) * logarithm, kLimit), -kLimit);
  const double rounder = format_of(t).rounder() + format_of(t).bias;
  const Number shifted = t + rounder;
  const Number r = t - (shifted - rounder);
  const Number whole_power = power_of_two(bits_of(shifted), t);
  return fma(exp_slope(r), r * whole_power, whole_power).cast(kFloat32);
}

Number is_fractional(Number x) { return apply(ScalarOp::kTrunc, {x}) != x; }

}  // namespace

Number pow(Number x, Number y, const Backend& backend) {
  // The library is many times slower on a base that is zero or negative, so it never sees one.
  const Number a = select(x == 0, x.like(1), magnitude(x));
  const Number size = x.dtype() == kFloat32
                          ? select((a == 1) | (y == 0), x.like(1), power_in_float64(a, y, backend))
                          : call_library(ScalarOp::kPow, {a, y}, backend);
  const auto for_any_base = [&] {
    const Number of_zero = select(y > 0, y.like(0), select(y == 0, y.like(1), y * -kInfinity));
    const Number positive = select(x == 0, of_zero, size);
    const Number is_odd = is_fractional(y * 0.5) & ~is_fractional(y);
    const Number has_no_root = is_fractional(y) & (x < 0) & (x > -kInfinity);
    return select(has_no_root, x.like(kNan), select(is_odd, with_sign_of(x, positive), positive));
  };
  return if_any(x <= 0, for_any_base, size);
}

}  // namespace weft::codegen::maths
