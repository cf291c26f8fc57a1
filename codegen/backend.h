#pragma once

#include <string>

#include "weft/ir/dialect/number.h"

namespace weft::codegen {

using ir::apply;
using ir::Number;

/// The few things that the shared emitter must ask a target.
class Backend {
 public:
  virtual ~Backend() = default;

  /// What the names in the target's C maths library start with.
  virtual std::string library_prefix() const { return ""; }

  /// `x * 2^exponent` for a float32 `x` and a whole `exponent`, if one instruction does that.
  virtual Number scale(Number x, Number exponent) const { return {}; }

  /// The int32 `x` of the thread in this warp whose number differs by xor with `distance`.
  virtual Number exchange(Number x, int distance) const { return {}; }
};

/// Emits any elementwise op but a cast. Common float32 functions are expanded inline, within 4 ULP;
/// the rest call the maths library.
Number emit_scalar_op(ScalarOp op, llvm::ArrayRef<Number> operands, const Backend& backend);

}  // namespace weft::codegen
