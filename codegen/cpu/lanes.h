#pragma once

#include "weft/codegen/cpu/block.h"

namespace weft::codegen::cpu {

/// Which loops of a block run across the lanes of vectors.
struct LaneChoice {
  int64_t lanes = 1;
  /// The block's own vectorised counter, if any.
  std::optional<Index> across;
  /// A counter to unroll, so that loads which are strided across lanes become transposes.
  std::optional<Index> transposed_with;
  /// For each reduction that vectorises a loop of its own, that loop's counter.
  llvm::DenseMap<const Expr*, Index> reductions;
  /// In vector instructions.
  double cost = 0;
};

/// Prices each candidate by its instructions and the way it reads and writes, and takes the least.
LaneChoice choose_lanes(const Formula& formula, const Machine& machine, const Block& block);

}  // namespace weft::codegen::cpu
