#pragma once

#include "weft/codegen/backend.h"

namespace weft::codegen::maths {

/// glibc's vector maths. Each of its symbols starts with the vector function ABI's prefix.
inline constexpr const char* kVectorLibrary = "libmvec.so.1";
inline constexpr llvm::StringLiteral kVectorSymbolPrefix = "_ZGV";

using Function = llvm::function_ref<Number(llvm::ArrayRef<Number>)>;

/// Applies `function` to whole registers, so that scalars and vectors of any length get the same
/// bits. The operands have equal lanes and equal widths.
Number by_registers(llvm::ArrayRef<Number> operands, const Backend& backend, Function function);

/// Calls the function of `op`'s name, in its vector form if it has one.
Number call_library(ScalarOp op, llvm::ArrayRef<Number> operands, const Backend& backend);

/// Calls the `long double` function of `op`'s name for each lane of the float64 `x`.
Number call_extended_library(ScalarOp op, Number x, const Backend& backend);

/// `careful`, which must be right in every lane. A CPU takes `usual` instead, with the same bits,
/// while no lane of the integer `key` is above `limit`.
Number careful_above(Number key, Number limit, llvm::function_ref<Number()> careful, Number usual,
                     const Backend& backend);

/// `usual`, except in the lanes where `is_rare` holds: those are the library's.
Number library_where(Number is_rare, ScalarOp op, llvm::ArrayRef<Number> operands, Number usual,
                     const Backend& backend);

}  // namespace weft::codegen::maths
