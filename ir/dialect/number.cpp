#include "weft/ir/dialect/number.h"

#include <cmath>

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace weft::ir {
namespace {

namespace arith = mlir::arith;

template <class FloatOp, class IntegerOp>
Number by_category(Number a, Number b) {
  return is_floating(a.dtype()) ? a.with<FloatOp>(b) : a.with<IntegerOp>(b);
}

Number compare(Number a, Number b, arith::CmpFPredicate floats,
               arith::CmpIPredicate signed_integers, arith::CmpIPredicate unsigned_integers) {
  mlir::ImplicitLocOpBuilder& builder = a.builder();
  if (is_floating(a.dtype())) {
    return {builder, builder.createOrFold<arith::CmpFOp>(floats, a.value(), b.value()), kBool};
  }
  const auto predicate = is_signed_integer(a.dtype()) ? signed_integers : unsigned_integers;
  return {builder, builder.createOrFold<arith::CmpIOp>(predicate, a.value(), b.value()), kBool};
}

/// NaN wins. In this form x86 needs one comparison and one masked `max`.
Number extreme(ScalarOp beats, Number a, Number b) {
  const bool is_maximum = beats == ScalarOp::kGt;
  if (is_signed_integer(a.dtype()))
    return is_maximum ? a.with<arith::MaxSIOp>(b) : a.with<arith::MinSIOp>(b);
  const Number winner = select(apply(beats, {a, b}), a, b);
  return is_floating(a.dtype()) ? select(a == a, winner, a)
                                : winner;  // NOLINT(misc-redundant-expression)
}

/// Truncates, and never traps: the lowest number over -1 wraps, and the frontend reports a zero.
Number quotient(Number a, Number b) {
  const Number divisor = select(b == 0, b.like(1), b);
  if (!is_signed_integer(a.dtype())) return a.with<arith::DivUIOp>(divisor);
  const Number negates = b == -1;
  return select(negates, -a, a.with<arith::DivSIOp>(select(negates, b.like(1), divisor)));
}

/// A negative distance, or one past the width, shifts every bit out, as in PyTorch.
Number shift(ScalarOp op, Number a, Number distance) {
  const int last = (8 * size_of(a.dtype())) - 1;
  const Number fits = (distance & ~last) == 0;
  const Number safe = select(fits, distance, distance.like(last));
  if (op == ScalarOp::kShiftRight && is_signed_integer(a.dtype()))
    return a.with<arith::ShRSIOp>(safe);
  return select(
      fits, op == ScalarOp::kShiftLeft ? a.with<arith::ShLIOp>(safe) : a.with<arith::ShRUIOp>(safe),
      a.like(0));
}

/// SplitMix64 (Steele, Lea and Flood, 2014) at position `counter` of the stream `key`.
Number random_bits(Number key, Number counter) {
  const auto mix = [](Number x, int shift) { return x ^ x.with<arith::ShRUIOp>(x.like(shift)); };
  const Number state = key + counter * 0x9e3779b97f4a7c15;
  return mix(mix(mix(state, 30) * 0xbf58476d1ce4e5b9, 27) * 0x94d049bb133111eb, 31);
}

/// Rounds to nearest even in integer ops, because LLVM would call a helper that libgcc may lack.
Number to_bfloat16(Number x) {
  const Number bits = x.bitcast(kInt32);
  const Number rounded = (bits + ((bits >> 16) & 1) + 0x7fff) >> 16;
  return select(x == x, rounded, bits.like(0x7fc0))
      .cast(kInt16)
      .bitcast(kBFloat16);  // NOLINT(misc-redundant-expression)
}

}  // namespace

mlir::Type register_type(mlir::MLIRContext* context, DType dtype) {
  mlir::Builder builder(context);
  switch (dtype) {
    case kBool:
      return builder.getI1Type();
    case kFloat32:
      return builder.getF32Type();
    case kFloat64:
      return builder.getF64Type();
    default:  // The 16-bit floats travel as their bits.
      return builder.getIntegerType(8 * size_of(dtype));
  }
}

Number Number::constant(mlir::ImplicitLocOpBuilder& builder, mlir::Attribute value, DType dtype) {
  if (compute_dtype(dtype) != dtype) return constant(builder, value, kFloat32).cast(dtype);
  const mlir::Type type = register_type(builder.getContext(), dtype);
  mlir::TypedAttr typed;
  if (auto real = llvm::dyn_cast<mlir::FloatAttr>(value)) {
    typed = builder.getFloatAttr(type, real.getValueAsDouble());
  } else {
    const llvm::APInt bits = llvm::cast<mlir::IntegerAttr>(value).getValue();
    typed = builder.getIntegerAttr(type, bits.sextOrTrunc(type.getIntOrFloatBitWidth()));
  }
  return {builder, arith::ConstantOp::create(builder, typed), dtype};
}

Number Number::splat(mlir::Attribute value) const {
  return constant(*builder_, value, dtype_).broadcast(lanes());
}

int64_t Number::lanes() const {
  const auto vector = llvm::dyn_cast<mlir::VectorType>(value_.getType());
  return vector ? vector.getNumElements() : 0;
}

mlir::Type Number::type_for(DType dtype) const {
  const mlir::Type element = register_type(builder_->getContext(), dtype);
  return lanes() > 0 ? mlir::VectorType::get(lanes(), element) : element;
}

Number Number::broadcast(int64_t lanes) const {
  if (lanes == 0 || this->lanes() > 0) return *this;
  const auto type = mlir::VectorType::get(lanes, value_.getType());
  return {*builder_, builder_->createOrFold<mlir::vector::BroadcastOp>(type, value_), dtype_};
}

Number Number::bitcast(DType dtype) const {
  return {*builder_, builder_->createOrFold<arith::BitcastOp>(type_for(dtype), value_), dtype};
}

Number Number::cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  const auto convert = [&]<class Op>(const Number& from, DType to) -> Number {
    return {*builder_, builder_->createOrFold<Op>(type_for(to), from.value_), to};
  };
  const auto half_type = [&]() -> mlir::Type {
    const mlir::Type half = builder_->getF16Type();
    return lanes() > 0 ? mlir::VectorType::get(lanes(), half) : half;
  };

  if (dtype_ == kBFloat16)
    return (bitcast(kInt16).cast(kInt32) * 0x10000).bitcast(kFloat32).cast(dtype);
  if (dtype_ == kFloat16) {
    const Number half(*builder_, builder_->createOrFold<arith::BitcastOp>(half_type(), value_),
                      kFloat16);
    return convert.operator()<arith::ExtFOp>(half, kFloat32).cast(dtype);
  }
  if (dtype == kBFloat16) return to_bfloat16(cast(kFloat32));
  if (dtype == kFloat16) {
    const mlir::Value half =
        builder_->createOrFold<arith::TruncFOp>(half_type(), cast(kFloat32).value_);
    return Number(*builder_, half, kFloat16).bitcast(kFloat16);
  }
  if (dtype == kBool) return *this != 0;

  const bool widens = size_of(dtype) > size_of(dtype_) || dtype_ == kBool;
  if (is_floating(dtype_) && is_floating(dtype)) {
    return widens ? convert.operator()<arith::ExtFOp>(*this, dtype)
                  : convert.operator()<arith::TruncFOp>(*this, dtype);
  }
  if (is_floating(dtype)) {
    return is_signed_integer(dtype_) ? convert.operator()<arith::SIToFPOp>(*this, dtype)
                                     : convert.operator()<arith::UIToFPOp>(*this, dtype);
  }
  if (is_floating(dtype_)) {
    const int magnitude_bits = (8 * size_of(dtype)) - (dtype == kUInt8 ? 0 : 1);
    const double limit = std::ldexp(1.0, magnitude_bits);
    const double lowest = dtype == kUInt8 ? 0 : -limit;
    // Saturates, and takes NaN to zero.
    const Number raised = select(*this < lowest, like(lowest), *this);
    const Number in_range = select(raised < limit, raised, like(0));
    const Number whole =
        convert.operator()<arith::FPToSIOp>(in_range, dtype == kInt64 ? kInt64 : kInt32);
    const uint64_t highest = (uint64_t{1} << magnitude_bits) - 1;
    return select(*this >= limit, whole.like(highest), whole).cast(dtype);
  }
  if (widens) {
    return is_signed_integer(dtype_) ? convert.operator()<arith::ExtSIOp>(*this, dtype)
                                     : convert.operator()<arith::ExtUIOp>(*this, dtype);
  }
  return size_of(dtype) == size_of(dtype_) ? Number(*builder_, value_, dtype)
                                           : convert.operator()<arith::TruncIOp>(*this, dtype);
}

