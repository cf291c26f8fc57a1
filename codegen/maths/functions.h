#pragma once

#include "weft/codegen/backend.h"

/// The functions that are expanded inline. Each takes float32 or float64, unless it says otherwise,
/// and operands with equal lanes.
namespace weft::codegen::maths {

// exponential.cpp
Number exp(Number x, const Backend& backend);
/// The same bits in fewer steps, for an `x` that is NaN or at most zero.
Number exp_of_nonpositive(Number x, const Backend& backend);
Number exp2(Number x, const Backend& backend);
Number expm1(Number x);
Number tanh(Number x);

/// x = 2^exponent * mantissa, with the mantissa between the square roots of 1/2 and 2. Where the
/// logarithm is not finite, `exponent + mantissa` is that logarithm.
struct Factors {
  Number exponent;
  Number mantissa;
};

/// The most that ((mantissa - 1) / (mantissa + 1))^2 can be.
inline constexpr double kLargestSquaredRatio = 0.02944;

// logarithm.cpp
Factors factors_of(Number x, const Backend& backend);
Number log(Number x, const Backend& backend);
Number log2(Number x, const Backend& backend);
Number log10(Number x, const Backend& backend);
Number log1p(Number x, const Backend& backend);
Number atanh(Number x, const Backend& backend);

// power.cpp
Number pow(Number x, Number y, const Backend& backend);

// special.cpp
Number sin(Number x, const Backend& backend);
Number cos(Number x, const Backend& backend);
/// For float32.
Number erf(Number x, const Backend& backend);
Number lgamma(Number x, const Backend& backend);

// exact.cpp
Number fmod(Number x, Number y, const Backend& backend);
Number nextafter(Number x, Number y);
/// For vectors of integers.
Number quotient(Number a, Number b, const Backend& backend);
Number float16_to_float32(Number x);
Number float32_to_float16(Number x);

}  // namespace weft::codegen::maths
