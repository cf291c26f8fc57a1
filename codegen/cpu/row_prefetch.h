#pragma once

#include "weft/codegen/cpu/block.h"

namespace weft::codegen::cpu {

/// A loop over a row.
struct RowPass {
  VariableSet along;
  int64_t cost;  ///< Of one step. Zero if the loop is too short to fetch anything.
  std::vector<Prefetch> prefetches{};
};

/// Only a row's first pass keeps memory busy, so the passes fetch the next row as they compute.
struct NextRow {
  const Context& context;
  /// As they were before any value was cached.
  const Stores& stores;
  /// The counters around the passes, the innermost of them, and how far that moves.
  VariableSet around;
  Index row;
  int64_t step;

  /// What a pass over `along` can fetch.
  std::vector<Prefetch> prefetches(const VariableSet& along) const;
  /// Shares that among the passes, by their costs.
  void share_among(std::vector<RowPass>& passes) const;
};

}  // namespace weft::codegen::cpu
