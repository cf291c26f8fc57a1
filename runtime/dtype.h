#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>

#include "weft/runtime/half.h"

namespace weft {

/// In the order of `weft_dtype`, and within each category from narrow to wide.
// NOLINTNEXTLINE(readability-enum-initial-value)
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

  // LibTorch's `ScalarType::Float` and so on.
  // NOLINTBEGIN(readability-identifier-naming)
  Bool = kBool,
  Byte = kUInt8,
  Char = kInt8,
  Short = kInt16,
  Int = kInt32,
  Long = kInt64,
  Half = kFloat16,
  BFloat16 = kBFloat16,
  Float = kFloat32,
  Double = kFloat64,
  // NOLINTEND(readability-identifier-naming)
};
using DType::kBool, DType::kUInt8, DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64,
    DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64;

using ScalarType = DType;
using Dtype = DType;
inline constexpr DType kByte = kUInt8, kChar = kInt8, kShort = kInt16, kInt = kInt32,
                       kLong = kInt64, kHalf = kFloat16, kFloat = kFloat32, kDouble = kFloat64;
inline constexpr DType kU8 = kUInt8, kI8 = kInt8, kI16 = kInt16, kI32 = kInt32, kI64 = kInt64,
                       kF16 = kFloat16, kF32 = kFloat32, kF64 = kFloat64;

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
concept HalfFloat = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;
/// A C++ type that has a dtype.
template <class T>
concept Element = HalfFloat<T> || (std::is_arithmetic_v<T> && sizeof(T) <= 8 &&
                                   (std::is_signed_v<T> || sizeof(T) == 1));

template <Element T>
constexpr DType dtype_of() {
  if (HalfFloat<T>) return std::is_same_v<T, Half> ? kFloat16 : kBFloat16;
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

/// Calls `f` with a value of the C++ type that stores `dtype`.
template <class F>
decltype(auto) with_element_type_of(DType dtype, F&& f) {
  if (dtype == kFloat16) return f(Half{});
  if (dtype == kBFloat16) return f(BFloat16{});
  return with_type_of(dtype, f);
}

std::ostream& operator<<(std::ostream& out, DType dtype);

}  // namespace weft
