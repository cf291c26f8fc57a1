#pragma once

#include <cmath>
#include <limits>

#include <mlir/Dialect/Arith/IR/Arith.h>

#include "weft/ir/dialect/number.h"

/// What the maths functions need of float32 and float64 as bits.
namespace weft::codegen::maths {

using ir::apply;
using ir::Number;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Format {
  DType integer;
  int fraction_bits;
  int bias;

  /// Adding this rounds to a whole number, and leaves that number in the low bits.
  double rounder() const { return std::ldexp(1.5, fraction_bits); }
};

inline Format format_of(Number x) {
  return x.dtype() == kFloat32 ? Format{kInt32, 23, 127} : Format{kInt64, 52, 1023};
}

inline Number bits_of(Number x) { return x.bitcast(format_of(x).integer); }

inline Number shift_left(Number x, int count) { return x.with<mlir::arith::ShLIOp>(x.like(count)); }

/// Shifts in zeros.
inline Number shift_right(Number x, int count) {
  return x.with<mlir::arith::ShRUIOp>(x.like(count));
}

inline Number magnitude(Number x) { return apply(ScalarOp::kAbs, {x}); }

// These two let NaN through.
inline Number at_most(Number x, double limit) {
  return select(x.like(limit) < x, x.like(limit), x);
}
inline Number at_least(Number x, double limit) {
  return select(x.like(limit) > x, x.like(limit), x);
}

/// Negates `x` where the top bit of `bits` is set.
inline Number flip_sign(Number x, Number bits) {
  return (bits_of(x) ^ (bits & bits_of(x.like(-0.0)))).bitcast(x.dtype());
}

inline Number with_sign_of(Number source, Number positive) {
  return flip_sign(positive, bits_of(source));
}

/// The power of two whose exponent field is the low bits of `field`.
inline Number power_of_two(Number field, Number like) {
  return shift_left(field, format_of(like).fraction_bits).bitcast(like.dtype());
}

/// A constant in two parts, such that `high` times any exponent of the format is exact.
struct TwoParts {
  TwoParts(long double value, Format format) {
    const int bits = format.fraction_bits - std::ilogb(format.bias) - 2;
    high = static_cast<double>(std::ldexp(std::floor(std::ldexp(value, bits)), -bits));
    low = static_cast<double>(value - high);
  }

  double high;
  double low;
};

}  // namespace weft::codegen::maths
