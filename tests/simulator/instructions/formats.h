#pragma once

// Every float is computed as a double, and then rounded to its own format.

#include <bit>

#include "simulator/ptx/kernel.h"

namespace weft::simulator {

/// Sets the host's rounding direction, which the functions below follow.
class RoundingScope {
 public:
  explicit RoundingScope(Rounding rounding);
  RoundingScope(const RoundingScope&) = delete;
  RoundingScope& operator=(const RoundingScope&) = delete;
  ~RoundingScope();

 private:
  Rounding rounding_;
};

double read_float(Type type, uint64_t bits, bool flush = false);
uint64_t write_float(Type type, double value, const FloatMode& mode = {});

/// Folds the error of a rounded value into its last bit, so that rounding it again, to a narrower
/// format, gives what rounding once would.
double round_to_odd(double rounded, double error);

double from_integer(Type type, uint64_t bits, Type destination);

inline float as_f32(uint64_t bits) { return std::bit_cast<float, uint32_t>(bits); }
inline double as_f64(uint64_t bits) { return std::bit_cast<double>(bits); }
inline uint64_t bits_of(double value) { return std::bit_cast<uint64_t>(value); }
/// Only double precision keeps the sign and the payload of a NaN.
inline uint64_t bits_of(float value) {
  return __builtin_isnan(value) ? 0x7fffffff : std::bit_cast<uint32_t>(value);
}

}  // namespace weft::simulator
