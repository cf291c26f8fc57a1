// The schedule of attention:
//
//   for each of the block's tiles of rows:
//     for each tile of keys that the mask does not hide whole:
//       queries × keys, from registers into shared memory
//       a few threads for each row raise its maximum, and leave its weights in shared memory
//       sums = sums × shrinkage + weights × values, in registers
//     the rest of the nest, on sums / totals

#include <limits>

#include "weft/codegen/attention_match.h"
#include "weft/codegen/nvptx/schedules.h"
#include "weft/codegen/nvptx/tiles.h"
#include "weft/runtime/check.h"

namespace weft::codegen::nvptx {
namespace {

/// What a thread may hold of the running sums.
constexpr int64_t kMostSumBytes = 128;

/// The tiles' sizes, and what their operands are stored as.
struct Blocking {
  DType dtype, operand_dtype;
  int64_t rows, keys, depth, columns;

  bool uses_tensor_cores() const { return operand_dtype != dtype; }

  bool fits() const {
    const auto bytes = [](DType type, int64_t lines, int64_t length) {
      return lines * ((length * size_of(type)) + kWidestAccess);
    };
    const int64_t operands =
        uses_tensor_cores()
            ? bytes(operand_dtype, rows + keys, depth) + bytes(operand_dtype, rows, keys)
            : bytes(dtype, depth, rows) + bytes(dtype, depth, keys);
    const int64_t shared =
        operands + bytes(dtype, keys + 2, rows) + bytes(operand_dtype, keys, columns);
    return shared <= kSharedBytes &&
           rows * columns * size_of(dtype) <= kMostSumBytes * kBlockThreads;
  }
};

Blocking choose_blocking(Formula& formula, const Attention& match) {
  const DType dtype = match.whole->dtype;
  const int64_t columns = power_of_two_above(match.columns.extent().constant());
  std::vector<Blocking> choices;
  for (const DType half : {kFloat16, kBFloat16}) {
    const auto is_half = [&](const Expr* operand) {
      return narrowed(formula, operand, half) != nullptr;
    };
    if (dtype != kFloat32 || match.product == nullptr || !is_half(match.query) ||
        !is_half(match.key) || !is_half(match.value))
      continue;
    for (const int64_t rows : {64, 32})
      choices.push_back({dtype, half, rows, kSmallestTensorTile.columns, 32,
                         std::max(columns, kSmallestTensorTile.columns)});
  }
  for (const int64_t keys : {32, 16}) {
    for (const int64_t rows : {64, 32, 16}) {
      if (rows == 16 || rows < 2 * sym::estimate(match.rows.extent()))
        choices.push_back({dtype, dtype, rows, keys, 16, std::max(columns, kThreadsAlongSide)});
    }
  }
  const auto best = std::ranges::find_if(choices, &Blocking::fits);
  WEFT_ASSERT(best != choices.end());
  return *best;
}

class AttentionScheduler {
 public:
  AttentionScheduler(Formula& formula, const Nest& nest, Attention match)
      : formula_(formula),
        variables_(formula.variables),
        nest_(nest),
        match_(std::move(match)),
        grid_(formula),
        size_(choose_blocking(formula, match_)),
        dtype_(size_.dtype),
        team_{kBlockThreads / size_.rows},
        scores_(grid_, dtype_, size_.rows, size_.keys, 1, false),
        weights_(size_.uses_tensor_cores() ? operand_tile(size_.rows, size_.keys) : scores_),
        shrinkages_(grid_.add_shared(dtype_, size_.rows)),
        totals_(grid_.add_shared(dtype_, size_.rows)),
        highest_(grid_.add_registers(dtype_, 1)),
        total_(grid_.add_registers(dtype_, 1)),
        row_tile_(variables_.add(sym::ceil_divide(match_.rows.extent(), size_.rows))),
        key_tile_(variables_.add(sym::ceil_divide(match_.keys.extent(), size_.keys))),
        member_(variables_.add(team_.size)),
        own_row_(grid_.thread() / team_.size) {}

