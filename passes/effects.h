#pragma once

#include <llvm/ADT/SetVector.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Iterators.h>

#include "weft/ir/dialect/dialect.h"

/// What passes need to know about the reads, writes and failures of ops.
namespace weft::passes {

inline bool can_fail(mlir::Operation* op) {
  return op->walk([](ir::RequireOp) { return mlir::WalkResult::interrupt(); }).wasInterrupted();
}

inline void erase_dead_ops(mlir::Operation* function) {
  function->walk<mlir::WalkOrder::PostOrder, mlir::ReverseIterator>([](mlir::Operation* op) {
    if (op->getNumResults() > 0 && mlir::isOpTriviallyDead(op)) op->erase();
  });
}

inline bool is_reusable_argument(mlir::Value value) {
  auto argument = llvm::dyn_cast<mlir::BlockArgument>(value);
  auto function =
      argument ? llvm::dyn_cast<mlir::func::FuncOp>(argument.getOwner()->getParentOp()) : nullptr;
  return function && function.getArgAttr(argument.getArgNumber(), ir::kReusable);
}

/// The stored value that `value` is, or reshapes, if a kernel might overwrite it.
inline mlir::Value overwritable_memory(mlir::Value value) {
  if (auto view = value.getDefiningOp<ir::ViewOp>()) {
    const Shape at = ir::coordinates(ir::shape_of(value));
    const bool reshapes =
        view.is_plain() &&
        element_count(ir::shape_of(view.getSource())) == element_count(ir::shape_of(value)) &&
        ir::Layout().offset(ir::shape_of(view.getSource()),
                            ir::compose(view.getMap().getValues(), at)) ==
            ir::Layout().offset(ir::shape_of(value), at);
    return reshapes ? overwritable_memory(view.getSource()) : nullptr;
  }
  const bool is_carried = llvm::isa<mlir::BlockArgument>(value) &&
                          llvm::isa<ir::LoopOp>(value.getParentBlock()->getParentOp());
  const bool is_stored = llvm::isa_and_present<ir::ScatterOp, ir::LoopOp>(value.getDefiningOp());
  return is_carried || is_stored || is_reusable_argument(value) ? value : nullptr;
}

/// The values from outside `op` that it, or its body, reads.
inline llvm::SetVector<mlir::Value> values_read(mlir::Operation* op) {
  llvm::SetVector<mlir::Value> values(llvm::from_range, op->getOperands());
  if (!llvm::isa<ir::LoopOp>(op)) return values;
  op->walk([&](mlir::Operation* inner) {
    for (mlir::Value value : inner->getOperands()) {
      if (!op->isAncestor(value.getParentBlock()->getParentOp())) values.insert(value);
    }
  });
  return values;
}

}  // namespace weft::passes
