// Lazy code cannot know which arguments will stay the same. So that the bits of a result never
// depend on earlier calls, packing is always a step of its own, which the runtime may skip.

#include <llvm/ADT/StringMap.h>

#include "weft/ir/dialect/import.h"
#include "weft/passes/effects.h"
#include "weft/passes/passes.h"
#include "weft/passes/weights.h"
#include "weft/runtime/check.h"

namespace weft::passes {

#define GEN_PASS_DEF_EXTRACTPACKINGPASS
#include "weft/generated/passes.h.inc"

namespace {

using mlir::Value;
using mlir::func::FuncOp;

/// Copies the ops between the block's argument and `value`.
Value copy_chain(mlir::OpBuilder& builder, Value value) {
  mlir::Operation* op = value.getDefiningOp();
  if (op == nullptr) return builder.getBlock()->getArgument(0);
  const Value operand = copy_chain(builder, op->getOperand(0));
  mlir::Operation* copy = builder.clone(*op);
  copy->setOperand(0, operand);
  return copy->getResult(0);
}

mlir::OwningOpRef<FuncOp> outline(ir::PackOp pack, Value argument) {
  mlir::OpBuilder builder(pack.getContext());
  FuncOp function = FuncOp::create(pack.getLoc(), "pack",
                                   builder.getFunctionType(argument.getType(), pack.getType()));
  builder.setInsertionPointToEnd(function.addEntryBlock());
  mlir::func::ReturnOp::create(builder, pack.getLoc(), copy_chain(builder, pack));
  return function;
}

struct ExtractPackingPass : impl::ExtractPackingPassBase<ExtractPackingPass> {
  void runOnOperation() override {
    auto main = getOperation().lookupSymbol<FuncOp>(ir::kMainFunction);
    if (!main) return;
    mlir::Builder builder(main.getContext());
    llvm::StringMap<FuncOp> by_text;
    for (ir::PackOp pack : main.getOps<ir::PackOp>()) {
      if (!pack->removeAttr(ir::kSteady)) continue;
      const mlir::BlockArgument argument = argument_behind(pack.getInput());
      mlir::OwningOpRef<FuncOp> function = outline(pack, argument);
      std::string text;
      llvm::raw_string_ostream out(text);
      function->print(out, mlir::OpPrintingFlags().assumeVerified());
      FuncOp& shared = by_text[text];
      if (!shared) {
        function->setName(concat("pack", by_text.size()));
        getOperation().push_back(shared = function.release());
      }
      const mlir::DictionaryAttr origin = builder.getDictionaryAttr(
          {{kPackedBy, mlir::FlatSymbolRefAttr::get(shared)},
           {kPackedFrom, builder.getI64IntegerAttr(argument.getArgNumber())}});
      (void)main.insertArgument(main.getNumArguments(), pack.getType(), origin, pack.getLoc());
      pack.replaceAllUsesWith(Value(main.getArguments().back()));
    }
    if (!by_text.empty()) erase_dead_ops(main);
  }
};

}  // namespace
}  // namespace weft::passes