  Phase run() {
    const SharedTile values(grid_, size_.operand_dtype, size_.columns, size_.keys, 1, false);
    const Sums sums = multiply({size_.rows, size_.columns, size_.keys}, weights_, values);
    const Expr* sum = grid_.read(sums.buffer, sums.offset);
    const Stores shrink{{sums.buffer, sums.offset,
                         apply(ScalarOp::kMul, {sum, grid_.read(shrinkages_, sums.row)})}};
    const Statements step =
        in_order({multiply_queries(),
                  weigh(),
                  stage(values, match_.value, {match_.keys, key_tile_, size_.keys},
                        {match_.columns, 0, size_.columns}, false),
                  {Barrier{}},
                  for_each_sum(sums, {shrink}),
                  sums.accumulate,
                  {Barrier{}}});

    const Stores start{{highest_, 0, formula_.constant(dtype_, lowest_finite(dtype_))},
                       {total_, 0, formula_.constant(dtype_, 0)}};
    Statements body =
        in_order({{start},
                  sums.clear(formula_),
                  loop(key_tile_, 0, span(key_tile_), if_visible(step)),
                  {by_first_member({totals_, own_row_, grid_.read(total_, 0)}), Barrier{}},
                  epilogue(sums),
                  {Barrier{}}});
    body = {Let{member_, grid_.thread() % team_.size, std::move(body)}};

    Flattened tasks = match_.batch;
    llvm::append_range(tasks.counters, without_constants({row_tile_}));
    return grid_.finish(grid_.for_each_block(tasks, std::move(body)),
                        concat("attention of ", match_.rows.extent(), " rows to ",
                               match_.keys.extent(), " keys in ", size_.rows, "x", size_.keys,
                               " tiles", size_.uses_tensor_cores() ? " on tensor cores" : ""));
  }

 private:
  /// Tile `tile`, of `length`, along some counters.
  struct Stretch {
    const Flattened& counters;
    Index tile;
    int64_t length;
  };

  const Expr* apply(ScalarOp op, llvm::ArrayRef<const Expr*> operands) {
    return formula_.apply(op, dtype_, operands);
  }
  const Expr* or_else(const Shape& guards, const Expr* value, double otherwise) {
    return formula_.apply(
        ScalarOp::kWhere, value->dtype,
        {inside(formula_, guards), value, formula_.constant(value->dtype, otherwise)});
  }
  SharedTile operand_tile(int64_t side, int64_t depth) {
    return {grid_, size_.operand_dtype, side, depth, 1, size_.uses_tensor_cores()};
  }
  static Statements for_each_sum(const Sums& sums, Statements body) {
    return unroll(sums.rows, unroll(sums.columns, std::move(body)));
  }
  If by_first_member(const Store& store) const { return {{-member_}, {Stores{store}}}; }

  /// Over a thread's `copies`, and then over its team, of which it is `member`.
  const Expr* reduce(Reducer reducer, const Expr* term, const Index& copies, const Index& member,
                     Team team) {
    Expr all{.kind = Expr::Kind::kReduce,
             .dtype = term->dtype,
             .code = static_cast<int64_t>(reducer),
             .operands = {term}};
    ReductionLoops loops{.ranges = {}, .unrolled = variables_.used_by(copies), .team = team};
    for (const Index& counter : without_constants({copies}))
      loops.ranges.push_back(passes::whole(counter));
    all.ranges.assign(loops.ranges.begin(), loops.ranges.end());
    all.ranges.push_back(passes::whole(member));
    const Expr* result = formula_.make(std::move(all));
    grid_.set_loops(result, std::move(loops));
    return result;
  }

