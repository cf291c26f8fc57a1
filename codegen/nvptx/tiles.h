#pragma once

#include "weft/codegen/nvptx/grid.h"

/// A block's product of two tiles in shared memory, summed in registers.
namespace weft::codegen::nvptx {

struct TileShape {
  int64_t rows, columns, depth;
};

/// `stages` tiles of one operand: `side` rows or columns, by `depth`.
class SharedTile {
 public:
  SharedTile(Grid& grid, DType dtype, int64_t side, int64_t depth, int64_t stages,
             bool is_depth_innermost);

  int buffer() const { return buffer_; }
  bool is_depth_innermost() const { return is_depth_innermost_; }
  Index offset(const Index& stage, const Index& along_side, const Index& along_depth) const;

 private:
  bool is_depth_innermost_;
  int64_t pitch_, stage_size_;
  int buffer_;
};

/// One thread's part of a tile of sums.
struct Sums {
  int buffer;
  /// Unrolled counters that name one sum. The last of `columns` runs over neighbours.
  Shape rows, columns;
  Index offset;
  /// Where that sum lies in the tile. `run` counts runs of neighbouring columns.
  Index row, run;
  /// Adds one tile of the depth.
  Statements accumulate{};

  Index column() const { return run * span(columns.back()) + columns.back(); }
  Statements clear(Formula& formula) const;
  /// Runs `stores` for each sum that lies inside the result.
  Statements store(const Slot& in_rows, const Slot& in_columns, const Stores& stores) const;
};

/// The term of a sum at a row, a column and a depth within the tile, and where it counts.
struct Term {
  const Expr* value;
  Shape guards;
};
using TermAt = llvm::function_ref<Term(const Index& row, const Index& column, const Index& depth)>;

/// The smallest side of a tile for `sum_in_registers`; every side is a multiple.
inline constexpr int64_t kThreadsAlongSide = 16;

/// Sums any term. It reads tiles best if their depth is outermost.
Sums sum_in_registers(Grid& grid, TileShape shape, DType dtype, TermAt term);

/// `value` as the `dtype` that it was widened from; null if it was not.
const Expr* narrowed(Formula& formula, const Expr* value, DType dtype);

/// The smallest tile for `sum_on_tensor_cores`; every tile is made of these.
inline constexpr TileShape kSmallestTensorTile{32, 64, 16};

/// Sums products of float16s or bfloat16s in float32.
Sums sum_on_tensor_cores(Grid& grid, TileShape shape, const SharedTile& left,
                         const SharedTile& right, const Index& stage);

}  // namespace weft::codegen::nvptx
