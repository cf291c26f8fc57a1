#include "simulator/instructions/formats.h"

#include <algorithm>
#include <cfenv>
#include <cmath>

namespace weft::simulator {
namespace {

int fraction_bits(Type type) {
  if (type.bits == 16) return type.kind == Type::kBrainFloat ? 7 : 10;
  return type.bits == 32 ? 23 : 52;
}

uint64_t infinity(Type type) {
  return (type.top_bit() - 1) >> fraction_bits(type) << fraction_bits(type);
}

uint64_t flushed(Type type, uint64_t bits) {
  return bits & infinity(type) ? bits : bits & type.top_bit();
}

double power_of_two(int exponent) { return as_f64(static_cast<uint64_t>(exponent + 1023) << 52); }

double read_half(uint64_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double magnitude = fraction * 0x1p-24;
  if (exponent == 31)
    magnitude = fraction == 0 ? INFINITY : NAN;
  else if (exponent > 0)
    magnitude = (1024 + fraction) * power_of_two(exponent - 25);
  return bits & 0x8000 ? -magnitude : magnitude;
}

uint64_t round_to_16_bits(Type type, double value) {
  if (std::isnan(value)) return 0x7fff;
  const uint64_t sign = std::signbit(value) ? type.top_bit() : 0;
  if (std::isinf(value)) return sign | infinity(type);
  const int fraction = fraction_bits(type);
  const int lowest = type.kind == Type::kBrainFloat ? -126 : -14;
  const int exponent = std::max(static_cast<int>(bits_of(value) >> 52 & 2047) - 1023, lowest);
  const double units = std::abs(std::nearbyint(value * power_of_two(fraction - exponent)));
  const uint64_t bits = ((exponent - lowest) << fraction) + static_cast<int>(units);
  if (bits < infinity(type)) return sign | bits;
  const bool rounds_outward = std::nearbyint(std::copysign(0.75, value)) != 0;
  return sign | (rounds_outward ? infinity(type) : infinity(type) - 1);
}

}  // namespace

RoundingScope::RoundingScope(Rounding rounding) : rounding_(rounding) {
  constexpr int kDirections[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  if (rounding != Rounding::kNearest) std::fesetround(kDirections[static_cast<int>(rounding)]);
}

RoundingScope::~RoundingScope() {
  if (rounding_ != Rounding::kNearest) std::fesetround(FE_TONEAREST);
}

double read_float(Type type, uint64_t bits, bool flush) {
  if (flush) bits = flushed(type, bits);
  if (type.bits == 64) return as_f64(bits);
  if (type.bits == 32) return as_f32(bits);
  return type.kind == Type::kBrainFloat ? as_f32(bits << 16) : read_half(bits);
}

uint64_t write_float(Type type, double value, const FloatMode& mode) {
  if (mode.saturate) value = value > 0 ? std::min(value, 1.0) : 0;
  if (mode.relu && value <= 0) value = 0;
  uint64_t bits = type.bits == 64   ? bits_of(value)
                  : type.bits == 32 ? bits_of(static_cast<float>(value))
                                    : round_to_16_bits(type, value);
  if (mode.finite && (bits & ~type.top_bit()) == infinity(type)) --bits;
  return mode.flush ? flushed(type, bits) : bits;
}

double round_to_odd(double rounded, double error) {
  if (error == 0 || !std::isfinite(rounded) || bits_of(rounded) & 1) return rounded;
  return std::nextafter(rounded, error > 0 ? INFINITY : -INFINITY);
}

double from_integer(Type type, uint64_t bits, Type destination) {
  // Two parts that a double holds exactly, so that only their sum rounds.
  bits = type.extend(bits);
  if (bits == 0) return 0;
  const double high = static_cast<int64_t>(Type{type.kind, 32}.extend(bits >> 32)) * 0x1p32;
  const auto low = static_cast<double>(static_cast<int64_t>(bits & kU32.mask()));
  const double sum = high + low;
  return destination == kF64 ? sum : round_to_odd(sum, low - (sum - high));
}

}  // namespace weft::simulator
