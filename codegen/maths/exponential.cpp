#include <numbers>

#include "weft/codegen/maths/bits.h"
#include "weft/codegen/maths/functions.h"
#include "weft/codegen/maths/polynomial.h"

namespace weft::codegen::maths {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

/// 2^x is infinite from `overflow` up, and zero from `underflow` down.
struct Range {
  explicit Range(Format format)
      : underflow(-format.bias - format.fraction_bits - 1), overflow(format.bias + 1.25) {}
  double underflow;
  double overflow;
};

/// x - n ln 2.
Number reduce_argument(Number x, Number n) {
  const TwoParts parts(std::numbers::ln2_v<Real>, format_of(x));
  return fma(n, x.like(-parts.low), fma(n, x.like(-parts.high), x));
}

/// (e^r - 1 - r) / r^2, for r within about ln(2) / 2 of zero.
Number curvature(Number r) {
  static const Polynomial polynomial([](Real t) { return (std::expm1(t) - t) / (t * t); }, -0.3466L,
                                     0.348L, {4, 9});
  return polynomial(r);
}

/// Computes 2^n e^r, where n is a whole number of steps. With a table of the powers of two between
/// 1 and 2, steps are short, and so is the polynomial in r.
class Exponential {
 public:
  Exponential(Number like, const Backend& backend)
      : backend_(backend),
        format_(format_of(like)),
        steps_(backend.has_register_tables() ? 2 * backend.vector_bytes() / size_of(like.dtype())
                                             : 1) {}

  /// Adding this rounds to a whole number of steps.
  double rounder() const { return format_.rounder() / static_cast<double>(steps_); }

  /// `shifted` is n plus the rounder.
  Number operator()(Number shifted, Number r) const {
    if (steps_ > 1) return by_table(shifted, r);
    const Number mantissa = fma(fma(curvature(r), r, r.like(1)), r, r.like(1));
    // In two factors, because 2^n alone may be no normal float. Only the second rounds.
    const Number fields = bits_of(shifted) + (2 * format_.bias);
    const Number half = shift_right(fields, 1);
    return mantissa * power_of_two(half, r) * power_of_two(fields - half, r);
  }

 private:
  Number by_table(Number shifted, Number r) const {
    const Real reach = 1.001L * ln2 / 2 / steps_;
    const Polynomial slope([](Real t) { return std::expm1(t) / t; }, -reach, reach, {2, 5});
    const auto powers = llvm::map_to_vector<32>(llvm::seq(steps_), [&](int64_t step) {
      return static_cast<double>(std::exp2(static_cast<Real>(step) / steps_));
    });
    const Number power = backend_.look_up(powers, bits_of(shifted));
    return backend_.scale(fma(slope(r), r * power, power), shifted - rounder());
  }

  const Backend& backend_;
  Format format_;
  int64_t steps_;
};

/// (e^x - 1) / 2, for x from -64 to just past the overflow of e^x, where 2^n itself is infinite.
Number half_expm1(Number x) {
  const double rounder = format_of(x).rounder() + format_of(x).bias - 1;
  const Number shifted = fma(x, x.like(log2e), x.like(rounder));
  const Number r = reduce_argument(x, shifted - rounder);
  const Number half_power = power_of_two(bits_of(shifted), x);
  return fma(half_power, fma(r * r, curvature(r), r), half_power - 0.5);
}

}  // namespace

Number exp(Number x, const Backend& backend) {
  const Range range(format_of(x));
  const Exponential exponential(x, backend);
  const Number bounded = at_most(x, range.overflow * ln2);
  const Number shifted = fma(bounded, x.like(log2e), x.like(exponential.rounder()));
  const Number r = reduce_argument(bounded, shifted - exponential.rounder());
  return select(x < range.underflow * ln2, x.like(0), exponential(shifted, r));
}

Number exp2(Number x, const Backend& backend) {
  const Range range(format_of(x));
  const Exponential exponential(x, backend);
  const Number bounded = at_most(x, range.overflow);
  const Number shifted = bounded + exponential.rounder();
  const Number r = (bounded - (shifted - exponential.rounder())) * ln2;
  return select(x < range.underflow, x.like(0), exponential(shifted, r));
}

Number expm1(Number x) {
  const Number half = half_expm1(at_least(at_most(x, Range(format_of(x)).overflow * ln2), -64));
  // Halving would lose a bit of a subnormal, and the sum the sign of a zero.
  return select(magnitude(x) < 0x1p-60, x, half + half);
}

Number tanh(Number x) {
  const Number a = at_most(magnitude(x), 20);
  const Number half = half_expm1(a + a);
  return with_sign_of(x, half / (half + 1));
}

}  // namespace weft::codegen::maths
