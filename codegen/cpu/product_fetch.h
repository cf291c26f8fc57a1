#pragma once

#include "weft/codegen/cpu/product_plan.h"

/// A product's register tiles leave memory idle, so they fetch what is needed next.
namespace weft::codegen::cpu {

/// For each step of a tile: its share of the panel that takes its own panel's place in the next
/// block or group.
std::vector<Prefetch> fetch_next_panel(const ProductPlan& plan);

/// Before each tile: a few steps of the depth of `load`, a transposed operand, for the next strip.
Statements fetch_next_strip(const ProductPlan& plan, const Expr* load);

/// Before each tile: what `stores` read and write for it, or for the tile `ahead` panels later.
/// `row` and `column` count within a strip and a group.
Statements fetch_for_epilogue(const ProductPlan& plan, const Stores& stores, const Index& row,
                              const Index& column, int64_t ahead);

}  // namespace weft::codegen::cpu
