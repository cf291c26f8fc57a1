#pragma once

#include <string>
#include <vector>

#include <weft/weft.h>

/// Compares the maths functions with the C library's at a higher precision.
namespace weft::test {

/// The number whose last place is the unit of a function's error.
enum class Unit : uint8_t {
  kResult,
  /// For GELU, which adds one to an erf near minus one, as PyTorch's does.
  kResultOrArgument,
  /// For a formula that divides by an exponential, and so gives zero where that overflows.
  kResultAboveUnderflow,
};

struct MathsFunction {
  std::string name;
  /// A function of one operand ignores the second.
  Tensor (*compiled)(const Tensor&, const Tensor&);
  double (*exact_for_float32)(double, double);
  long double (*exact_for_float64)(long double, long double);
  int arity = 1;
  double promised_ulp = 4;
  Unit unit = Unit::kResult;
};

const std::vector<MathsFunction>& maths_functions();

struct Operands {
  Tensor x;
  Tensor y;
};

/// Every pair of special values, and `count` pairs more: a third spread evenly over all bit
/// patterns, a third of everyday sizes, and a third close to zeros, poles and overflows.
Operands sweep_operands(DType dtype, int64_t count, uint64_t seed);

struct WorstError {
  /// Infinite for a wrong sign, even a zero's, and for a wrong NaN or infinity.
  double ulp = 0;
  double x = 0;
  double y = 0;
};

WorstError worst_error(const MathsFunction& function, const Operands& operands);

}  // namespace weft::test
