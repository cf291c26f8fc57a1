#include "weft/codegen/nvptx/tiles.h"

namespace weft::codegen::nvptx {
namespace {

/// One `ldmatrix` reads a square of this side, as four matrices of half the side.
constexpr int64_t kSquare = 16;
constexpr int64_t kHalf = kSquare / 2;
constexpr int64_t kFragmentRegisters = 4;

}  // namespace

// One more access in each line keeps it aligned, and moves the next to other banks.
SharedTile::SharedTile(Grid& grid, DType dtype, int64_t side, int64_t depth, int64_t stages,
                       bool is_depth_innermost)
    : is_depth_innermost_(is_depth_innermost),
      pitch_((is_depth_innermost ? depth : side) + (kWidestAccess / size_of(dtype))),
      stage_size_(pitch_ * (is_depth_innermost ? side : depth)),
      buffer_(grid.add_shared(dtype, stages * stage_size_)) {}

Index SharedTile::offset(const Index& stage, const Index& along_side,
                         const Index& along_depth) const {
  return stage * stage_size_ + (is_depth_innermost_ ? along_side * pitch_ + along_depth
                                                    : along_depth * pitch_ + along_side);
}

Statements Sums::clear(Formula& formula) const {
  const Stores zero{{buffer, offset, formula.constant(formula.buffers[buffer].dtype, 0)}};
  return unroll(rows, unroll(columns, {zero}));
}

Statements Sums::store(const Slot& in_rows, const Slot& in_columns, const Stores& stores) const {
  const If each_row{{in_rows.guard}, unroll(columns, {If{{in_columns.guard}, {stores}}})};
  return unroll(rows, {each_row}, /*interleaves=*/false);
}

Sums sum_in_registers(Grid& grid, TileShape shape, DType dtype, TermAt term) {
  Formula& formula = grid.formula();
  // A thread takes runs that fill an access, and neighbouring threads take neighbouring runs.
  const auto counters_along = [&](int64_t side) {
    const int64_t each = side / kThreadsAlongSide;
    const int64_t width = std::min(each, kWidestAccess / size_of(dtype));
    return Shape{formula.variables.add(each / width), formula.variables.add(width)};
  };
  const Shape rows = counters_along(shape.rows);
  const Shape columns = counters_along(shape.columns);
  const Flattened all{without_constants({rows[0], rows[1], columns[0], columns[1]})};
  const Index row_run = rows[0] * kThreadsAlongSide + grid.thread() / kThreadsAlongSide;
  Sums sums{.buffer = grid.add_registers(dtype, all.extent().constant()),
            .rows = rows,
            .columns = columns,
            .offset = all.position(),
            .row = row_run * span(rows[1]) + rows[1],
            .run = columns[0] * kThreadsAlongSide + grid.thread() % kThreadsAlongSide};

  const Index depth = formula.variables.add(shape.depth);
  const auto [value, guards] = term(sums.row, sums.column(), depth);
  const Expr* sum = formula.make({.kind = Expr::Kind::kReduce,
                                  .dtype = dtype,
                                  .code = static_cast<int64_t>(Reducer::kSum),
                                  .guards = guards,
                                  .operands = {value},
                                  .ranges = {passes::whole(depth)}});
  grid.set_loops(sum, {.ranges = {passes::whole(depth)},
                       .unrolled = formula.variables.used_by(depth),
                       .start = grid.read(sums.buffer, sums.offset)});
  sums.accumulate = unroll(all.counters, {Stores{{sums.buffer, sums.offset, sum}}});
  return sums;
}

const Expr* narrowed(Formula& formula, const Expr* value, DType dtype) {
  if (value->is(ScalarOp::kCast) && value->operands[0]->dtype == dtype) return value->operands[0];
  if (value->kind == Expr::Kind::kConstant && value->code == 0) return formula.constant(dtype, 0);
  if (!value->is(ScalarOp::kWhere)) return nullptr;
  const Expr* a = narrowed(formula, value->operands[1], dtype);
  const Expr* b = narrowed(formula, value->operands[2], dtype);
  if (a == nullptr || b == nullptr) return nullptr;
  return formula.apply(ScalarOp::kWhere, dtype, {value->operands[0], a, b});
}

// The layouts are those of "Matrix Fragments for mma.m16n8k16" in the PTX manual.
Sums sum_on_tensor_cores(Grid& grid, TileShape shape, const SharedTile& left,
                         const SharedTile& right, const Index& stage) {
  passes::Variables& variables = grid.formula().variables;
  constexpr int64_t kWarpRows = kSmallestTensorTile.rows / kSquare;
  constexpr int64_t kWarpColumns = kSmallestTensorTile.columns / kSquare;
  static_assert(kWarpRows * kWarpColumns * kWarpSize == kBlockThreads);
  const Index warp = grid.thread() / kWarpSize;
  const Index lane = grid.thread() % kWarpSize;

  // A warp's part of the tile is made of squares.
  const Index square_row = variables.add(shape.rows / kSmallestTensorTile.rows);
  const Index square_column = variables.add(shape.columns / kSmallestTensorTile.columns);
  const Index square_depth = variables.add(shape.depth / kSquare);
  const Index first_row = (warp / kWarpColumns * span(square_row) + square_row) * kSquare;
  const Index first_column = (warp % kWarpColumns * span(square_column) + square_column) * kSquare;

  const auto load = [&](const SharedTile& tile, const Index& square, const Index& first,
                        const Index& side_half, const Index& depth_half) {
    const int buffer = grid.add_registers(kInt32, span(square).constant() * kFragmentRegisters);
    const Index line = lane % kHalf;
    const bool transposes = !tile.is_depth_innermost();
    const Index offset =
        tile.offset(stage, first + side_half * kHalf + (transposes ? 0 : line),
                    square_depth * kSquare + depth_half * kHalf + (transposes ? line : 0));
    return LoadMatrices{{buffer, square * kFragmentRegisters}, {tile.buffer(), offset}, transposes};
  };
  const Index matrix = lane / kHalf;
  const LoadMatrices a = load(left, square_row, first_row, matrix % 2, matrix / 2);
  const LoadMatrices b = load(right, square_column, first_column, matrix / 2, matrix % 2);

  const Index column_half = variables.add(2);
  const Index row_half = variables.add(2);
  const Index neighbour = variables.add(2);
  const Flattened products{without_constants({square_row, square_column, column_half})};
  const Index first_sum = products.position() * kFragmentRegisters;
  Sums sums{
      .buffer = grid.add_registers(kFloat32, products.extent().constant() * kFragmentRegisters),
      .rows = {square_row, row_half},
      .columns = {square_column, column_half, neighbour},
      .offset = first_sum + row_half * 2 + neighbour,
      .row = first_row + row_half * kHalf + lane / 4,
      .run = (first_column + column_half * kHalf) / 2 + lane % 4};
  const MultiplyMatrices multiply{grid.formula().buffers[left.buffer()].dtype,
                                  {sums.buffer, first_sum},
                                  a.fragments,
                                  {b.fragments.buffer, b.fragments.offset + column_half * 2}};
  sums.accumulate =
      unroll({square_depth}, unroll(products.counters, {a, b, multiply}), /*interleaves=*/false);
  return sums;
}

}  // namespace weft::codegen::nvptx