Number apply(ScalarOp op, llvm::ArrayRef<Number> operands) {
  using F = arith::CmpFPredicate;
  using I = arith::CmpIPredicate;
  int64_t lanes = 0;
  for (const Number& operand : operands) lanes = std::max(lanes, operand.lanes());
  const auto all =
      llvm::map_to_vector<3>(operands, [&](const Number& x) { return x.broadcast(lanes); });
  const Number a = all.front();
  const Number b = all.back();
  const bool floats = is_floating(a.dtype());

  switch (op) {
    case ScalarOp::kNeg:
      return floats ? a.with<arith::NegFOp>() : a.like(0) - a;
    case ScalarOp::kAbs:
      return floats ? a.with<mlir::math::AbsFOp>() : select(a < 0, -a, a);
    case ScalarOp::kFloor:
      return a.with<mlir::math::FloorOp>();
    case ScalarOp::kCeil:
      return a.with<mlir::math::CeilOp>();
    case ScalarOp::kTrunc:
      return a.with<mlir::math::TruncOp>();
    case ScalarOp::kRound:
      return a.with<mlir::math::RoundEvenOp>();
    case ScalarOp::kSqrt:
      return a.with<mlir::math::SqrtOp>();
    case ScalarOp::kAdd:
      return a.dtype() == kBool ? a | b : by_category<arith::AddFOp, arith::AddIOp>(a, b);
    case ScalarOp::kSub:
      return by_category<arith::SubFOp, arith::SubIOp>(a, b);
    case ScalarOp::kMul:
      return by_category<arith::MulFOp, arith::MulIOp>(a, b);
    case ScalarOp::kDiv:
      return a.with<arith::DivFOp>(b);
    case ScalarOp::kQuotient:
      return quotient(a, b);
    case ScalarOp::kMaximum:
      return extreme(ScalarOp::kGt, a, b);
    case ScalarOp::kMinimum:
      return extreme(ScalarOp::kLt, a, b);
    case ScalarOp::kAnd:
      return a.with<arith::AndIOp>(b);
    case ScalarOp::kOr:
      return a.with<arith::OrIOp>(b);
    case ScalarOp::kXor:
      return a.with<arith::XOrIOp>(b);
    case ScalarOp::kShiftLeft:
    case ScalarOp::kShiftRight:
      return shift(op, a, b);
    case ScalarOp::kCopySign:
      return a.with<mlir::math::CopySignOp>(b);
    case ScalarOp::kRandomBits:
      return random_bits(a, b);
    case ScalarOp::kEq:
      return compare(a, b, F::OEQ, I::eq, I::eq);
    case ScalarOp::kNe:
      return compare(a, b, F::UNE, I::ne, I::ne);
    case ScalarOp::kLt:
      return compare(a, b, F::OLT, I::slt, I::ult);
    case ScalarOp::kLe:
      return compare(a, b, F::OLE, I::sle, I::ule);
    case ScalarOp::kGt:
      return compare(a, b, F::OGT, I::sgt, I::ugt);
    case ScalarOp::kGe:
      return compare(a, b, F::OGE, I::sge, I::uge);
    case ScalarOp::kWhere:
      return {a.builder(), a.with<arith::SelectOp>(all[1], b).value(), b.dtype()};
    default:
      return {};
  }
}

Number fma(Number a, Number b, Number c) {
  const int64_t lanes = std::max({a.lanes(), b.lanes(), c.lanes()});
  return a.broadcast(lanes).with<mlir::math::FmaOp>(b.broadcast(lanes), c.broadcast(lanes));
}

}  // namespace weft::ir
