#include <numbers>

#include "weft/codegen/maths/bits.h"
#include "weft/codegen/maths/functions.h"
#include "weft/codegen/maths/library.h"
#include "weft/codegen/maths/polynomial.h"
#include "weft/codegen/vector_memory.h"

namespace weft::codegen::maths {
namespace {

using std::numbers::pi;

/// An angle as a whole number of quarter turns, in the low bits of an integer, and the rest.
struct Angle {
  Number quadrant;
  Number rest;
};

/// Accurate below this.
constexpr double kLargestAngle = 0x1p19;

Angle reduce_angle(Number x, const Backend& backend) {
  if (x.dtype() == kFloat32 && !backend.has_fma()) {
    const Angle wide = reduce_angle(x.cast(kFloat64), backend);
    return {wide.quadrant.cast(kInt32), wide.rest.cast(kFloat32)};
  }
  // pi / 2 in parts. In float64 the first two have 33 bits, so that their multiples are exact.
  constexpr std::array kFloat32Parts{0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50};
  constexpr std::array kFloat64Parts{0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2e037073p-69};
  const double rounder = format_of(x).rounder();
  const Number shifted = fma(x, x.like(2 / pi), x.like(rounder));
  const Number n = shifted - rounder;
  Number rest = x;
  for (const double part : x.dtype() == kFloat32 ? kFloat32Parts : kFloat64Parts)
    rest = fma(n, x.like(-part), rest);
  return {bits_of(shifted), rest};
}

/// Neither polynomial can exceed one, as a single one over half a turn could.
Number sine(Angle angle) {
  constexpr Real kLargestSquare = 0.617L;
  constexpr auto kOdd = [](Real s) { return (std::sin(std::sqrt(s)) / std::sqrt(s) - 1) / s; };
  constexpr auto kEven = [](Real s) { return (std::cos(std::sqrt(s)) - 1) / s; };
  static const Polynomial odd(kOdd, 0, kLargestSquare, {3, 5});
  static const Polynomial even(kEven, 0, kLargestSquare, {3, 6});
  const auto [quadrant, r] = angle;
  const Number square = r * r;
  const Number value = select((quadrant & 1) == 0, fma(odd(square), square * r, r),
                              fma(even(square), square, r.like(1)));
  return flip_sign(value, shift_left(quadrant, (8 * size_of(r.dtype())) - 2));
}

constexpr int64_t kErfIntervals = 32;

/// A polynomial around each multiple of 1/8. Around the last, and beyond, erf is one.
Number erf_by_table(Number x, const Backend& backend) {
  using Table = std::array<double, kErfIntervals>;
  constexpr int kDegree = 4;
  static const std::array<Table, kDegree + 1> coefficients = [] {
    std::array<Table, kDegree + 1> tables{};
    tables[0].back() = 1;
    for (size_t i = 0; i + 1 < tables[0].size(); ++i) {
      const Real centre = i / 8.0L;
      const Polynomial slope([&](Real t) { return (std::erf(centre + t) - std::erf(centre)) / t; },
                             i == 0 ? 0 : -0.0625L, 0.0625L, {.float32 = kDegree - 1});
      tables[0][i] = static_cast<double>(std::erf(centre));
      for (int power = 1; power <= kDegree; ++power)
        tables[power][i] = static_cast<double>(slope.coefficients(kFloat32)[power - 1]);
    }
    return tables;
  }();
  const double rounder = format_of(x).rounder() / 8;
  const Number a = at_most(magnitude(x), 3.93);
  const Number shifted = a + rounder;
  const Number t = a - (shifted - rounder);
  Number sum;
  for (const Table& table : llvm::reverse(coefficients)) {
    const Number coefficient = backend.look_up(table, bits_of(shifted));
    sum = sum ? fma(sum, t, coefficient) : coefficient;
  }
  return with_sign_of(x, sum);
}

/// As 1 - (1 - z / 4)^4. The fourth root of erfc is smooth enough for one polynomial, whose errors
/// fade as erfc does. Each squaring is multiplied out, so nothing cancels near zero.
Number erf_by_root(Number x) {
  // This much weight at the far end makes the result exactly one there.
  constexpr Real kLeastWeight = 2e-5L;
  static const Polynomial excess(
      [](Real t) { return (4 * (1 - std::pow(std::erfc(t), 0.25L)) / t) - 1; }, 0, 4,
      {.float32 = 9},
      [](Real t) { return (t * std::pow(std::erfc(t), 0.75L) / std::erf(t)) + kLeastWeight; });
  const Number a = at_most(magnitude(x), 4);
  Number z = fma(excess(a), a, a);
  for (const double power : {4, 2}) z = fma(z * (-0.5 / power), z, z);
  return with_sign_of(x, z);
}

/// Near its zeros, 1 and 2, lgamma is a polynomial with those roots. Gamma(x + 1) = x Gamma(x)
/// brings other small arguments there, and large ones take Stirling's series.
Number lgamma_of_positive(Number x, const Backend& backend) {
  constexpr double kLow = 0.7;
  constexpr double kHigh = 2.3;
  constexpr int kSteps = 6;
  constexpr double kLarge = kHigh + kSteps;
  static const Polynomial without_roots(
      [](Real t) {
        const Real y = t + 1.5L;
        return std::lgamma(y) / ((y - 1) * (y - 2));
      },
      kLow - 1.5, kHigh - 1.5, {13, 29});
  static const Real constant = (std::log(2 * std::numbers::pi_v<Real>) - 1) / 2;
  static const Polynomial stirling(
      [](Real s) {
        const Real y = 1 / std::sqrt(s);
        return (std::lgamma(y) - ((y - 0.5L) * (std::log(y) - 1)) - constant) * y;
      },
      0, 1 / (kLarge * kLarge), {1, 4});

  Number y = x;
  Number product = x.like(1);
  for (int step = 0; step < kSteps; ++step) {
    const Number is_above = y > kHigh;
    y = select(is_above, y - 1, y);
    product = select(is_above, product * y, product);
  }
  const Number is_small = x < kLow;
  const Number is_large = x > kLarge;
  const Number logarithm = log(select(is_small | is_large, x, product), backend);
  const Number above_one = select(is_small, x, y - 1);
  const Number near = fma(above_one * (above_one - 1), without_roots(above_one - 0.5),
                          select(is_small, -logarithm, logarithm));
  const Number inverse = x.like(1) / x;
  const Number far =
      fma(x - 0.5, logarithm - 1, fma(stirling(inverse * inverse), inverse, x.like(constant)));
  return select(is_large, far, near);
}

/// By Gamma(a) Gamma(-a) = -pi / (a sin(pi a)). The two logarithms cancel near the zeros of the
/// result, so float32 works in float64.
Number lgamma_of_negative(Number x, const Backend& backend) {
  // The C library's float64 function is off by more than 4 ULP here.
  if (x.dtype() == kFloat64)
    return call_extended_library(ScalarOp::kLgamma, at_most(x, 1), backend);
  // Each float32 beyond this is a whole number too, and so a pole.
  const Number a = at_most(-x, 0x1p24).cast(kFloat64);
  const Number turn = (a - apply(ScalarOp::kRound, {a})) * pi;
  const Number ratio = magnitude(sine(reduce_angle(turn, backend))) * a * (1 / pi);
  return -(log(ratio, backend) + lgamma_of_positive(a, backend)).cast(kFloat32);
}

}  // namespace

Number sin(Number x, const Backend& backend) {
  const Number a = magnitude(x);
  return library_where(a > kLargestAngle, ScalarOp::kSin, x,
                       with_sign_of(x, sine(reduce_angle(a, backend))), backend);
}

Number cos(Number x, const Backend& backend) {
  const auto [quadrant, rest] = reduce_angle(x, backend);
  return library_where(magnitude(x) > kLargestAngle, ScalarOp::kCos, x, sine({quadrant + 1, rest}),
                       backend);
}

Number erf(Number x, const Backend& backend) {
  return backend.table_entries(kFloat32) == kErfIntervals ? erf_by_table(x, backend)
                                                          : erf_by_root(x);
}

Number lgamma(Number x, const Backend& backend) {
  const Number usual = lgamma_of_positive(x, backend);
  return if_any(x < 0, [&] { return select(x < 0, lgamma_of_negative(x, backend), usual); }, usual);
}

}  // namespace weft::codegen::maths
