#include "weft/codegen/maths/bits.h"
#include "weft/codegen/maths/functions.h"
#include "weft/codegen/maths/library.h"
#include "weft/codegen/vector_memory.h"

namespace weft::codegen::maths {
namespace {

// Of float16.
constexpr int kDroppedBits = 23 - 10;
constexpr int kBiasDifference = (127 - 15) << 23;
constexpr int kSmallestNormal = 0x0400;
constexpr int kInfinityBits = 0x7c00;
constexpr int kNanBits = 0x7e00;
constexpr int kSignBit = 0x8000;

/// A float with more digits than the operands never rounds their quotient up to a whole number.
Number quotient_of_floats(Number a, Number b) {
  const DType wide = size_of(a.dtype()) < 4 ? kFloat32 : kFloat64;
  const Number whole = (a.cast(wide) / b.cast(wide)).cast(a.dtype());
  // The lowest number over -1 wraps, where the cast would saturate.
  return is_signed_integer(a.dtype()) ? select(b == -1, -a, whole) : whole;
}

/// Divides the magnitudes of int64s, as unsigned numbers, in two steps of 48 bits. Each step errs
/// on the low side, and the second by at most one.
Number long_division(Number a, Number b) {
  namespace arith = mlir::arith;
  mlir::ImplicitLocOpBuilder& builder = a.builder();
  const mlir::Type floats = mlir::VectorType::get(a.lanes(), builder.getF64Type());
  const auto to_float = [&](Number x) {
    return Number(builder, arith::UIToFPOp::create(builder, floats, x.value()), kFloat64);
  };
  const Number divisor = select(b == 0, b.like(1), magnitude(b));
  const Number rounded_divisor = to_float(divisor);
  const Number inverse = rounded_divisor.like(1 - 0x1p-49) / rounded_divisor;

  Number rest = magnitude(a);
  Number times = a.like(0);
  for (int step = 0; step < 2; ++step) {
    const mlir::Value estimate = (to_float(rest) * inverse).value();
    const Number more(builder, arith::FPToUIOp::create(builder, a.value().getType(), estimate),
                      kInt64);
    rest = rest - more * divisor;
    times = times + more;
  }
  times = select(rest - divisor >= 0, times + 1, times);
  return select((a ^ b) < 0, -times, times);
}

}  // namespace

Number fmod(Number x, Number y, const Backend& backend) {
  const Number a = magnitude(x);
  const Number b = magnitude(y);
  const Number times = apply(ScalarOp::kTrunc, {a / b});
  // `rest` is exact while `times` has at most this many bits.
  const int bits = format_of(x).fraction_bits / (backend.has_fma() ? 1 : 2);
  Number rest;
  if (backend.has_fma()) {
    rest = fma(-times, b, a);
  } else {
    const Number high = (bits_of(b) & -(int64_t{1} << bits)).bitcast(x.dtype());
    rest = a - times * high - times * (b - high);
  }
  // The quotient may have been rounded up to a whole number.
  rest = select(rest < 0, rest + b, rest);
  const Number is_exact = (times < std::ldexp(1.0, bits)) & (rest >= 0);
  return library_where(~is_exact, ScalarOp::kFmod, {x, y}, with_sign_of(x, magnitude(rest)),
                       backend);
}

Number nextafter(Number x, Number y) {
  const Number bits = bits_of(x);
  const Number moved = select((x < y) ^ (x < 0), bits + 1, bits - 1).bitcast(x.dtype());
  const Number from_zero = with_sign_of(y, bits.like(1).bitcast(x.dtype()));
  const Number equal_or_nan = select(x == y, y, x + y);
  return select((x < y) | (x > y), select(x == 0, from_zero, moved), equal_or_nan);
}

Number quotient(Number a, Number b, const Backend& backend) {
  if (a.dtype() != kInt64) return quotient_of_floats(a, b);
  if (backend.converts_int64_vectors()) return long_division(a, b);
  const auto is_wide = [](Number x) { return (x > INT32_MAX) | (x < -INT32_MAX); };
  return if_any(
      is_wide(a) | is_wide(b), [&] { return apply(ScalarOp::kQuotient, {a, b}); },
      quotient_of_floats(a.cast(kInt32), b.cast(kInt32)).cast(kInt64));
}

Number float16_to_float32(Number x) {
  const Number bits = x.bitcast(kInt16).cast(kInt32);
  const Number size = bits & (kSignBit - 1);
  const Number normal = shift_left(size, kDroppedBits) + kBiasDifference;
  const Number large = select(size < kInfinityBits, normal, normal + kBiasDifference);
  return flip_sign(
      select(size < kSmallestNormal, size.cast(kFloat32) * 0x1p-24, large.bitcast(kFloat32)), bits);
}

Number float32_to_float16(Number x) {
  const Number a = at_most(magnitude(x), 0x1p16);
  // The last place of one half is that of a subnormal float16, so the sum does the rounding.
  const Number subnormal = bits_of(a + 0.5) - bits_of(a.like(0.5));
  const Number bits = bits_of(a) - kBiasDifference;
  const Number to_even = ((bits >> kDroppedBits) & 1) + ((1 << (kDroppedBits - 1)) - 1);
  const Number normal = select(a >= 0, (bits + to_even) >> kDroppedBits, bits.like(kNanBits));
  const Number sign = (bits_of(x) >> 16) & kSignBit;
  return (select(a < 0x1p-14, subnormal, normal) | sign).cast(kInt16).bitcast(kFloat16);
}

}  // namespace weft::codegen::maths
