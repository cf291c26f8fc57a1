// The layouts on tensor cores are those of "Matrix Fragments for mma.m16n8k16" in the PTX manual.

#include "weft/codegen/nvptx/tiles.h"

namespace weft::codegen::nvptx {
namespace {

/// One `ldmatrix` reads a square as four matrices of this side.
constexpr int64_t kHalf = kSquare / 2;
constexpr int64_t kFragmentRegisters = 4;
/// In multiply-adds of one thread.
constexpr int64_t kLongestUnrolled = 1024;

}  // namespace

Sums::Sums(Grid& grid, Tile tile, DType dtype, bool has_row_runs, bool has_column_runs)
    : grid_(&grid),
      tile_(tile),
      dtype_(dtype),
      buffer_(grid.add_registers(dtype, tile.sums_per_thread())) {
  passes::Variables& variables = grid.formula().variables;
  const Index part = grid.thread() / tile.threads();
  const Index row_part = part / tile.across % tile.down;
  const Index column_part = part % tile.across;
  const int64_t own_rows = tile.rows / tile.down;
  const int64_t own_columns = tile.columns / tile.across;
  slice_ = part / (tile.across * tile.down);

  if (tile.unit == Unit::kThread) {
    // Neighbouring threads take neighbouring runs.
    const auto counters = [&](int64_t count, bool has_runs) {
      const int64_t width = has_runs ? std::min(count, kWidestAccess / size_of(dtype)) : 1;
      return Shape{variables.add(count / width), variables.add(width)};
    };
    rows = counters(own_rows, has_row_runs);
    columns = counters(own_columns, has_column_runs);
    offset_ = Flattened{without_constants({rows[0], rows[1], columns[0], columns[1]})}.position();
    row = (rows[0] * tile.down + row_part) * span(rows[1]) + rows[1];
    run = columns[0] * tile.across + column_part;
    return;
  }
  const Index lane = grid.thread() % kWarpSize;
  rows = {variables.add(own_rows / kSquare), variables.add(2)};
  columns = {variables.add(own_columns / kSquare), variables.add(2), variables.add(2)};
  offset_ = Flattened{without_constants({rows[0], columns[0], columns[1], rows[1], columns[2]})}
                .position();
  first_row_ = row_part * own_rows + rows[0] * kSquare;
  first_column_ = column_part * own_columns;
  row = first_row_ + rows[1] * kHalf + lane / 4;
  run = (first_column_ + columns[0] * kSquare + columns[1] * kHalf) / 2 + lane % 4;
}

Team Sums::team() const { return {tile_.unit == Unit::kThread ? tile_.across : 4}; }

Statements Sums::for_each(Statements body) const {
  return unroll(rows, unroll(columns, std::move(body)));
}

Statements Sums::assign(const Expr* value) const {
  return for_each({Stores{{buffer_, offset_, value}}});
}

Statements Sums::clear() const { return assign(grid_->formula().constant(dtype_, 0)); }

Statements Sums::store(const Slot& in_rows, const Slot& in_columns, const Stores& stores) const {
  const If each_row{{in_rows.guard}, unroll(columns, {If{{in_columns.guard}, {stores}}})};
  return unroll(rows, {each_row}, /*interleaves=*/false);
}

Statements Sums::add_terms(TermAt term) const {
  Formula& formula = grid_->formula();
  const int64_t own_depth = tile_.depth / tile_.slices();
  const int64_t length = std::min(own_depth, kLongestUnrolled / tile_.sums_per_thread());
  const Index chunk = formula.variables.add(own_depth / length);
  const Index depth = formula.variables.add(length);
  const auto [each, guards] = term(row, column(), slice_ * own_depth + chunk * length + depth);
  const Expr* sum = formula.make({.kind = Expr::Kind::kReduce,
                                  .dtype = dtype_,
                                  .code = static_cast<int64_t>(Reducer::kSum),
                                  .guards = guards,
                                  .operands = {each},
                                  .ranges = {passes::whole(depth)}});
  grid_->set_loops(sum, {.ranges = {passes::whole(depth)},
                         .unrolled = formula.variables.used_by(depth),
                         .start = value()});
  return loop(chunk, 0, span(chunk), assign(sum));
}

Statements Sums::add_product(const Staged& left, const Staged& right) const {
  if (tile_.unit == Unit::kWarp) return by_warps(left, right);
  const auto term = [&](const Index& at_row, const Index& at_column, const Index& depth) {
    const auto read = [&](const Staged& factor, const Index& side) {
      return grid_->read(factor.tile.buffer(), factor.tile.offset(factor.stage, side, depth));
    };
    return Term{grid_->formula().apply(ScalarOp::kMul, dtype_,
                                       {read(left, at_row), read(right, at_column)}),
                {}};
  };
  return add_terms(term);
}

Statements Sums::add_product(const Sums& left, const Staged& right) const {
  if (tile_.unit == Unit::kThread) {
    const SharedTile shared(*grid_, left.tile_.merging_form(dtype_), 1);
    const Stores share{{shared.buffer(), shared.offset(0, left.row, left.column()), left.value()}};
    return in_order({left.for_each({share}), {Barrier{}}, add_product({shared}, right)});
  }
  // Two squares of sums lie in the registers as one of a left operand must.
  const int fragments = grid_->add_registers(kInt32, left.tile_.sums_per_thread() / 2);
  return in_order({{PackMatrices{right.tile.form().dtype, fragments, left.buffer_}},
                   by_warps(fragments, right)});
}

Statements Sums::by_warps(const Left& left, const Staged& right) const {
  const Index square_depth = grid_->formula().variables.add(tile_.depth / tile_.slices() / kSquare);
  const Index first_depth = (slice_ * span(square_depth) + square_depth) * kSquare;
  const Index line = grid_->thread() % kHalf;
  const Index matrix = grid_->thread() % kWarpSize / kHalf;

  Statements body;
  const auto load = [&](const Staged& factor, const Index& square, const Index& first,
                        const Index& side_half, const Index& depth_half) {
    const Place fragments{
        grid_->add_registers(kInt32, span(square).constant() * kFragmentRegisters),
        square * kFragmentRegisters};
    const bool transposes = !factor.tile.form().is_depth_innermost;
    const Index offset =
        factor.tile.offset(factor.stage, first + side_half * kHalf + (transposes ? 0 : line),
                           first_depth + depth_half * kHalf + (transposes ? line : 0));
    body.emplace_back(LoadMatrices{fragments, {factor.tile.buffer(), offset}, transposes});
    return fragments;
  };
  const auto* staged = std::get_if<Staged>(&left);
  const Place a = staged != nullptr ? load(*staged, rows[0], first_row_, matrix % 2, matrix / 2)
                                    : Place{std::get<int>(left), square_depth * kFragmentRegisters};
  const Place b =
      load(right, columns[0], first_column_ + columns[0] * kSquare, matrix / 2, matrix % 2);
  body.emplace_back(MultiplyMatrices{right.tile.form().dtype,
                                     {buffer_, offset_ - rows[1] * 2 - columns[2]},
                                     a,
                                     {b.buffer, b.offset + columns[1] * 2}});
  return unroll({square_depth}, unroll({rows[0], columns[0], columns[1]}, std::move(body)),
                /*interleaves=*/false);
}

Sums Sums::merge_slices(Statements& body) const {
  if (tile_.slices() == 1) return *this;
  const SharedTile shared(*grid_, tile_.merging_form(dtype_), tile_.slices());
  const int64_t width =
      std::min(tile_.rows * tile_.columns / kBlockThreads, kWidestAccess / size_of(dtype_));
  const int64_t across = tile_.columns / width;
  const Sums merged(*grid_,
                    {Unit::kThread, tile_.rows, tile_.columns, 1, kBlockThreads / across, across},
                    dtype_, false, true);
  const Expr* total = nullptr;
  for (int64_t slice = 0; slice < tile_.slices(); ++slice) {
    const Expr* part =
        grid_->read(shared.buffer(), shared.offset(slice, merged.row, merged.column()));
    total = slice == 0 ? part : grid_->formula().apply(ScalarOp::kAdd, dtype_, {total, part});
  }
  const Stores share{{shared.buffer(), shared.offset(slice_, row, column()), value()}};
  append(body, in_order({for_each({share}), {Barrier{}}, merged.assign(total)}));
  return merged;
}

}  // namespace weft::codegen::nvptx
