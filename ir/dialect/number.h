#pragma once

#include <concepts>

#include <mlir/IR/Builders.h>

#include "weft/ir/graph/scalar_op.h"
#include "weft/runtime/dtype.h"

namespace weft::ir {

/// The type of a `dtype` in a register. In memory, a bool is a byte.
mlir::Type register_type(mlir::MLIRContext* context, DType dtype);

/// A scalar or a vector in `arith` ops, with operators that emit more of them. This is the one
/// definition of what each elementwise op means: constant folding and both back ends use it.
class Number {
 public:
  Number() = default;
  Number(mlir::ImplicitLocOpBuilder& builder, mlir::Value value, DType dtype)
      : builder_(&builder), value_(value), dtype_(dtype) {}

  /// `value` is an `mlir::FloatAttr` or an `mlir::IntegerAttr` of any width.
  static Number constant(mlir::ImplicitLocOpBuilder& builder, mlir::Attribute value, DType dtype);

  /// A constant with this number's dtype and lanes.
  template <class T>
  Number like(T value) const {
    if (is_floating(dtype_)) return splat(builder_->getF64FloatAttr(static_cast<double>(value)));
    return splat(builder_->getI64IntegerAttr(static_cast<int64_t>(value)));
  }

  mlir::ImplicitLocOpBuilder& builder() const { return *builder_; }
  mlir::Value value() const { return value_; }
  DType dtype() const { return dtype_; }
  explicit operator bool() const { return value_ != nullptr; }

  /// Zero for a scalar.
  int64_t lanes() const;
  /// A scalar repeated in each lane; a vector stays as it is.
  Number broadcast(int64_t lanes) const;
  Number cast(DType dtype) const;
  Number bitcast(DType dtype) const;

  /// Emits `Op` on operands of this number's type, with a result of the same type.
  template <class Op, class... Rest>
  Number with(const Rest&... rest) const {
    return {*builder_, builder_->createOrFold<Op>(value_, rest.value()...), dtype_};
  }

 private:
  Number splat(mlir::Attribute value) const;
  mlir::Type type_for(DType dtype) const;

  mlir::ImplicitLocOpBuilder* builder_ = nullptr;
  mlir::Value value_;
  DType dtype_ = kBool;
};

/// Emits `op`, broadcasting scalars to the lanes of any vector. The result is null for `kCast` and
/// for the transcendental functions, which are the code generator's.
Number apply(ScalarOp op, llvm::ArrayRef<Number> operands);

/// `a * b + c` with one rounding.
Number fma(Number a, Number b, Number c);

inline Number select(Number condition, Number if_true, Number if_false) {
  return apply(ScalarOp::kWhere, {condition, if_true, if_false});
}

inline Number operator-(Number a) { return apply(ScalarOp::kNeg, {a}); }
inline Number operator~(Number a) { return apply(ScalarOp::kXor, {a, a.like(-1)}); }

#define WEFT_OPERATOR(symbol, op)                                                           \
  inline Number operator symbol(Number a, Number b) { return apply(ScalarOp::op, {a, b}); } \
  template <class T>                                                                        \
    requires std::is_arithmetic_v<T>                                                        \
  Number operator symbol(Number a, T b) {                                                   \
    return a symbol a.like(b);                                                              \
  }
WEFT_OPERATOR(+, kAdd)
WEFT_OPERATOR(-, kSub)
WEFT_OPERATOR(*, kMul)
WEFT_OPERATOR(/, kDiv)
WEFT_OPERATOR(&, kAnd)
WEFT_OPERATOR(|, kOr)
WEFT_OPERATOR(^, kXor)
WEFT_OPERATOR(>>, kShiftRight)
WEFT_OPERATOR(==, kEq)
WEFT_OPERATOR(!=, kNe)
WEFT_OPERATOR(<, kLt)
WEFT_OPERATOR(<=, kLe)
WEFT_OPERATOR(>, kGt)
WEFT_OPERATOR(>=, kGe)
#undef WEFT_OPERATOR

}  // namespace weft::ir
