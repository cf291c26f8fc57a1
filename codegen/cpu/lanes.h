#pragma once

#include "weft/codegen/cpu/block.h"

namespace weft::codegen::cpu {

/// In additions: the most code that unrolling a short loop whole may make.
inline constexpr int64_t kMostUnrolledCost = 640;

/// Which loops of a block run across the lanes of vectors.
struct LaneChoice {
  int64_t lanes = 1;
  /// The block's own vectorised counter, if any.
  std::optional<Index> across;
  /// A counter to unroll, so that loads which are strided across lanes become transposes.
  std::optional<Index> transposed_with;
  /// For each reduction that vectorises a loop of its own, that loop's counter.
  llvm::DenseMap<const Expr*, Index> reductions;
  /// Whether every access moves whole vectors as they lie in memory.
  bool is_contiguous = true;
  /// In vector instructions.
  double cost = 0;
};

/// Whether `expr` is a reduction that can be unrolled whole, and so read its rows by transposing.
bool is_short_reduction(const Formula& formula, const Expr* expr, int64_t lanes);

/// What loops compute in each step, without what is hoisted from them.
struct StepCost {
  int64_t additions = 0;
  bool has_long_chain = false;
};
StepCost step_cost(const Formula& formula, const VariableSet& along, llvm::ArrayRef<Store> stores);

/// Prices each candidate by its instructions and the way it reads and writes, and takes the least.
LaneChoice choose_lanes(const Formula& formula, const Machine& machine, const Block& block);

}  // namespace weft::codegen::cpu