  /// The counters for a row and a key of these tiles. Past the end, they repeat the last.
  Substitution at(const Index& row, const Index& key) const {
    Substitution position;
    match_.rows.bind(Slot(row_tile_ * size_.rows + row, 0, match_.rows.extent()).clamped, position);
    match_.keys.bind(key_slot(key).clamped, position);
    return position;
  }
  Slot key_slot(const Index& key) const {
    return {key_tile_ * size_.keys + key, 0, match_.keys.extent()};
  }

  Sums multiply(TileShape shape, const SharedTile& left, const SharedTile& right) {
    if (size_.uses_tensor_cores()) return sum_on_tensor_cores(grid_, shape, left, right, 0);
    return sum_in_registers(
        grid_, shape, dtype_, [&](const Index& row, const Index& column, const Index& depth) {
          return Term{
              apply(ScalarOp::kMul, {grid_.read(left.buffer(), left.offset(0, row, depth)),
                                     grid_.read(right.buffer(), right.offset(0, column, depth))}),
              {}};
        });
  }

  /// Brings a tile of `operand` into shared memory, with zeros past its ends. Neighbouring threads
  /// read along `inner`, which is the tile's depth or its side.
  Statements stage(const SharedTile& tile, const Expr* operand, const Stretch& outer,
                   const Stretch& inner, bool is_inner_depth) {
    const int64_t each = outer.length * inner.length / kBlockThreads;
    const int64_t width = std::min(each, kWidestAccess / size_of(size_.operand_dtype));
    const Index step = variables_.add(each / width);
    const Index lane = variables_.add(width);
    const int64_t runs = inner.length / width;
    const Index line = (step * kBlockThreads + grid_.thread()) / runs;
    const Index run = (step * kBlockThreads + grid_.thread()) % runs;
    const Slot at_outer(outer.tile * outer.length + line, 0, outer.counters.extent());
    const Slot at_inner(inner.tile * runs + run, lane, inner.counters.extent());
    Substitution position;
    outer.counters.bind(at_outer.clamped, position);
    inner.counters.bind(at_inner.clamped, position);
    if (size_.uses_tensor_cores()) operand = narrowed(formula_, operand, size_.operand_dtype);
    const Expr* value =
        or_else({at_outer.guard, at_inner.guard}, formula_.substitute(operand, position), 0);
    const Index along = run * width + lane;
    const Index offset = is_inner_depth ? tile.offset(0, line, along) : tile.offset(0, along, line);
    return unroll({step, lane}, {Stores{{tile.buffer(), offset, value}}});
  }

  Statements if_visible(Statements body) {
    if (match_.is_visible == nullptr || key_tile_.is_constant()) return body;
    const Index thread = variables_.add(kBlockThreads);
    const Index copy = variables_.add(size_.rows * size_.keys / kBlockThreads);
    const Index element = copy * kBlockThreads + thread;
    const Expr* seen =
        formula_.substitute(match_.is_visible, at(element / size_.keys, element % size_.keys));
    const Expr* any = reduce(Reducer::kMax, formula_.apply(ScalarOp::kCast, kInt32, seen), copy,
                             thread, {kBlockThreads});
    const int flag = grid_.add_registers(kInt64, 1);
    return {Let{thread,
                grid_.thread(),
                {Stores{{flag, 0, formula_.apply(ScalarOp::kCast, kInt64, any)}}}},
            If{{formula_.as_index(grid_.read(flag, 0)) - 1}, std::move(body)}};
  }

  Statements multiply_queries() {
    if (match_.product == nullptr) return {};
    const SharedTile queries = operand_tile(size_.rows, size_.depth);
    const SharedTile keys = operand_tile(size_.keys, size_.depth);
    const Index depth_tile = variables_.add(sym::ceil_divide(match_.depth.extent(), size_.depth));
    const Stretch depth{match_.depth, depth_tile, size_.depth};
    const Sums sums = multiply({size_.rows, size_.keys, size_.depth}, queries, keys);
    const Statements step =
        in_order({stage(queries, match_.query, {match_.rows, row_tile_, size_.rows}, depth, true),
                  stage(keys, match_.key, {match_.keys, key_tile_, size_.keys}, depth, true),
                  {Barrier{}},
                  sums.accumulate,
                  {Barrier{}}});
    const Stores share{{scores_.buffer(), scores_.offset(0, sums.row, sums.column()),
                        grid_.read(sums.buffer, sums.offset)}};
    return in_order({sums.clear(formula_),
                     loop(depth_tile, 0, span(depth_tile), step),
                     for_each_sum(sums, {share}),
                     {Barrier{}}});
  }

