#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/IR/Matchers.h>

#include "weft/ir/dialect/number.h"
#include "weft/passes/passes.h"

namespace weft::passes {

#define GEN_PASS_DEF_FOLDCONSTANTSPASS
#include "weft/generated/passes.h.inc"

namespace {

/// Emits the op's scalar code on constants and lets MLIR's folders run it, so that the result is
/// what a kernel would compute. Null if it does not fold.
mlir::Attribute evaluate(ir::ApplyOp op) {
  const DType dtype = op.getType().dtype();
  mlir::Block scratch;
  mlir::ImplicitLocOpBuilder builder(op.getLoc(), op.getContext());
  builder.setInsertionPointToEnd(&scratch);

  llvm::SmallVector<ir::Number> operands;
  for (const mlir::Value input : op.getInputs()) {
    const mlir::Attribute value = input.getDefiningOp<ir::ConstantOp>().getValue();
    operands.push_back(ir::Number::constant(builder, value, ir::dtype_of(input)));
  }
  const ir::Number result = op.scalar_op() == ScalarOp::kCast ? operands[0].cast(dtype)
                                                              : ir::apply(op.scalar_op(), operands);

  if (!result) return nullptr;
  mlir::Attribute folded;
  mlir::matchPattern(result.cast(is_floating(dtype) ? kFloat64 : kInt64).value(),
                     mlir::m_Constant(&folded));
  return folded;
}

struct FoldConstantsPass : impl::FoldConstantsPassBase<FoldConstantsPass> {
  void runOnOperation() override {
    getOperation().walk([](ir::ApplyOp op) {
      const auto is_constant = [](mlir::Value input) {
        return input.getDefiningOp<ir::ConstantOp>() != nullptr;
      };
      if (!llvm::all_of(op.getInputs(), is_constant)) return;
      if (const mlir::Attribute value = evaluate(op)) {
        mlir::ImplicitLocOpBuilder builder(op.getLoc(), op);
        op.replaceAllUsesWith(ir::ConstantOp::create(builder, op.getType(), value).getResult());
        op.erase();
      }
    });
  }
};

}  // namespace
}  // namespace weft::passes
