#pragma once

#include <cmath>
#include <limits>
#include <string_view>

#include "weft/frontend/scalar.h"
#include "weft/runtime/check.h"

namespace weft::detail {

/// The finite numbers that a dtype holds.
struct Range {
  double lowest, highest;
};

inline Range range_of(DType dtype) {
  if (dtype == kFloat16) return {-0x1.FFCp15, 0x1.FFCp15};
  if (dtype == kBFloat16) return {-0x1.FEp127, 0x1.FEp127};
  return with_type_of(dtype, []<class T>(T) {
    using Limits = std::numeric_limits<T>;
    return Range{static_cast<double>(Limits::lowest()), static_cast<double>(Limits::max())};
  });
}

/// Of a floating-point dtype.
inline int significant_bits(DType dtype) {
  if (dtype == kFloat64) return 53;
  if (dtype == kFloat32) return 24;
  return dtype == kFloat16 ? 11 : 8;
}

/// Checks a number that is to become an element. As in PyTorch, any number is a bool, and a small
/// negative integer wraps in uint8.
inline void check_fits(std::string_view op, Scalar number, DType dtype) {
  const double value = number.real();
  if (dtype == kBool || (is_floating(dtype) && !std::isfinite(value))) return;
  const auto [lowest, highest] = range_of(dtype);
  const bool wraps = dtype == kUInt8 && !number.isFloatingPoint();
  WEFT_CHECK(value >= (wraps ? -highest : lowest) && value <= highest, op, ": ", value,
             " does not fit in ", dtype);
}

}  // namespace weft::detail
