#pragma once

#include <cstdint>
#include <iosfwd>
#include <type_traits>

#include "weft/runtime/dtype.h"

namespace weft {

/// The dtype of floats where nothing else decides; at first `kFloat32`.
DType get_default_dtype();
void set_default_dtype(DType dtype);
/// LibTorch has two types for dtypes, and converts between them.
constexpr DType scalarTypeToTypeMeta(DType dtype) { return dtype; }  // NOLINT(*-identifier-naming)
constexpr DType typeMetaToScalarType(DType dtype) { return dtype; }  // NOLINT(*-identifier-naming)

/// A C++ number as an operand. Like a Python number in PyTorch, it has a category but no width.
/// It reaches kernels as an argument, so changing it compiles nothing.
class Scalar {
 public:
  Scalar() : Scalar(0) {}
  template <class T>
    requires std::is_arithmetic_v<T> || HalfFloat<T>
  Scalar(T value)  // NOLINT(google-explicit-constructor)
      : real_(static_cast<double>(value)) {
    if constexpr (std::is_integral_v<T>) {
      integer_ = static_cast<int64_t>(value);  // NOLINT(bugprone-signed-char-misuse)
      category_ = std::is_same_v<T, bool> ? kBool : kInt64;
    }
  }

  /// A number that is part of a formula, and is compiled into its kernels.
  friend Scalar literal(Scalar value);

  /// `kBool`, `kInt64`, or `kFloat32` for any float.
  DType category() const { return category_; }
  /// The dtype that the number takes when nothing else decides.
  DType default_dtype() const { return is_floating(category_) ? get_default_dtype() : category_; }
  bool is_literal() const { return is_literal_; }
  /// Which of `jit`'s live numbers this is, or -1.
  int32_t source() const { return source_; }
  Scalar with_source(int32_t source) const {
    Scalar live = *this;
    live.source_ = source;
    return live;
  }
  double real() const { return real_; }
  /// Truncates and saturates a float.
  int64_t integer() const;

  template <class T>
  T to() const {
    if constexpr (HalfFloat<T>) {
      return to<float>();
    } else if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, bool>) {
      return is_floating(category_) ? static_cast<T>(real_) : static_cast<T>(integer_);
    } else {
      return static_cast<T>(integer());
    }
  }

  // NOLINTBEGIN(readability-identifier-naming): LibTorch's names.
  bool toBool() const { return to<bool>(); }
  int toInt() const { return to<int>(); }
  int64_t toLong() const { return to<int64_t>(); }
  float toFloat() const { return to<float>(); }
  double toDouble() const { return to<double>(); }
  bool isBoolean() const { return category_ == kBool; }
  bool isFloatingPoint() const { return is_floating(category_); }
  bool isIntegral(bool include_bool) const {
    return isBoolean() ? include_bool : !isFloatingPoint();
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  double real_;
  int64_t integer_ = 0;
  DType category_ = kFloat32;
  bool is_literal_ = false;
  int32_t source_ = -1;
};

inline Scalar literal(Scalar value) {
  value.is_literal_ = true;
  return value;
}

inline int64_t Scalar::integer() const {
  if (!is_floating(category_)) return integer_;
  if (real_ >= 0x1p63) return INT64_MAX;
  if (real_ < -0x1p63) return INT64_MIN;
  return __builtin_isnan(real_) ? 0 : static_cast<int64_t>(real_);
}

std::ostream& operator<<(std::ostream& out, const Scalar& number);

}  // namespace weft
