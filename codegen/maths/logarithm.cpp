#include <numbers>

#include "weft/codegen/maths/bits.h"
#include "weft/codegen/maths/functions.h"
#include "weft/codegen/maths/library.h"
#include "weft/codegen/maths/polynomial.h"

namespace weft::codegen::maths {
namespace {

using std::numbers::sqrt2;

Factors factors_from_bits(Number x, const Backend& backend) {
  const Format format = format_of(x);
  const Number least_normal = x.like(std::ldexp(1.0, 1 - format.bias));
  // This wraps the positive normal numbers round to the lowest integers.
  const Number offset = bits_of(x.like(-0.0)) - bits_of(least_normal);
  const auto unless_normal = [&](llvm::function_ref<Number()> careful, Number usual) {
    return careful_above(bits_of(x) + offset, bits_of(x.like(kInfinity)) + offset - 1, careful,
                         usual, backend);
  };

  const Number normal = unless_normal(
      [&] { return select(x < least_normal, x * std::ldexp(1.0, format.fraction_bits), x); }, x);
  const Number least_mantissa = bits_of(x.like(sqrt2 / 2));
  const Number bits = bits_of(normal) + (bits_of(x.like(1)) - least_mantissa);
  const Number fraction = bits & ((int64_t{1} << format.fraction_bits) - 1);

  // Only AVX-512 converts int64 to float64, so the field goes into the low bits of a float instead.
  const Number field = shift_right(bits, format.fraction_bits) | bits_of(x.like(format.rounder()));
  const Number exponent = field.bitcast(x.dtype()) - (format.rounder() + format.bias);
  const auto any_exponent = [&] {
    const Number finite = select(x < least_normal, exponent - format.fraction_bits, exponent);
    const Number not_finite = select(x == 0, x.like(-kInfinity), select(x < 0, x.like(kNan), x));
    return select((x > 0) & (x < kInfinity), finite, not_finite);
  };
  return {unless_normal(any_exponent, exponent), (fraction + least_mantissa).bitcast(x.dtype())};
}

/// log(mantissa) + small, where `small` may be null.
Number log_of_mantissa(Number mantissa, Number small = {}) {
  const Number f = mantissa - 1;
  const auto corrected = [&](Number a, Number b) { return (small ? fma(a, b, small) : a * b) + f; };
  if (f.dtype() == kFloat32) {
    static const Polynomial tail([](Real t) { return (std::log1p(t) - t) / (t * t); }, -0.293L,
                                 0.4143L, {.float32 = 8});
    return corrected(f * f, tail(f));
  }
  // log(1 + f) = 2 atanh(s) and 2 s = f - s f. The division saves twelve terms.
  static const Polynomial tail(
      [](Real z) { return 2 * (std::atanh(std::sqrt(z)) / std::sqrt(z) - 1) / z; }, 0,
      kLargestSquaredRatio, {.float64 = 6});
  const Number s = f / (f + 2);
  const Number square = s * s;
  return corrected(s, fma(square, tail(square), -f));
}

/// log(x) + small, where `small` may be null.
Number log_plus(Number x, Number small, const Backend& backend) {
  const auto [exponent, mantissa] = factors_of(x, backend);
  const TwoParts ln2(std::numbers::ln2_v<Real>, format_of(x));
  const Number low = small ? fma(exponent, x.like(ln2.low), small) : exponent * ln2.low;
  return fma(exponent, x.like(ln2.high), log_of_mantissa(mantissa, low));
}

}  // namespace

Factors factors_of(Number x, const Backend& backend) {
  if (!backend.handles_exponents()) return factors_from_bits(x, backend);
  const Number exponent = backend.exponent(x);
  const Number mantissa = backend.mantissa(x);
  const Number is_large = mantissa > sqrt2;
  return {select(is_large, exponent + 1, exponent), select(is_large, mantissa * 0.5, mantissa)};
}

Number log(Number x, const Backend& backend) { return log_plus(x, {}, backend); }

Number log2(Number x, const Backend& backend) {
  const auto [exponent, mantissa] = factors_of(x, backend);
  return fma(log_of_mantissa(mantissa), x.like(std::numbers::log2e), exponent);
}

Number log10(Number x, const Backend& backend) {
  const auto [exponent, mantissa] = factors_of(x, backend);
  const TwoParts of_two(std::log10(2.0L), format_of(x));
  return fma(exponent, x.like(of_two.high),
             fma(log_of_mantissa(mantissa), x.like(std::numbers::log10e), exponent * of_two.low));
}

Number log1p(Number x, const Backend& backend) {
  const Number sum = x + 1;
  // What the sum lost, times the slope. It is NaN where the result is infinite.
  const Number lost = (x - (sum - 1)) / sum;
  return select(x == 0, x, log_plus(sum, select(lost < 1, lost, x.like(0)), backend));
}

Number atanh(Number x, const Backend& backend) {
  const Number a = magnitude(x);
  return with_sign_of(x, log1p((a + a) / (a.like(1) - a), backend) * 0.5);
}

}  // namespace weft::codegen::maths
