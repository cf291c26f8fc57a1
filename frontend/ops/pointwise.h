#pragma once

#include <optional>

#include "weft/frontend/tensor.h"

namespace weft {

Tensor pow(const Tensor& base, Scalar exponent);
Tensor pow(const Tensor& base, const Tensor& exponent);
Tensor pow(Scalar base, const Tensor& exponent);
Tensor sign(const Tensor& x);
Tensor ceil(const Tensor& x);
Tensor trunc(const Tensor& x);
/// Halves go to the even neighbour.
Tensor round(const Tensor& x, int64_t decimals = 0);
Tensor square(const Tensor& x);
Tensor reciprocal(const Tensor& x);
Tensor rsqrt(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor relu(const Tensor& x);
Tensor gelu(const Tensor& x);
/// Zero, `values` or one, as `x` is negative, zero or positive.
Tensor heaviside(const Tensor& x, const Tensor& values);

// Functions of floats.
Tensor frac(const Tensor& x);
Tensor deg2rad(const Tensor& x);
Tensor rad2deg(const Tensor& x);
Tensor sinc(const Tensor& x);
/// With `eps`, first keeps `x` that far from 0 and 1.
Tensor logit(const Tensor& x, std::optional<double> eps = {});
Tensor logaddexp(const Tensor& a, const Tensor& b);
Tensor logaddexp2(const Tensor& a, const Tensor& b);
/// `a * log(b)`, and zero where `a` is.
Tensor xlogy(const Tensor& a, const TensorOrScalar& b);
Tensor xlogy(Scalar a, const Tensor& b);
Tensor copysign(const Tensor& a, const TensorOrScalar& b);
Tensor ldexp(const Tensor& a, const Tensor& b);
/// By default NaN becomes zero, and an infinity the nearest finite number.
Tensor nan_to_num(const Tensor& x, std::optional<double> nan = {},
                  std::optional<double> posinf = {}, std::optional<double> neginf = {});

// Choosing and comparing.
Tensor clamp(const Tensor& x, const Limit& min, const Limit& max = {});
Tensor clamp_min(const Tensor& x, const TensorOrScalar& min);
Tensor clamp_max(const Tensor& x, const TensorOrScalar& max);
/// Unlike `maximum` and `minimum`, these prefer a number to NaN.
Tensor fmax(const Tensor& a, const Tensor& b);
Tensor fmin(const Tensor& a, const Tensor& b);
/// `value` is a number or a 0-d tensor.
Tensor masked_fill(const Tensor& x, const Tensor& mask, const TensorOrScalar& value);
Tensor isnan(const Tensor& x);
Tensor isinf(const Tensor& x);
Tensor isposinf(const Tensor& x);
Tensor isneginf(const Tensor& x);
Tensor isfinite(const Tensor& x);
Tensor signbit(const Tensor& x);
Tensor isclose(const Tensor& a, const Tensor& b, double rtol = 1e-5, double atol = 1e-8,
               bool equal_nan = false);
bool equal(const Tensor& a, const Tensor& b);
bool allclose(const Tensor& a, const Tensor& b, double rtol = 1e-5, double atol = 1e-8,
              bool equal_nan = false);

}  // namespace weft
