#include <llvm/ADT/SetVector.h>
#include <mlir/IR/IRMapping.h>

#include "weft/ir/dialect/import.h"
#include "weft/passes/passes.h"
#include "weft/passes/weights.h"

namespace weft::passes {

#define GEN_PASS_DEF_EXTRACTPROLOGUEPASS
#include "weft/generated/passes.h.inc"

namespace {

using mlir::Value;
using mlir::func::FuncOp;

struct ExtractProloguePass : impl::ExtractProloguePassBase<ExtractProloguePass> {
  void runOnOperation() override {
    auto main = getOperation().lookupSymbol<FuncOp>(ir::kMainFunction);
    const llvm::DenseSet<Value> fixed = main ? find_fixed_values(main) : llvm::DenseSet<Value>();
    if (fixed.empty()) return;

    mlir::ImplicitLocOpBuilder builder(main.getLoc(), main);
    auto prologue = FuncOp::create(builder, kPrologueFunction, builder.getFunctionType({}, {}));
    mlir::Block* body = prologue.addEntryBlock();
    builder.setInsertionPointToEnd(body);

    mlir::IRMapping copies;
    llvm::SmallVector<Value> originals;
    llvm::BitVector old_weights(main.getNumArguments());
    for (const mlir::BlockArgument argument : main.getArguments()) {
      if (!fixed.contains(argument)) continue;
      copies.map(argument, body->addArgument(argument.getType(), argument.getLoc()));
      originals.push_back(argument);
      old_weights.set(argument.getArgNumber());
    }
    llvm::SetVector<mlir::Operation*> moved;
    for (mlir::Operation& op : main.front()) {
      if (op.getNumResults() == 0 || !fixed.contains(op.getResult(0))) continue;
      builder.clone(op, copies);
      moved.insert(&op);
      llvm::append_range(originals, op.getResults());
    }

    const auto stays = [&](mlir::OpOperand& use) { return !moved.contains(use.getOwner()); };
    const auto weight_mark =
        builder.getDictionaryAttr(builder.getNamedAttr(ir::kWeight, builder.getUnitAttr()));
    llvm::SmallVector<Value> results;
    for (Value value : originals) {
      if (llvm::none_of(value.getUses(), stays)) continue;
      results.push_back(copies.lookup(value));
      (void)main.insertArgument(main.getNumArguments(), value.getType(), weight_mark,
                                value.getLoc());
      value.replaceUsesWithIf(main.getArguments().back(), stays);
    }
    mlir::func::ReturnOp::create(builder, results);
    prologue.setType(builder.getFunctionType(body->getArgumentTypes(), mlir::ValueRange(results)));

    for (mlir::Operation* op : llvm::reverse(moved)) op->erase();
    old_weights.resize(main.getNumArguments());
    (void)main.eraseArguments(old_weights);
  }
};

}  // namespace
}  // namespace weft::passes
