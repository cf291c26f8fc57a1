#pragma once

#include <initializer_list>
#include <memory>
#include <span>

#include "weft/frontend/scalar.h"
#include "weft/frontend/value.h"
#include "weft/ir/graph/scalar_op.h"

/// The untemplated half of the expression templates: PyTorch's rules for broadcasting and
/// promotion.
namespace weft::detail {

/// What checking an op needs to know about an operand.
struct Signature {
  const Shape* shape;  ///< Null for a `Scalar`.
  DType dtype;
  /// Holds `shape` if no operand does.
  std::shared_ptr<const Shape> broadcast{};
  std::optional<DeviceType> device{};
};

inline Signature signature_of(const Value& value) {
  return {&value.shape(), value.dtype(), nullptr, value.node->device};
}
inline Signature signature_of(const Scalar& scalar) { return {nullptr, scalar.default_dtype()}; }

/// The signature of the result. Throws if the op does not take these operands.
Signature check(ScalarOp op, std::initializer_list<Signature> operands);

/// The dtype that the operands promote to.
DType common_dtype(std::span<const Signature> operands);

/// One step of an expression in postfix order: an operand, or an op and the grad mode it was
/// written in.
struct Token {
  const Value* value = nullptr;
  const Scalar* scalar = nullptr;
  ScalarOp op = ScalarOp::kCast;
  bool grad_enabled = false;
};

Value build(std::span<const Token> tokens, const Signature& result);

}  // namespace weft::detail
