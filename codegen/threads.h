#pragma once

#include "weft/codegen/loops.h"
#include "weft/codegen/vector_memory.h"

namespace weft::codegen {

/// The widest load or store of one thread. Every buffer is aligned to it.
inline constexpr int64_t kWidestAccess = 16;

/// What the emitter asks of a GPU.
class Threads {
 public:
  using Numbers = llvm::SmallVector<Number>;

  struct Position {
    Number thread, block, blocks;
  };

  virtual ~Threads() = default;

  virtual Position position(mlir::ImplicitLocOpBuilder& builder) const = 0;
  virtual void synchronize(mlir::ImplicitLocOpBuilder& builder) const = 0;
  virtual mlir::Attribute shared_space(mlir::Builder& builder) const = 0;

  /// The int32 `x` of the thread in this warp whose number differs by xor with `distance`.
  virtual Number exchange(Number x, int64_t distance) const = 0;

  // These return the old value.
  virtual Number update(Atomic::Kind kind, const Memory& memory, Number offset, Number x) const = 0;
  virtual Number replace_zero(const Memory& memory, Number offset, Number x) const = 0;

  /// Of a float32, within 2 ULP, and zero in place of a subnormal.
  virtual Number rough_exp2(Number x) const = 0;

  // What the statements of these names do.
  /// A null `exists` always holds.
  virtual void copy(const Memory& to, Number to_offset, const Memory& from, Number from_offset,
                    int64_t bytes, Number exists) const = 0;
  virtual void group_copies(mlir::ImplicitLocOpBuilder& builder) const = 0;
  virtual void await_copies(mlir::ImplicitLocOpBuilder& builder, int64_t pending) const = 0;
  virtual Numbers load_matrices(const Memory& memory, Number offset, bool transposes) const = 0;
  virtual Number pack(DType dtype, Number low, Number high) const = 0;
  virtual Numbers multiply_matrices(DType dtype, const Numbers& left, const Numbers& right,
                                    const Numbers& sums) const = 0;
};

}  // namespace weft::codegen
