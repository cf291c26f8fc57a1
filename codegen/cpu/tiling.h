#pragma once

#include "weft/codegen/access.h"
#include "weft/codegen/backend.h"
#include "weft/codegen/cpu/block.h"

/// How the schedules of products cut their work, for registers and for caches.
namespace weft::codegen::cpu {

/// With fewer vectors of sums than this, each waits for its own last multiply-add.
inline constexpr int64_t kSumsThatHideLatency = 8;

/// The width of a register tile, at `most`. A panel that was packed for wider registers holds
/// several tiles side by side.
inline int64_t tile_vectors(const Machine& machine, int64_t panel_width, DType dtype,
                            int64_t most) {
  while (panel_width % (most * machine.lanes(dtype)) != 0) --most;
  return most;
}

/// The most rows of a register tile that is `vectors` wide and leaves `spare` registers.
int64_t tallest_tile(const Machine& machine, int64_t vectors, int64_t spare);

/// A great height, up to `tallest`, that pads `rows` little.
int64_t tile_height(const SymInt& rows, int64_t tallest);

/// The length of the fewest equal pieces of `whole` that are multiples of `unit`, and no longer
/// than `most` if that allows.
int64_t even_piece(int64_t whole, int64_t most, int64_t unit = 1);

/// The loops of a sum, cut into blocks.
struct DepthBlocks {
  Index block{};  ///< Zero if one block is all.
  llvm::SmallVector<Range, 2> ranges;
  /// The counters that were cut away, in terms of those.
  passes::Substitution position{};

  Flattened counters() const;
};

/// Blocks of about `room` terms at most, whose innermost loop is whole or a multiple of `unit`.
DepthBlocks cut_depth(passes::Variables& variables, llvm::ArrayRef<Range> ranges, int64_t room,
                      int64_t unit = 1);

/// Takes the work that changes with `column` alone out of `stores`, which run for many rows.
/// Returns the loop that does it once, into scratch memory. `enclosing` are the loops around that.
Statements cache_columns(const Context& context, Stores& stores, const Range& column,
                         const Shape& enclosing);

/// `index` in the next step of the nested loops over `counters`.
Index in_next_step(const Index& index, Shape counters);

/// `sum`, plus what the earlier blocks have left in `total`.
const Expr* accumulated(Formula& formula, const Index& block, const Expr* sum, const Expr* total);

}  // namespace weft::codegen::cpu
