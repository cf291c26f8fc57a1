#pragma once

#include "weft/ir/dialect/number.h"

namespace weft::codegen {

using ir::Number;

/// 0, 1, 2, ... in the lanes of a vector.
Number lane_numbers(mlir::ImplicitLocOpBuilder& builder, int64_t lanes, DType dtype);

Number first_lane(Number x);

/// Whether `condition` holds in any lane.
Number any_lane(Number condition);

/// Branches to `taken` if the scalar `condition` holds, and otherwise gives `skipped`.
Number branch(Number condition, llvm::function_ref<Number()> taken, Number skipped);

/// Branches to `rare` if `condition` holds in any lane, and otherwise gives `usual`.
Number if_any(Number condition, llvm::function_ref<Number()> rare, Number usual);

/// Picks lanes from `a` followed by `b`.
Number pick_lanes(Number a, Number b, llvm::ArrayRef<int64_t> lanes);

/// `count` lanes of `x`, starting at `first` and wrapping around.
Number lanes_from(Number x, int64_t first, int64_t count);

/// Vectors of one length, whose count is a power of two, end to end.
Number joined(llvm::ArrayRef<Number> parts);

/// Transposes a square of vectors, whose count is a power of two.
void transpose(llvm::MutableArrayRef<Number> rows);

/// From vectors that hold a row-major matrix with as many columns as there are vectors, to one
/// vector for each column; and back.
llvm::SmallVector<Number> deinterleave(llvm::ArrayRef<Number> run);
llvm::SmallVector<Number> interleave(llvm::ArrayRef<Number> columns);

/// Reads and writes one buffer. Offsets count elements. A null `mask` enables every lane, and a
/// lane that is not enabled touches no memory.
class Memory {
 public:
  Memory(mlir::ImplicitLocOpBuilder& builder, mlir::Value memref, DType dtype)
      : builder_(&builder), memref_(memref), dtype_(dtype) {}

  static mlir::Type element_type(mlir::MLIRContext* context, DType dtype);

  /// `lanes` consecutive elements, or a scalar for zero.
  Number load(Number offset, int64_t lanes, Number mask = {}) const;
  Number load_strided(Number offset, int64_t stride, int64_t lanes, Number mask) const;
  Number gather(Number offset, Number lane_offsets, Number mask) const;

  void store(Number offset, Number value, Number mask = {}) const;
  void store_strided(Number offset, int64_t stride, Number value, Number mask) const;
  /// Stores a vector past the caches, where `worthwhile` holds and the address is aligned.
  void stream(Number offset, Number value, Number worthwhile) const;
  void scatter(Number offset, Number lane_offsets, Number value, Number mask) const;

  // Neighbouring scalars in one access, which must be aligned to its size.
  llvm::SmallVector<Number> load_aligned(Number offset, int64_t count, Number enabled) const;
  void store_aligned(Number offset, llvm::ArrayRef<Number> values) const;

  mlir::Value memref() const { return memref_; }

  void prefetch(Number offset, bool for_writing) const;

  Number address() const;

 private:
  DType stored_dtype() const { return dtype_ == kBool ? kUInt8 : dtype_; }
  mlir::Value position(Number offset) const;
  Number zeros(int64_t lanes) const;
  mlir::Value or_all(Number mask, int64_t lanes) const;
  Number loaded(mlir::Value value) const {
    return Number(*builder_, value, stored_dtype()).cast(dtype_);
  }

  mlir::ImplicitLocOpBuilder* builder_;
  mlir::Value memref_;
  DType dtype_;
};

}  // namespace weft::codegen
