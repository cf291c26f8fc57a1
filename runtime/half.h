#pragma once

#include <bit>
#include <cstdint>

/// The 16-bit floats, as elements. They are for storage: arithmetic converts them to `float`.
namespace weft {

// NOLINTBEGIN(google-explicit-constructor)

/// IEEE 754's binary16.
struct Half {
  Half() = default;
  Half(float value);
  operator float() const;

  uint16_t bits;
};

/// The upper half of a `float`.
struct BFloat16 {
  BFloat16() = default;
  BFloat16(float value) {
    constexpr uint16_t kQuietNan = 0x7fc0;
    const auto wide = std::bit_cast<uint32_t>(value);
    const uint32_t to_nearest_even = 0x7fff + ((wide >> 16) & 1);
    bits = __builtin_isnan(value) ? kQuietNan : (wide + to_nearest_even) >> 16;
  }
  operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

  uint16_t bits;
};

// NOLINTEND(google-explicit-constructor)

}  // namespace weft
