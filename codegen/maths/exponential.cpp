#include <numbers>

#include "weft/codegen/maths/bits.h"
#include "weft/codegen/maths/functions.h"
#include "weft/codegen/maths/library.h"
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

/// (e^r - 1 - r) / r^2 times a power of two, for r within about ln(2) / 2 of zero.
Number curvature(Number r, double factor = 1) {
  return Polynomial([&](Real t) { return factor * (std::expm1(t) - t) / (t * t); }, -0.3466L,
                    0.348L, {4, 9})(r);
}

/// Computes e^x or 2^x as 2^n e^r.
class Exponential {
 public:
  /// `octave` is the `x` that gives two.
  Exponential(Number x, double octave, const Backend& backend)
      : backend_(backend), format_(format_of(x)), octave_(octave), x_(x) {}

  Number of_any() const {
    const auto bounded = [&] { return at_most(x_, Range(format_).overflow * octave_); };
    if (backend_.handles_exponents()) return by_table(bounded());
    const auto careful = [&] {
      const auto by_sign = [&](double negative, double positive) {
        return select(x_ < 0, x_.like(negative), x_.like(positive));
      };
      return lifted(bounded(), by_sign(lifter(kLift), lifter(-kLift)), 1) *
             by_sign(std::exp2(-kLift), std::exp2(kLift));
    };
    const auto [steps, n, r] = reduce(x_, x_.like(format_.rounder()));
    const Number usual = bits_of(mantissa(r, 1)) + shift_left(steps, format_.fraction_bits);
    return careful_above(bits_of(magnitude(x_)), bits_of(x_.like((format_.bias - 2) * octave_)),
                         careful, usual.bitcast(x_.dtype()), backend_);
  }

  Number of_nonpositive() const {
    if (backend_.handles_exponents()) return by_table(x_);
    return lifted(x_, x_.like(lifter(kLift)), std::exp2(-kLift));
  }

 private:
  /// A power of two that may be no normal number is moved this many octaves toward one. The sum
  /// with the bias is even, so n breaks ties the same way with a lift as without.
  static constexpr double kLift = 65;

  /// A rounder that leaves the exponent field of 2^(n + lift) in the low bits.
  double lifter(double lift) const { return format_.rounder() + format_.bias + lift; }

  struct Reduced {
    Number steps, n, r;
  };
  Reduced reduce(Number x, Number rounder) const {
    const Number shifted = fma(x, x.like(1 / octave_), rounder);
    const Number n = shifted - rounder;
    return {bits_of(shifted), n, octave_ == 1 ? (x - n) * ln2 : reduce_argument(x, n)};
  }

  /// e^r times a power of two.
  static Number mantissa(Number r, double factor) {
    return fma(fma(curvature(r, factor), r, r.like(factor)), r, r.like(factor));
  }

  /// The result times 2^lift and `factor`. At the floor, the exponent field is zero.
  Number lifted(Number x, Number lifter, double factor) const {
    const auto [steps, n, r] = reduce(at_least(x, -(format_.bias + kLift) * octave_), lifter);
    return mantissa(r, factor) * power_of_two(steps, x);
  }

  /// With a table of the powers of two between 1 and 2, n moves in short steps, and the polynomial
  /// in r is short too.
  Number by_table(Number x) const {
    const int64_t count = backend_.table_entries(x.dtype());
    const auto [steps, n, r] = reduce(x, x.like(format_.rounder() / static_cast<double>(count)));
    const Real reach = 1.001L * ln2 / 2 / count;
    const Polynomial slope([](Real t) { return std::expm1(t) / t; }, -reach, reach, {2, 5});
    const auto powers = llvm::map_to_vector<32>(llvm::seq(count), [&](int64_t step) {
      return static_cast<double>(std::exp2(static_cast<Real>(step) / count));
    });
    const Number power = backend_.look_up(powers, steps);
    return select(x < Range(format_).underflow * octave_, x.like(0),
                  backend_.scale(fma(slope(r), r * power, power), n));
  }

  const Backend& backend_;
  Format format_;
  double octave_;
  Number x_;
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

Number exp(Number x, const Backend& backend) { return Exponential(x, ln2, backend).of_any(); }

Number exp_of_nonpositive(Number x, const Backend& backend) {
  return Exponential(x, ln2, backend).of_nonpositive();
}

Number exp2(Number x, const Backend& backend) { return Exponential(x, 1, backend).of_any(); }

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
