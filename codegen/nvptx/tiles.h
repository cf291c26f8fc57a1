#pragma once

#include "weft/codegen/nvptx/staging.h"

/// A block's product of two tiles in shared memory, summed in registers.
namespace weft::codegen::nvptx {

/// What sums one part of a tile, by its number of threads. Warps use tensor cores.
enum class Unit : int16_t { kThread = 1, kWarp = kWarpSize };

/// The side of the squares that tensor cores work on.
inline constexpr int64_t kSquare = 16;

/// A tile, cut into `down` by `across` parts. If that leaves units over, they cut its depth too.
struct Tile {
  Unit unit;
  int64_t rows, columns, depth;
  int64_t down, across;

  int64_t threads() const { return std::to_underlying(unit); }
  int64_t slices() const { return kBlockThreads / (threads() * down * across); }
  int64_t sums_per_thread() const { return rows * columns * slices() / kBlockThreads; }

  SharedTile::Form form_for(const Operand& operand, int64_t side) const {
    return {operand.value->dtype, side, depth, operand.is_along_depth};
  }
  /// What `merge_slices` needs.
  SharedTile::Form merging_form(DType dtype) const { return {dtype, rows, columns}; }
};

/// The term of a sum at a row, a column and a depth within the tile, and where it counts.
struct Term {
  const Expr* value;
  Shape guards;
};
using TermAt = llvm::function_ref<Term(const Index& row, const Index& column, const Index& depth)>;

/// One stage of an operand's tiles.
struct Staged {
  const SharedTile& tile;
  Index stage = 0;
};

/// One thread's part of a tile of sums.
class Sums {
 public:
  /// On tensor cores the sums are float32. Otherwise a thread takes runs of rows, or of columns,
  /// if that is how their operand lies.
  Sums(Grid& grid, Tile tile, DType dtype, bool has_row_runs, bool has_column_runs);

  /// Unrolled counters that name one sum. The last of `columns` runs over neighbours.
  Shape rows, columns;
  /// Where that sum lies in the tile. `run` counts runs of neighbouring columns.
  Index row, run;
  Index column() const { return run * span(columns.back()) + columns.back(); }
  /// The threads that have the other sums of a row, if the tile is one warp or less across.
  Team team() const;

  const Expr* value() const { return grid_->read(buffer_, offset_); }
  /// Gives each sum a new value.
  Statements assign(const Expr* value) const;
  Statements clear() const;
  Statements for_each(Statements body) const;

  /// Adds any term, without tensor cores.
  Statements add_terms(TermAt term) const;
  Statements add_product(const Staged& left, const Staged& right) const;
  /// The same, with sums of the same rows for the left operand.
  Statements add_product(const Sums& left, const Staged& right) const;

  /// Adds to `body` the sum over the tile's slices, and returns where that leaves it.
  Sums merge_slices(Statements& body) const;

  /// Runs `stores` for each sum that lies inside the result.
  Statements store(const Slot& in_rows, const Slot& in_columns, const Stores& stores) const;

 private:
  /// `left` is a tile, or the buffer of its fragments.
  using Left = std::variant<Staged, int>;
  Statements by_warps(const Left& left, const Staged& right) const;

  Grid* grid_;
  Tile tile_;
  DType dtype_;
  int buffer_;
  Index offset_, slice_;
  /// On tensor cores: the corner of the unit's part at `rows[0]`, and the first of its columns.
  Index first_row_, first_column_;
};

}  // namespace weft::codegen::nvptx
