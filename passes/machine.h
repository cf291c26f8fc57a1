#pragma once

#include <algorithm>
#include <cstdint>

#include "weft/runtime/dtype.h"

namespace weft::passes {

/// What passes and schedules know about a target. They derive sizes from it and never ask for a
/// chip.
struct Machine {
  int64_t vector_bytes = 64;
  int64_t vector_registers = 32;
  int64_t l2_bytes = int64_t{1} << 20;

  /// A GPU's threads have no cache of their own. Its products gather each tile as they go.
  bool packs_operands() const { return l2_bytes > 0; }

  int64_t lanes(DType dtype) const { return vector_bytes / std::max(size_of(dtype), 4); }

  /// How many of a product's `columns` one register tile spans: the width that pads them least.
  int64_t panel_width(int64_t columns, DType dtype) const {
    const int64_t vectors = std::max<int64_t>((columns + lanes(dtype) - 1) / lanes(dtype), 1);
    const int64_t widest = vector_registers / 8;
    const int64_t panels = (vectors + widest - 1) / widest;
    return (vectors + panels - 1) / panels * lanes(dtype);
  }

  /// How much of a product's packed operand stays in cache while rows stream past it.
  int64_t packed_operand_bytes() const { return l2_bytes / 2; }
};

}  // namespace weft::passes
