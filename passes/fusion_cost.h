#pragma once

#include "weft/passes/fusion_group.h"

namespace weft::passes {

/// For an op that does not reduce: why storing its result beats computing it again at each of its
/// distinct `uses`, or empty if it does not.
Refusal weigh_recomputation(mlir::Operation* op, llvm::ArrayRef<Use> uses,
                            llvm::function_ref<bool(mlir::Value)> must_be_stored);

}  // namespace weft::passes
