#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>

namespace weft {

/// In the order of `weft_dtype`, and within each category from narrow to wide.
enum class DType : uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
};
using enum DType;

using ScalarType = DType;
inline constexpr DType kByte = kUInt8, kChar = kInt8, kShort = kInt16, kInt = kInt32,
                       kLong = kInt64, kHalf = kFloat16, kFloat = kFloat32, kDouble = kFloat64;

struct DTypeInfo {
  std::string_view name;
  int bytes;
};

inline constexpr std::array<DTypeInfo, 10> kDTypes{{
    {"bool", 1},
    {"uint8", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
}};

constexpr std::string_view name_of(DType dtype) { return kDTypes[static_cast<int>(dtype)].name; }
constexpr int size_of(DType dtype) { return kDTypes[static_cast<int>(dtype)].bytes; }
constexpr bool is_floating(DType dtype) { return dtype >= kFloat16; }
constexpr bool is_signed_integer(DType dtype) { return dtype >= kInt8 && dtype <= kInt64; }

/// The dtype that arithmetic on `dtype` runs in: the 16-bit floats are for storage only.
constexpr DType compute_dtype(DType dtype) {
  return dtype == kFloat16 || dtype == kBFloat16 ? kFloat32 : dtype;
}

template <class T>
  requires std::is_arithmetic_v<T>
constexpr DType dtype_of() {
  static_assert(sizeof(T) <= 8 && (std::is_signed_v<T> || sizeof(T) == 1), "no such dtype");
  if (std::is_same_v<T, bool>) return kBool;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? kFloat32 : kFloat64;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? kInt8 : kUInt8;
  if (sizeof(T) == 2) return kInt16;
  return sizeof(T) == 4 ? kInt32 : kInt64;
}

/// Calls `f` with a value of the C++ type of `compute_dtype(dtype)`.
template <class F>
decltype(auto) with_type_of(DType dtype, F&& f) {
  switch (dtype) {
    case kBool:
      return f(bool{});
    case kUInt8:
      return f(uint8_t{});
    case kInt8:
      return f(int8_t{});
    case kInt16:
      return f(int16_t{});
    case kInt32:
      return f(int32_t{});
    case kInt64:
      return f(int64_t{});
    case kFloat64:
      return f(double{});
    default:
      return f(float{});
  }
}

std::ostream& operator<<(std::ostream& out, DType dtype);

}  // namespace weft
