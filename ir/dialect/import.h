#pragma once

#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

#include "weft/ir/graph/graph.h"

namespace weft::ir {

inline constexpr llvm::StringLiteral kMainFunction = "main";
/// On a loop, how often it runs, if that is known (`IndicesAttr`).
inline constexpr llvm::StringLiteral kTrips = "weft.trips";
/// On a product or a `weft.pack` of lazy code, whose right operand may well be the same next time.
inline constexpr llvm::StringLiteral kSteady = "weft.steady";

/// Translates a graph to a module with one function, which returns the entries at `results`. Its
/// arguments are the placeholders of the outermost trace, the data and the scalars, in graph order.
/// Those from `first_weight` on are the same in every call.
mlir::OwningOpRef<mlir::ModuleOp> import_graph(mlir::MLIRContext& context,
                                               const graph::Graph& graph,
                                               std::span<const int32_t> results,
                                               std::optional<size_t> first_weight);

}  // namespace weft::ir
