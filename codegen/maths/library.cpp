#include "weft/codegen/maths/library.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/BuiltinOps.h>

#include "weft/codegen/vector_memory.h"
#include "weft/runtime/check.h"

namespace weft::codegen::maths {
namespace {

/// What libmvec has had for x86-64 since glibc 2.35.
constexpr std::array<std::string_view, 26> kVectorFunctions{
    "acos",  "acosh", "asin", "asinh", "atan",  "atan2", "atanh", "cbrt",  "cos",
    "cosh",  "erf",   "erfc", "exp",   "exp10", "exp2",  "expm1", "hypot", "log",
    "log10", "log1p", "log2", "pow",   "sin",   "sinh",  "tan",   "tanh"};

/// The operands and the result all have one type.
Number call(const std::string& name, llvm::ArrayRef<Number> operands) {
  mlir::ImplicitLocOpBuilder& builder = operands[0].builder();
  const auto values = llvm::map_to_vector(operands, [](const Number& x) { return x.value(); });
  auto module = builder.getInsertionBlock()->getParentOp()->getParentOfType<mlir::ModuleOp>();
  auto function = module.lookupSymbol<mlir::func::FuncOp>(name);
  if (!function) {
    auto at_top = mlir::ImplicitLocOpBuilder::atBlockBegin(builder.getLoc(), module.getBody());
    const auto type = builder.getFunctionType(mlir::ValueRange(values), values[0].getType());
    function = mlir::func::FuncOp::create(at_top, name, type);
    function.setPrivate();
  }
  return {builder, mlir::func::CallOp::create(builder, function, values).getResult(0),
          operands[0].dtype()};
}

/// A loop keeps the kernel small, and quick to compile.
Number by_lanes(llvm::ArrayRef<Number> operands, Function function) {
  const Number& x = operands[0];
  if (x.lanes() == 0) return function(operands);
  mlir::ImplicitLocOpBuilder& builder = x.builder();
  const auto index = [&](int64_t value) -> mlir::Value {
    return mlir::arith::ConstantIndexOp::create(builder, value);
  };
  auto loop = mlir::scf::ForOp::create(builder, index(0), index(x.lanes()), index(1), x.value());
  const mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(loop.getBody());
  const mlir::OpFoldResult lane = loop.getInductionVar();
  const auto arguments = llvm::map_to_vector(operands, [&](const Number& operand) {
    return Number(builder, mlir::vector::ExtractOp::create(builder, operand.value(), lane),
                  x.dtype());
  });
  const mlir::Value results = mlir::vector::InsertOp::create(builder, function(arguments).value(),
                                                             loop.getRegionIterArg(0), lane);
  mlir::scf::YieldOp::create(builder, results);
  return {builder, loop.getResult(0), x.dtype()};
}

}  // namespace

Number by_registers(llvm::ArrayRef<Number> operands, const Backend& backend, Function function) {
  const int64_t lanes = operands[0].lanes();
  const int64_t register_lanes = backend.vector_bytes() / size_of(operands[0].dtype());
  const auto part = [&](int64_t first, int64_t count) {
    return llvm::map_to_vector(operands, [&](Number x) { return lanes_from(x, first, count); });
  };
  if (lanes > register_lanes) {
    const int64_t half = (lanes + 1) / 2;
    const Number low = by_registers(part(0, half), backend, function);
    const Number high = by_registers(part(half, half), backend, function);
    return lanes_from(joined({low, high}), 0, lanes);
  }
  const Number whole = function(part(0, register_lanes));
  return lanes == 0 ? first_lane(whole) : lanes_from(whole, 0, lanes);
}

Number call_library(ScalarOp op, llvm::ArrayRef<Number> operands, const Backend& backend) {
  const std::string name =
      concat(backend.library_prefix(), info(op).name, operands[0].dtype() == kFloat32 ? "f" : "");
  if (backend.vector_abi() == 0 || !llvm::is_contained(kVectorFunctions, info(op).name))
    return by_lanes(operands, [&](llvm::ArrayRef<Number> lane) { return call(name, lane); });
  return by_registers(operands, backend, [&](llvm::ArrayRef<Number> whole) {
    // N stands for no mask, and each v for a vector operand.
    return call(concat(kVectorSymbolPrefix.data(), backend.vector_abi(), 'N', whole[0].lanes(),
                       std::string(whole.size(), 'v'), '_', name),
                whole);
  });
}

Number call_extended_library(ScalarOp op, Number x, const Backend& backend) {
  mlir::ImplicitLocOpBuilder& builder = x.builder();
  const mlir::Type type =
      backend.long_double_bits() == 80 ? builder.getF80Type() : builder.getF128Type();
  return by_lanes(x, [&](llvm::ArrayRef<Number> lane) -> Number {
    const mlir::Value wide = mlir::arith::ExtFOp::create(builder, type, lane[0].value());
    const Number result = call(concat(info(op).name, 'l'), Number(builder, wide, kFloat64));
    return {builder, mlir::arith::TruncFOp::create(builder, builder.getF64Type(), result.value()),
            kFloat64};
  });
}

Number careful_above(Number key, Number limit, llvm::function_ref<Number()> careful, Number usual,
                     const Backend& backend) {
  if (backend.vector_bytes() == 0) return careful();
  while (key.lanes() * size_of(key.dtype()) > backend.vector_bytes()) {
    const int64_t half = (key.lanes() + 1) / 2;
    key = apply(ScalarOp::kMaximum, {lanes_from(key, 0, half), lanes_from(key, half, half)});
  }
  return if_any(key > lanes_from(limit, 0, key.lanes()), careful, usual);
}

Number library_where(Number is_rare, ScalarOp op, llvm::ArrayRef<Number> operands, Number usual,
                     const Backend& backend) {
  return if_any(
      is_rare, [&] { return select(is_rare, call_library(op, operands, backend), usual); }, usual);
}

}  // namespace weft::codegen::maths
