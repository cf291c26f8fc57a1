#pragma once

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/primitives.h"

/// For ops whose operands may each be a tensor or a number.
namespace weft::detail {

inline Signature signature_of_operand(const TensorOrScalar& operand) {
  if (const Tensor* x = std::get_if<Tensor>(&operand)) return {&x->sym_sizes(), x->dtype()};
  return signature_of(std::get<Scalar>(operand));
}

/// The dtype of arithmetic between the two, which must broadcast.
inline DType common_dtype(std::string_view op, const TensorOrScalar& a, const TensorOrScalar& b) {
  const Signature left = signature_of_operand(a);
  const Signature right = signature_of_operand(b);
  if (left.shape != nullptr && right.shape != nullptr) broadcast(op, *left.shape, *right.shape);
  return check(ScalarOp::kMul, {left, right}).dtype;
}

inline Tensor convert(const TensorOrScalar& operand, DType dtype) {
  if (const Tensor* x = std::get_if<Tensor>(&operand)) return x->to(dtype);
  return Tensor(scalar(std::get<Scalar>(operand), dtype));
}

template <ScalarOp Op>
Tensor binary(const Tensor& a, const TensorOrScalar& b) {
  return std::visit([&](const auto& other) -> Tensor { return express<Op>(a, other); }, b);
}

/// Checks a number that multiplies a result of `dtype`, such as `alpha`.
inline void check_factor(std::string_view op, Scalar factor, DType dtype) {
  WEFT_CHECK(factor.category() == kBool ? dtype == kBool
                                        : is_floating(dtype) || !is_floating(factor.category()),
             op, ": a factor of ", factor.category(), " cannot scale ", dtype);
}

}  // namespace weft::detail
