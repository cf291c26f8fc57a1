#pragma once

#include <optional>
#include <span>
#include <variant>

#include "weft/frontend/scalar.h"
#include "weft/ir/graph/scalar_op.h"
#include "weft/ir/graph/sym_int.h"

/// Elementwise arithmetic on numbers that may depend on named dimensions.
namespace weft::onnx {

/// Every integer and bool, over one; and a float that depends on a dimension, as `height * 0.5`.
struct Fraction {
  SymInt numerator;
  int64_t denominator = 1;
};
using Number = std::variant<Fraction, double>;

Number as_number(Scalar value, DType dtype);
std::optional<Scalar> as_constant(const Number& number);

/// What a kernel would compute, as `dtype`. Empty if that has no exact form here.
std::optional<Number> apply(ScalarOp op, DType dtype, std::span<const Number> operands);

/// One where `a < b`, and otherwise zero.
SymInt is_less(const SymInt& a, const SymInt& b);

/// A measure of how intricate a size is; zero for a plain number.
int64_t count_atoms(const SymInt& size);

}  // namespace weft::onnx
