#pragma once

#include "weft/codegen/cpu/product_match.h"
#include "weft/codegen/cpu/tiling.h"

namespace weft::codegen::cpu {

/// With fewer rows than this, a tile waits for the right operand to come from the cache.
inline constexpr int64_t kRowsThatHideLoads = 4;
/// With this many, the next weights arrive while the last are multiplied.
inline constexpr int64_t kRowsThatHideWeights = 48;
/// A fetch from memory takes about this many steps of a register tile.
inline constexpr int64_t kStepsOfLatency = 100;

/// How a product is cut up, and the counters of the loops that result.
class ProductPlan {
 public:
  ProductPlan(const Context& context, const Nest& nest, Product matched);

  /// `expr` in the current block, with the counters of `side` at `offset`.
  const Expr* at(const Expr* expr, const Flattened& side, const Index& offset) const;

  /// Whether a buffer is too large to be found in a core's cache.
  bool is_far(int64_t buffer) const;
  bool is_packed() const;
  bool is_read_in_place(const Expr* right) const;
  /// Whether `left` lies with its rows side by side, and its depth far apart. A register tile would
  /// then touch a new page at each step.
  bool is_transposed(const Expr* left) const;
  /// Whether no tile has a row to spare.
  bool has_whole_tiles() const { return has_lower_tiles || rows % tile_height == 0; }

  Statements in_last_block(Statements body) const;

  Formula& formula;
  const Machine& machine;
  Product product;
  DType dtype;
  int64_t lanes;
  SymInt rows, columns;
  ProductOperands operands;

  int64_t panel_width = 0, tile_vectors = 0, tile_height = 0, strip_height = 0;
  /// Whether the last strips each give up a row.
  bool has_lower_tiles = false;
  SymInt group_width, groups, strips, strips_in_group;
  DepthBlocks depth;

  // Loop counters, from the outermost. The depth's block comes after the group.
  Index group, strip, panel, tile, tile_row, lane;
  Index first_strip, first_row, first_column, valid_rows, valid_columns;
  /// The batch counters and the blocked depth counters, in terms of those.
  passes::Substitution position;

 private:
  void choose_register_tile();
  void block_depth();
  void choose_group_width();
  void choose_strip_height(const Nest& nest);
  void add_counters();

  bool has_contiguous_rows(const Expr* left) const;
  bool divides_evenly(int64_t height) const;
  bool prefers_halves_of_rows() const;

  Flattened whole_depth_;
  bool streams_, copies_operand_ = false;
};

}  // namespace weft::codegen::cpu