  Statements weigh() {
    const Index copy = variables_.add(size_.keys / team_.size);
    const Index key = copy * team_.size + member_;
    const Substitution position = at(own_row_, key);
    const int own = grid_.add_registers(dtype_, span(copy).constant());
    Stores score{{own, copy,
                  or_else({key_slot(key).guard}, formula_.substitute(match_.score, position),
                          -std::numeric_limits<double>::infinity())}};
    if (match_.product != nullptr) {
      formula_.replace(score, {{formula_.substitute(match_.product, position),
                                grid_.read(scores_.buffer(), scores_.offset(0, own_row_, key))}});
    }
    grid_.reduce_serially(score);

    const auto power = [&](const Expr* x, const Expr* shift) {
      return apply(ScalarOp::kExp, apply(ScalarOp::kSub, {x, shift}));
    };
    const Expr* held = grid_.read(own, copy);
    const Expr* highest = grid_.read(highest_, 0);
    const Expr* raised =
        apply(ScalarOp::kMaximum, {highest, reduce(Reducer::kMax, held, copy, member_, team_)});
    const int shrinkage = grid_.add_registers(dtype_, 1);
    const Expr* kept = apply(ScalarOp::kMul, {grid_.read(total_, 0), grid_.read(shrinkage, 0)});
    const Expr* weight = size_.uses_tensor_cores()
                             ? formula_.apply(ScalarOp::kCast, size_.operand_dtype, held)
                             : held;
    return in_order(
        {unroll({copy}, {score}),
         {Stores{{shrinkage, 0, power(highest, raised)}, {highest_, 0, raised}}},
         unroll({copy}, {Stores{{own, copy, power(held, highest)}},
                         Stores{{weights_.buffer(), weights_.offset(0, own_row_, key), weight}}}),
         {Stores{
              {total_, 0,
               apply(ScalarOp::kAdd, {kept, reduce(Reducer::kSum, held, copy, member_, team_)})}},
          by_first_member({shrinkages_, own_row_, grid_.read(shrinkage, 0)})}});
  }

  Statements epilogue(const Sums& sums) {
    const Slot row(row_tile_ * size_.rows + sums.row, 0, match_.rows.extent());
    const Slot column(sums.run, sums.columns.back(), match_.columns.extent());
    Substitution position;
    match_.rows.bind(row.position, position);
    match_.columns.bind(column.position, position);
    Stores stores = nest_.stores;
    formula_.replace(stores,
                     {{match_.whole, apply(ScalarOp::kDiv, {grid_.read(sums.buffer, sums.offset),
                                                            grid_.read(totals_, sums.row)})}});
    formula_.substitute(stores, position);
    return sums.store(row, column, stores);
  }

  Formula& formula_;
  passes::Variables& variables_;
  const Nest& nest_;
  Attention match_;
  Grid grid_;
  Blocking size_;
  DType dtype_;
  /// The threads of one row. Each has the row's maximum and total in its registers.
  Team team_;
  SharedTile scores_, weights_;
  int shrinkages_, totals_, highest_, total_;
  Index row_tile_, key_tile_, member_, own_row_;
};

}  // namespace

std::optional<Phase> schedule_attention(Formula& formula, const Nest& nest) {
  std::optional<Attention> match = match_attention(formula, nest);
  if (!match) return std::nullopt;
  return AttentionScheduler(formula, nest, *std::move(match)).run();
}

}  // namespace weft::codegen::nvptx
