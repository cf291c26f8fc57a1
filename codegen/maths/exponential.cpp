#include <bit>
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

/// (e^r - 1 - r) / r^2, for r within about ln(2) / 2 of zero.
Number curvature(Number r) {
  static const Polynomial polynomial([](Real t) { return (std::expm1(t) - t) / (t * t); }, -0.3466L,
                                     0.348L, {4, 9});
  return polynomial(r);
}

/// Computes e^x or 2^x as 2^n e^r, where n is a whole number of steps. With a table of the powers
/// of two between 1 and 2, steps are short, and so is the polynomial in r.
class Exponential {
 public:
  /// `octave` is the `x` that gives two.
  Exponential(Number x, double octave, const Backend& backend)
      : backend_(backend),
        format_(format_of(x)),
        steps_(std::max<int64_t>(backend.table_entries(x.dtype()), 1)),
        octave_(octave),
        x_(x) {}

  Number of_any() const {
    const auto bounded = [&] { return at_most(x_, Range(format_).overflow * octave_); };
    if (backend_.handles_exponents()) return by_scaling(bounded());
    const auto careful = [&] {
      const auto by_sign = [&](double negative, double positive) {
        return select(x_ < 0, x_.like(negative), x_.like(positive));
      };
      return lifted(floored(bounded()), by_sign(rounder() + kLift, rounder() - kLift)) *
             by_sign(std::exp2(-kLift), std::exp2(kLift));
    };
    return careful_above(bits_of(magnitude(x_)), bits_of(x_.like((format_.bias - 2) * octave_)),
                         careful, lifted(x_, x_.like(rounder())), backend_);
  }

  Number of_nonpositive() const {
    if (backend_.handles_exponents()) return by_scaling(x_);
    return lifted(floored(x_), x_.like(rounder() + kLift)) * std::exp2(-kLift);
  }

 private:
  /// A result that may be no normal number is computed this many octaves nearer to one. Only the
  /// way back rounds.
  static constexpr double kLift = 64;

  /// Adding this rounds to a whole number of steps, and leaves that number in the low bits.
  double rounder() const { return format_.rounder() / static_cast<double>(steps_); }

  /// At this floor, the bits of the lifted power of two are all zero.
  Number floored(Number x) const { return at_least(x, -(format_.bias + kLift) * octave_); }

  struct Reduced {
    Number steps, n, r;
  };
  Reduced reduce(Number x, Number rounder) const {
    const Number shifted = fma(x, x.like(1 / octave_), rounder);
    const Number n = shifted - rounder;
    return {bits_of(shifted), n, octave_ == 1 ? (x - n) * ln2 : reduce_argument(x, n)};
  }

  /// (e^r - 1) / r.
  Number slope(Number r) const {
    if (steps_ == 1) return fma(curvature(r), r, r.like(1));
    const Real reach = 1.001L * ln2 / 2 / steps_;
    return Polynomial([](Real t) { return std::expm1(t) / t; }, -reach, reach, {2, 5},
                      [](Real t) { return t; })(r);
  }

  /// `entry` of the fraction of an octave in `steps`.
  Number look_up(Number steps, Polynomial::Function entry) const {
    const auto table = llvm::map_to_vector<32>(llvm::seq(steps_), [&](int64_t step) {
      return static_cast<double>(entry(static_cast<Real>(step) / steps_));
    });
    return backend_.look_up(table, steps);
  }

  Number by_scaling(Number x) const {
    const auto [steps, n, r] = reduce(x, x.like(rounder()));
    const Number power = look_up(steps, [](Real fraction) { return std::exp2(fraction); });
    return select(x < Range(format_).underflow * octave_, x.like(0),
                  backend_.scale(fma(slope(r), r * power, power), n));
  }

  /// The result, raised by as many octaves as `rounder` is. That must leave a normal number.
  Number lifted(Number x, Number rounder) const {
    const auto [steps, n, r] = reduce(x, rounder);
    if (steps_ == 1) return fma(slope(r), r, r.like(1)) * power_of_two(steps + format_.bias, x);
    // The fraction lands in the mantissa, so the entries leave it out. That takes them below one,
    // where the last place is worth half as much.
    const Number entry = look_up(steps, [](Real fraction) {
      return (static_cast<float>(std::exp2(fraction)) - fraction + 1) / 2;
    });
    const int shift = format_.fraction_bits - std::countr_zero<uint64_t>(steps_);
    const Number power = (bits_of(entry) + shift_left(steps, shift)).bitcast(x.dtype());
    return fma(slope(r) * r, power, power);
  }

  const Backend& backend_;
  Format format_;
  int64_t steps_;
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
