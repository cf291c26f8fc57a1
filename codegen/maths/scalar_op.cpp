#include <mlir/Dialect/Arith/IR/Arith.h>

#include "weft/codegen/maths/bits.h"
#include "weft/codegen/maths/functions.h"
#include "weft/codegen/maths/library.h"

namespace weft::codegen {
namespace {

using Expansion = Number (*)(Number x, const Backend& backend);

/// The functions that networks are made of, and their close relatives. Null for any other.
Expansion common_function(ScalarOp op, DType dtype) {
  switch (op) {
    case ScalarOp::kExp:
      return maths::exp;
    case ScalarOp::kLog:
      return maths::log;
    case ScalarOp::kTanh:
      return [](Number x, const Backend&) { return maths::tanh(x); };
    case ScalarOp::kExp2:
      return maths::exp2;
    case ScalarOp::kExpm1:
      return [](Number x, const Backend&) { return maths::expm1(x); };
    case ScalarOp::kLog2:
      return maths::log2;
    case ScalarOp::kLog10:
      return maths::log10;
    case ScalarOp::kLog1p:
      return maths::log1p;
    case ScalarOp::kAtanh:
      return maths::atanh;
    case ScalarOp::kErf:
      return dtype == kFloat32 ? maths::erf : nullptr;
    case ScalarOp::kSin:
      return maths::sin;
    case ScalarOp::kCos:
      return maths::cos;
    default:
      return nullptr;
  }
}

/// The vector library takes each lane outside the domain by itself, at thirty times the cost.
Number call_in_domain(ScalarOp op, Number x, Number is_inside, double stand_in,
                      const Backend& backend) {
  const Number result = maths::call_library(op, select(is_inside, x, x.like(stand_in)), backend);
  return select(is_inside, result, x.like(maths::kNan));
}

/// The functions that the vector library lacks, or in which it is clearly slower. Null for others.
Number expand_for_cpu(ScalarOp op, Number x, Number y, const Backend& backend) {
  switch (op) {
    case ScalarOp::kAsin:
    case ScalarOp::kAcos:
      return call_in_domain(op, x, maths::magnitude(x) <= 1, 0, backend);
    case ScalarOp::kAcosh:
      return call_in_domain(op, x, x >= 1, 2, backend);
    case ScalarOp::kLgamma:
      return maths::lgamma(x, backend);
    case ScalarOp::kPow:
      return maths::pow(x, y, backend);
    case ScalarOp::kFmod:
      return maths::fmod(x, y, backend);
    case ScalarOp::kNextAfter:
      return maths::nextafter(x, y);
    default:
      return {};
  }
}

}  // namespace

Number emit_scalar_op(ScalarOp op, llvm::ArrayRef<Number> operands, const Backend& backend) {
  const int64_t lanes = std::max(operands.front().lanes(), operands.back().lanes());
  const auto all = llvm::map_to_vector<3>(operands, [&](Number x) { return x.broadcast(lanes); });
  const Number x = all.front();
  // No CPU divides vectors of integers.
  if (op == ScalarOp::kQuotient && lanes > 0) return maths::quotient(x, all.back(), backend);
  if (const Number result = ir::apply(op, operands)) return result;

  if (const Expansion expand = common_function(op, x.dtype())) return expand(x, backend);
  const Number expanded =
      backend.vector_bytes() > 0 ? expand_for_cpu(op, x, all.back(), backend) : Number();
  return expanded ? expanded : maths::call_library(op, all, backend);
}

bool is_long_chain(ScalarOp op, DType dtype) { return common_function(op, dtype) != nullptr; }

Number emit_cast(Number x, DType dtype, const Backend& backend) {
  if (dtype == kBFloat16 && x.dtype() != dtype && backend.converts_bfloat16()) {
    mlir::ImplicitLocOpBuilder& builder = x.builder();
    const mlir::Value rounded =
        mlir::arith::TruncFOp::create(builder, builder.getBF16Type(), x.cast(kFloat32).value());
    return Number(builder, rounded, dtype).bitcast(dtype);
  }
  if (backend.converts_float16() || x.dtype() == dtype) return x.cast(dtype);
  // LLVM would call a helper for each lane, and one that artifacts do not have.
  if (x.dtype() == kFloat16) return maths::float16_to_float32(x).cast(dtype);
  return dtype == kFloat16 ? maths::float32_to_float16(x.cast(kFloat32)) : x.cast(dtype);
}

}  // namespace weft::codegen
