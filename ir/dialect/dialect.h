#pragma once

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include "weft/ir/dialect/layout.h"
#include "weft/ir/graph/scalar_op.h"
#include "weft/runtime/dtype.h"

// clang-format off
#include "weft/generated/dialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "weft/generated/types.h.inc"
#define GET_ATTRDEF_CLASSES
#include "weft/generated/attributes.h.inc"
#define GET_OP_CLASSES
#include "weft/generated/ops.h.inc"
// clang-format on

namespace weft::ir {

/// Marks an argument whose buffer a result may take.
inline constexpr llvm::StringLiteral kReusable = "weft.reusable";
/// Marks an argument that is the same in every call: a weight.
inline constexpr llvm::StringLiteral kWeight = "weft.weight";

inline TensorType type_of(mlir::Value value) { return llvm::cast<TensorType>(value.getType()); }
inline const Shape& shape_of(mlir::Value value) { return type_of(value).shape(); }
inline DType dtype_of(mlir::Value value) { return type_of(value).dtype(); }

/// The variables i0, i1, ... of a map whose result has this shape.
Shape coordinates(const Shape& shape);

/// `map` with each variable replaced by its entry in `values`.
Shape compose(const Shape& map, const Shape& values);

/// The attribute for `map`, which forgets the ranges of its variables, as the text form does.
IndicesAttr map_attribute(mlir::MLIRContext* context, const Shape& map);

/// Visits the name of each symbol in the types and attributes of `op` and of the ops inside it.
void for_each_symbol(mlir::Operation* op, llvm::function_ref<void(const std::string&)> visit);

}  // namespace weft::ir
