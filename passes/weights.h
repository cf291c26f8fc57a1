#pragma once

#include <llvm/ADT/DenseSet.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>

#include "weft/ir/dialect/dialect.h"

namespace weft::passes {

/// The argument that `value` only rearranges or converts; null if there is none.
inline mlir::BlockArgument argument_behind(mlir::Value value) {
  while (mlir::Operation* op = value.getDefiningOp()) {
    auto apply = llvm::dyn_cast<ir::ApplyOp>(op);
    auto view = llvm::dyn_cast<ir::ViewOp>(op);
    const bool passes_on = view ? view.is_plain() : apply && apply.scalar_op() == ScalarOp::kCast;
    if (!passes_on) return {};
    value = op->getOperand(0);
  }
  return llvm::cast<mlir::BlockArgument>(value);
}

/// The values that are the same in every call: the weights, and all that follows from them alone.
/// Empty for a function without weights.
inline llvm::DenseSet<mlir::Value> find_fixed_values(mlir::func::FuncOp function) {
  llvm::DenseSet<mlir::Value> fixed;
  for (const mlir::BlockArgument argument : function.getArguments()) {
    if (function.getArgAttr(argument.getArgNumber(), ir::kWeight)) fixed.insert(argument);
  }
  if (fixed.empty()) return fixed;
  for (mlir::Operation& op : function.front()) {
    bool is_fixed =
        !llvm::isa<ir::LoopOp>(op) &&
        llvm::all_of(op.getOperands(), [&](mlir::Value value) { return fixed.contains(value); });
    if (is_fixed) ir::for_each_symbol(&op, [&](const std::string&) { is_fixed = false; });
    if (is_fixed) fixed.insert_range(op.getResults());
  }
  return fixed;
}

}  // namespace weft::passes
