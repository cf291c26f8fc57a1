#pragma once

#include "weft/ir/dialect/dialect.h"
#include "weft/passes/variables.h"

/// Which elements of its operands an op reads for one element of its result. Fusion decides with
/// these rules, and kernels are built with them.
namespace weft::passes {

/// One element of a tensor. It is only read where every guard is at least zero.
struct Element {
  Shape at;
  Shape guards{};
  bool operator==(const Element&) const = default;
};

inline bool is_product(mlir::Operation* op) {
  return llvm::isa<ir::MatmulOp, ir::ConvOp, ir::SoftmaxProductOp>(op);
}
inline bool reduces(mlir::Operation* op) { return is_product(op) || llvm::isa<ir::ReduceOp>(op); }

/// Whether the op's loops must run in order, which keeps other loops out of its kernel.
inline bool is_sequential(mlir::Operation* op) { return llvm::isa<ir::ScanOp, ir::ScatterOp>(op); }

/// A new counter for each axis.
Shape add_coordinates(Variables& variables, const Shape& shape);

/// On a view that puts its source between constant margins. A kernel with this as its root loops
/// over the source, and fills the margins apart.
inline constexpr llvm::StringLiteral kFrame = "weft.frame";

/// The element of `root` that each step of its kernel's loops computes, in new counters.
Shape add_root_coordinates(Variables& variables, mlir::Value root);

/// The counters that `op` reduces over for `result`; none if it does not reduce.
Shape reduction_counters(mlir::Operation* op, const Element& result, Variables& variables);

/// `inner` holds the reduction counters or, for a view's source, the values of its indices.
Element operand_element(mlir::OpOperand& operand, const Element& result, const Shape& inner);

}  // namespace weft::passes
