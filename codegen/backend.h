#pragma once

#include <string>

#include "weft/ir/dialect/number.h"

namespace weft::codegen {

using ir::apply;
using ir::Number;

class Threads;

inline constexpr int64_t kCacheLine = 64;

/// The few things that the shared emitter must ask a target.
class Backend {
 public:
  virtual ~Backend() = default;

  /// What the names in the target's C maths library start with.
  virtual std::string library_prefix() const { return ""; }

  /// The size of a vector register; zero where threads take the place of lanes.
  virtual int64_t vector_bytes() const { return 0; }

  /// The letter for the instruction set in the names of the vector function ABI; zero if the C
  /// library has no vector functions.
  virtual char vector_abi() const { return 0; }

  virtual int long_double_bits() const { return 80; }

  /// Whether `fma` rounds once. Otherwise it is a product and a sum.
  virtual bool has_fma() const { return true; }

  // Whether instructions convert these to and from the usual floats.
  virtual bool converts_float16() const { return true; }
  virtual bool converts_bfloat16() const { return false; }
  virtual bool converts_int64_vectors() const { return false; }

  /// How many floats `look_up` picks among: a power of two, or zero if it does not exist.
  virtual int64_t table_entries(DType dtype) const { return 0; }

  /// The entry that the low bits of `index` pick: a float32 for an int32, a float64 for an int64.
  virtual Number look_up(llvm::ArrayRef<double> table, Number index) const { return {}; }

  /// Whether `scale`, `exponent` and `mantissa` exist.
  virtual bool handles_exponents() const { return false; }

  /// `x * 2^floor(exponent)`, with one rounding.
  virtual Number scale(Number x, Number exponent) const { return {}; }

  /// `floor(log2(|x|))`.
  virtual Number exponent(Number x) const { return {}; }

  /// `x / 2^exponent(x)`; one for zero and infinity, and NaN for a negative `x`.
  virtual Number mantissa(Number x) const { return {}; }

  /// Null unless the target is a GPU.
  virtual const Threads* threads() const { return nullptr; }
};

/// Emits any elementwise op but a cast. A lane's result depends neither on the other lanes nor on
/// their number.
Number emit_scalar_op(ScalarOp op, llvm::ArrayRef<Number> operands, const Backend& backend);

/// Whether the code of `op` is a chain of dependent steps, which leaves a CPU waiting unless
/// several vectors go through it side by side.
bool is_long_chain(ScalarOp op, DType dtype);

/// How many vectors that takes.
inline constexpr int64_t kInterleavedChains = 4;

Number emit_cast(Number x, DType dtype, const Backend& backend);

}  // namespace weft::codegen
