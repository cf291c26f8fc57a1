#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include "weft/codegen/cpu/target.h"
#include "weft/codegen/vector_memory.h"

namespace weft::codegen::cpu {
namespace {

constexpr int64_t kLanes = 16;

Number widen(Number x) {
  if (x.lanes() == 0 || x.lanes() == kLanes) return x.broadcast(kLanes);
  return pick_lanes(x, x, llvm::to_vector(llvm::seq(kLanes)));
}

/// Calls an instruction on whole registers, so that scalars and half vectors get the same bits.
Number call(const char* intrinsic, int64_t lanes, llvm::ArrayRef<Number> operands) {
  mlir::ImplicitLocOpBuilder& builder = operands[0].builder();
  const auto values = llvm::map_to_vector(operands, [](const Number& x) { return x.value(); });
  auto op = mlir::LLVM::CallIntrinsicOp::create(builder, values[0].getType(),
                                                builder.getStringAttr(intrinsic), values);
  const Number whole(builder, op.getResult(0), kFloat32);
  if (lanes == 0) return first_lane(whole);
  return lanes == kLanes ? whole : pick_lanes(whole, whole, llvm::to_vector(llvm::seq(lanes)));
}

class Avx512Backend : public Backend {
 public:
  bool has_register_tables() const override { return true; }

  Number look_up(const Table& table, Number index) const override {
    mlir::ImplicitLocOpBuilder& builder = index.builder();
    const auto half = [&](size_t first) {
      const auto entries = builder.getF32VectorAttr(llvm::ArrayRef(table).slice(first, kLanes));
      return Number(builder, mlir::arith::ConstantOp::create(builder, entries), kFloat32);
    };
    return call("llvm.x86.avx512.vpermi2var.ps.512", index.lanes(),
                {half(0), widen(index), half(kLanes)});
  }

  Number scale(Number x, Number exponent) const override {
    mlir::ImplicitLocOpBuilder& builder = x.builder();
    const Number every_lane = Number::constant(builder, builder.getI64IntegerAttr(-1), kInt16);
    const Number current_rounding = Number::constant(builder, builder.getI64IntegerAttr(4), kInt32);
    const Number wide = widen(x);
    return call("llvm.x86.avx512.mask.scalef.ps.512", x.lanes(),
                {wide, widen(exponent), wide, every_lane, current_rounding});
  }
};

}  // namespace

const Backend& backend_for(const Target& target) {
  static const Backend& plain = *new Backend;
  static const Backend& avx512 = *new Avx512Backend;
  return target.level >= 4 ? avx512 : plain;
}

}  // namespace weft::codegen::cpu
