#pragma once

#include <optional>
#include <string_view>

#include "weft/frontend/tensor.h"

namespace weft {

// The operators by name.
Tensor add(const Tensor& a, const TensorOrScalar& b, Scalar alpha = 1);
Tensor sub(const Tensor& a, const TensorOrScalar& b, Scalar alpha = 1);
/// `b - a * alpha`.
Tensor rsub(const Tensor& a, const TensorOrScalar& b, Scalar alpha = 1);
Tensor mul(const Tensor& a, const TensorOrScalar& b);
Tensor eq(const Tensor& a, const TensorOrScalar& b);
Tensor ne(const Tensor& a, const TensorOrScalar& b);
Tensor lt(const Tensor& a, const TensorOrScalar& b);
Tensor le(const Tensor& a, const TensorOrScalar& b);
Tensor gt(const Tensor& a, const TensorOrScalar& b);
Tensor ge(const Tensor& a, const TensorOrScalar& b);
Tensor bitwise_and(const Tensor& a, const TensorOrScalar& b);
Tensor bitwise_or(const Tensor& a, const TensorOrScalar& b);
Tensor bitwise_xor(const Tensor& a, const TensorOrScalar& b);
Tensor bitwise_left_shift(const TensorOrScalar& a, const TensorOrScalar& b);
Tensor bitwise_right_shift(const TensorOrScalar& a, const TensorOrScalar& b);
Tensor bitwise_not(const Tensor& x);
inline Tensor operator~(const Tensor& x) { return bitwise_not(x); }

// Any element but zero is true.
Tensor logical_and(const Tensor& a, const Tensor& b);
Tensor logical_or(const Tensor& a, const Tensor& b);
Tensor logical_xor(const Tensor& a, const Tensor& b);
Tensor logical_not(const Tensor& x);

// Division. Where the result is an integer, a divisor of zero is an error at evaluation.
/// `rounding_mode` is "trunc" or "floor". Without one, integers become floats.
Tensor div(const Tensor& a, const TensorOrScalar& b,
           std::optional<std::string_view> rounding_mode = {});
Tensor floor_divide(const Tensor& a, const TensorOrScalar& b);
/// Has the sign of `a`.
Tensor fmod(const Tensor& a, const TensorOrScalar& b);
/// Has the sign of `b`.
Tensor remainder(const Tensor& a, const TensorOrScalar& b);
Tensor remainder(Scalar a, const Tensor& b);
inline Tensor operator%(const Tensor& a, const TensorOrScalar& b) { return remainder(a, b); }
inline Tensor operator%(Scalar a, const Tensor& b) { return remainder(a, b); }

Tensor lerp(const Tensor& start, const Tensor& end, const TensorOrScalar& weight);
/// `x + value * a * b` and `x + value * a / b`.
Tensor addcmul(const Tensor& x, const Tensor& a, const Tensor& b, Scalar value = 1);
Tensor addcdiv(const Tensor& x, const Tensor& a, const Tensor& b, Scalar value = 1);

/// The dtype of `a + b`.
DType result_type(const TensorOrScalar& a, const TensorOrScalar& b);
DType promote_types(DType a, DType b);

}  // namespace weft
