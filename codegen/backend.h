#pragma once

#include <array>
#include <string>

#include "weft/ir/dialect/number.h"

namespace weft::codegen {

using ir::apply;
using ir::Number;

using Table = std::array<float, 32>;

/// The few things that the shared emitter must ask a target.
class Backend {
 public:
  virtual ~Backend() = default;

  /// What the names in the target's C maths library start with.
  virtual std::string library_prefix() const { return ""; }

  /// Whether `look_up` and `scale` exist.
  virtual bool has_register_tables() const { return false; }

  /// The entry that the low five bits of the int32 `index` pick.
  virtual Number look_up(const Table& table, Number index) const { return {}; }

  /// `x * 2^floor(exponent)` in float32, with one rounding.
  virtual Number scale(Number x, Number exponent) const { return {}; }

  /// The int32 `x` of the thread in this warp whose number differs by xor with `distance`.
  virtual Number exchange(Number x, int distance) const { return {}; }
};

/// Emits any elementwise op but a cast. Common float32 functions are expanded inline, within 4 ULP;
/// the rest call the maths library.
Number emit_scalar_op(ScalarOp op, llvm::ArrayRef<Number> operands, const Backend& backend);

}  // namespace weft::codegen
