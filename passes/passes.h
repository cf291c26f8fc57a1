#pragma once

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/Pass/Pass.h>

#include "weft/ir/dialect/dialect.h"
#include "weft/passes/machine.h"

namespace weft::passes {

#define GEN_PASS_DECL
#include "weft/generated/passes.h.inc"

/// From imported graph to planned kernels.
void build_pipeline(mlir::OpPassManager& manager, const Machine& machine);

/// Makes each pass, and the whole as `weft-pipeline`, available by name.
void register_passes();

/// Returns the weights that `main` takes, given the ones it took before.
inline constexpr llvm::StringLiteral kPrologueFunction = "prologue";

/// On one of the last arguments of `main`: the function that makes it (`FlatSymbolRefAttr`), and
/// the argument that it is made of (`IntegerAttr`).
inline constexpr llvm::StringLiteral kPackedBy = "weft.packed_by";
inline constexpr llvm::StringLiteral kPackedFrom = "weft.packed_from";

/// On a kernel or a loop, where each result lies: an arena offset in bytes (`IndicesAttr`), or the
/// number of a port (`IntegerAttr`). The ports are the function's arguments, then its results.
inline constexpr llvm::StringLiteral kPlaces = "weft.places";
/// On a kernel whose first phase would only copy an operand onto itself.
inline constexpr llvm::StringLiteral kSkipsCopy = "weft.skips_copy";
/// On a function.
inline constexpr llvm::StringLiteral kArenaBytes = "weft.arena_bytes";
/// On a function's result, the argument whose buffer it takes.
inline constexpr llvm::StringLiteral kReuses = "weft.reuses";

}  // namespace weft::passes
