// The schedule of attention:
//
//   for each of the block's tiles of rows:
//     for each tile of keys, from the first to the last that the mask may show:
//       start moving later keys and values into shared memory
//       scores = queries × keys, in registers
//       the few threads of each row raise its maximum, and turn the scores into weights
//       sums = sums × shrinkage + weights × values, in registers
//     the rest of the nest, on sums / totals

#include <ranges>

#include "weft/codegen/nvptx/schedules.h"
#include "weft/codegen/nvptx/tiles.h"
#include "weft/codegen/tile_mask.h"
#include "weft/runtime/check.h"

namespace weft::codegen::nvptx {
namespace {

/// What a thread may hold of the scores and the running sums.
constexpr int64_t kMostBytesHeld = 640;
constexpr int64_t kMostBytesHeldWithoutTensorCores = 384;

/// The tiles of the two products. If the first is shallower than the queries, they and the keys
/// pass through shared memory a part at a time.
struct Tiles {
  Tile scores, sums;
  int64_t stages;
  bool is_whole_depth;
};

struct Operands {
  /// Empty unless the scores come from a product.
  std::optional<Operand> query, key;
  Operand value;
};

/// As 16-bit floats, if all three were widened from them.
Operands read_operands(Formula& formula, const Attention& match) {
  std::array all{match.query, match.key, match.value};
  for (const DType half : {kFloat16, kBFloat16}) {
    if (match.whole->dtype != kFloat32 || match.product == nullptr) break;
    std::array narrow = all;
    for (const Expr*& operand : narrow) operand = narrowed(formula, operand, half);
    if (llvm::is_contained(narrow, nullptr)) continue;
    all = narrow;
    break;
  }
  Operands operands{.query = {}, .key = {}, .value{formula, all[2], match.columns, match.keys}};
  if (match.product == nullptr) return operands;
  operands.query.emplace(formula, all[0], match.rows, match.depth, /*only_along_depth=*/true);
  operands.key.emplace(formula, all[1], match.keys, match.depth);
  return operands;
}

bool fits(const Tiles& tiles, const Operands& operands, DType dtype) {
  const auto& [scores, sums, stages, is_whole_depth] = tiles;
  const bool is_plain = scores.unit == Unit::kThread;
  int64_t shared = stages * sums.form_for(operands.value, sums.columns).bytes();
  if (is_plain) shared += scores.merging_form(dtype).bytes();
  if (operands.query && operands.key) {
    shared += scores.form_for(*operands.query, scores.rows).bytes() +
              (stages * scores.form_for(*operands.key, scores.columns).bytes());
  }
  return shared <= kSharedBytes &&
         (scores.sums_per_thread() + sums.sums_per_thread()) * size_of(dtype) <=
             (is_plain ? kMostBytesHeldWithoutTensorCores : kMostBytesHeld);
}

/// The largest that fit, with no more rows than keep the GPU busy.
Tiles choose_tiles(const Attention& match, const Operands& operands) {
  const DType dtype = match.whole->dtype;
  const int64_t columns = std::max(power_of_two_above(match.columns.extent().constant()), kSquare);
  const SymInt depth = match.depth.extent();
  const int64_t whole_depth = std::max(power_of_two_above(sym::estimate(depth)), kSquare);
  const int64_t rows = sym::estimate(match.rows.extent());
  const int64_t keys = sym::estimate(match.keys.extent());

  const bool is_plain = operands.value.value->dtype == dtype;
  const Unit unit = is_plain ? Unit::kThread : Unit::kWarp;
  const auto [down, across] = is_plain ? std::pair(16, 16) : std::pair(8, 1);
  const IntList heights = is_plain ? IntList{128, 64, 32, 16} : IntList{128};
  for (const auto [is_whole_depth, length, height, stages] : std::views::cartesian_product(
           std::array{true, false}, std::array{128, 64, 32, 16}, heights, std::array{2, 1})) {
    const bool leaves_idle =
        sym::estimate(match.batch.extent()) * ceil_divide(rows, height) < kMultiprocessors / 2;
    if ((is_whole_depth ? !depth.is_constant() : stages > 1) ||
        (length > kSquare && length >= 2 * keys) || (is_plain && length > 64) ||
        (height > heights.back() && (height >= 2 * rows || leaves_idle)))
      continue;
    const Tiles tiles{{unit, height, length, is_whole_depth ? whole_depth : kSquare, down, across},
                      {unit, height, columns, length, down, across},
                      sym::provably_less(match.keys.extent(), length + 1) ? 1 : stages,
                      is_whole_depth};
    if (fits(tiles, operands, dtype)) return tiles;
  }
  fail("internal error in Weft: no tiles fit an attention");
}

class AttentionScheduler {
 public:
  AttentionScheduler(Formula& formula, const Nest& nest, Attention match)
      : formula_(formula),
        variables_(formula.variables),
        nest_(nest),
        match_(std::move(match)),
        dtype_(match_.whole->dtype),
        grid_(formula),
        operands_(read_operands(formula, match_)),
        tiles_(choose_tiles(match_, operands_)),
        scores_(grid_, tiles_.scores, dtype_, false,
                operands_.key && !operands_.key->is_along_depth),
        sums_(grid_, tiles_.sums, dtype_, false, !operands_.value.is_along_depth),
        row_tile_(variables_.add(sym::ceil_divide(match_.rows.extent(), tiles_.scores.rows))),
        key_tiles_(sym::ceil_divide(match_.keys.extent(), tiles_.scores.columns)),
        key_tile_(variables_.add(key_tiles_)),
        member_(variables_.add(scores_.team().size)),
        highest_(add_row_registers()),
        shrinkage_(add_row_registers()),
        total_(add_row_registers()) {}

  Phase run() {
    const Pipeline pipeline(grid_, key_tiles_, key_tiles_, tiles_.stages);
    const SharedTile values(grid_, tiles_.sums.form_for(operands_.value, tiles_.sums.columns),
                            tiles_.stages);
    Transfer transfer;
    transfer.add(grid_, operands_.value, values, 0, pipeline.next_tile(), pipeline.next_stage());
    Statements body =
        in_order({set_rows(highest_, formula_.constant(dtype_, lowest_finite(dtype_))),
                  set_rows(total_, formula_.constant(dtype_, 0)), sums_.clear()});
    const auto [first, count] = find_visible_tiles(body);
    const Statements step =
        in_order({multiply_queries(pipeline, transfer, body), score(), weigh(),
                  sums_.assign(apply(ScalarOp::kMul, {sums_.value(), of_row(shrinkage_, sums_)})),
                  sums_.add_product(scores_, {values, pipeline.stage()})});
    append(body,
           pipeline.run(first, count, transfer, {Let{key_tile_, first + pipeline.step(), step}}));
    append(body, epilogue());

    // Under a causal mask the last rows take longest, so they start first.
    const Index from_last = variables_.add(span(row_tile_));
    body = {Let{row_tile_,
                span(row_tile_) - 1 - from_last,
                {Let{member_, grid_.thread() % span(member_), std::move(body)}}}};
    Flattened tasks = match_.batch;
    llvm::append_range(tasks.counters, without_constants({from_last}));
    return grid_.finish(
        grid_.for_each_block(tasks, std::move(body)),
        concat("attention of ", match_.rows.extent(), " rows to ", match_.keys.extent(),
               " keys in ", tiles_.scores.rows, "x", tiles_.scores.columns, " tiles",
               tiles_.scores.unit == Unit::kThread ? "" : " on tensor cores"));
  }

 private:
  const Expr* apply(ScalarOp op, llvm::ArrayRef<const Expr*> operands) {
    return formula_.apply(op, dtype_, operands);
  }

  // Both products give a thread the same rows.
  static Flattened own_rows(const Sums& sums) { return {without_constants(sums.rows)}; }
  int add_row_registers() {
    return grid_.add_registers(dtype_, own_rows(scores_).extent().constant());
  }
  const Expr* of_row(int buffer, const Sums& sums) const {
    return grid_.read(buffer, own_rows(sums).position());
  }
  Statements set_rows(int buffer, const Expr* value) const {
    return unroll(scores_.rows, {Stores{{buffer, own_rows(scores_).position(), value}}});
  }

  /// Over a thread's own `counters`, and then over the team of which it is `member`.
  const Expr* reduce(Reducer reducer, const Expr* term, const Shape& counters,
                     const Index& member) {
    Expr all{.kind = Expr::Kind::kReduce,
             .dtype = term->dtype,
             .code = static_cast<int64_t>(reducer),
             .operands = {term},
             .ranges = llvm::map_to_vector<1>(without_constants(counters), passes::whole)};
    ReductionLoops loops{.ranges = {all.ranges.begin(), all.ranges.end()},
                         .unrolled = variables_.used_by(scores_.columns),
                         .team = {span(member).constant()}};
    if (!member.is_constant()) all.ranges.push_back(passes::whole(member));
    const Expr* result = formula_.make(std::move(all));
    grid_.set_loops(result, std::move(loops));
    return result;
  }

  /// An integer that all the block's threads agree on, computed where `body` ends.
  Index evaluate(const Expr* value, Statements& body) {
    const Expr* wide = formula_.apply(ScalarOp::kCast, kInt64, value);
    body.emplace_back(Evaluate{{wide}});
    return formula_.as_index(wide);
  }

  TileMask mask_over(const Index& key_tile) const {
    const auto stretch = [](const Flattened& side, const Index& tile, int64_t length) {
      return TileMask::Stretch{tile * length, sym::min((tile + 1) * length, side.extent()) - 1};
    };
    return {formula_, match_, stretch(match_.rows, row_tile_, tiles_.scores.rows),
            stretch(match_.keys, key_tile, tiles_.scores.columns)};
  }

  /// The first tile of keys that the mask may show, and how many follow up to the last. Each warp
  /// finds them by itself.
  std::pair<Index, Index> find_visible_tiles(Statements& body) {
    const Index round = variables_.add(sym::ceil_divide(key_tiles_, kWarpSize));
    const Index lane = variables_.add(kWarpSize);
    const Index tile = sym::min(round * kWarpSize + lane, key_tiles_ - 1);
    const Expr* is_hidden = key_tiles_ == 1 ? nullptr : mask_over(tile).hides_all();
    if (is_hidden == nullptr) return {0, key_tiles_};

    const auto extreme = [&](Reducer reducer, const Index& if_hidden) {
      const Expr* candidate =
          formula_.apply(ScalarOp::kWhere, kInt64,
                         {is_hidden, as_value(formula_, if_hidden), as_value(formula_, tile)});
      Statements search;
      const Index found = evaluate(reduce(reducer, candidate, {round}, lane), search);
      body.emplace_back(Let{lane, grid_.thread() % kWarpSize, std::move(search)});
      // This tells the emitter that 32 bits are enough.
      return sym::min(sym::max(found, 0), key_tiles_ - 1);
    };
    const Index first = extreme(Reducer::kMin, key_tiles_ - 1);
    return {first, sym::max(extreme(Reducer::kMax, 0) - first + 1, 1)};
  }

  /// Adds the keys to `transfer`, and the queries to what comes `before` the loop, if both fit.
  Statements multiply_queries(const Pipeline& pipeline, Transfer& transfer, Statements& before) {
    if (!operands_.query || !operands_.key) return {};
    const Tile& tile = tiles_.scores;
    const SharedTile queries(grid_, tile.form_for(*operands_.query, tile.rows), 1);
    const SharedTile keys(grid_, tile.form_for(*operands_.key, tile.columns), tiles_.stages);
    const Index part = variables_.add(sym::ceil_divide(match_.depth.extent(), tile.depth));
    Transfer own;
    own.add(grid_, *operands_.query, queries, row_tile_, part, 0);
    if (tiles_.is_whole_depth) {
      // The pipeline's first wait covers these.
      append(before, in_order({own.copies, own.loads, own.stores}));
      transfer.add(grid_, *operands_.key, keys, pipeline.next_tile(), 0, pipeline.next_stage());
      return in_order({scores_.clear(), scores_.add_product({queries}, {keys, pipeline.stage()})});
    }
    own.add(grid_, *operands_.key, keys, key_tile_, part, 0);
    const Statements step =
        in_order({own.at_once(), scores_.add_product({queries}, {keys}), {Barrier{}}});
    return in_order({scores_.clear(), loop(part, 0, span(part), step)});
  }

  /// From the products to the scores. Past the end, rows repeat and keys are hidden.
  Statements score() {
    const Index last_key = match_.keys.extent() - 1;
    const Index first_key = key_tile_ * tiles_.scores.columns;
    const auto assign = [&](const Expr* score, bool is_inside) {
      const Slot row(row_tile_ * tiles_.scores.rows + scores_.row, 0, match_.rows.extent());
      const Slot key(first_key + scores_.column(), 0, match_.keys.extent());
      Substitution position;
      match_.rows.bind(row.clamped, position);
      match_.keys.bind(is_inside ? key.position : key.clamped, position);
      Stores value{{0, 0, formula_.substitute(score, position)}};
      if (match_.product != nullptr)
        formula_.replace(value, {{formula_.substitute(match_.product, position), scores_.value()}});
      grid_.reduce_serially(value);
      if (is_inside) return scores_.assign(value[0].value);
      return scores_.assign(apply(ScalarOp::kWhere, {inside(formula_, {key.guard}), value[0].value,
                                                     formula_.constant(dtype_, -HUGE_VAL)}));
    };
    const auto [plain, condition] = mask_over(key_tile_).unmasked();
    if (condition == nullptr || key_tile_.is_constant()) return assign(match_.score, false);

    Statements body;
    const Expr* is_whole = inside(formula_, {last_key - first_key - (tiles_.scores.columns - 1)});
    const Index is_plain =
        evaluate(formula_.apply(ScalarOp::kAnd, kBool, {condition, is_whole}), body);
    body.emplace_back(If{{is_plain - 1}, assign(plain, true), assign(match_.score, false)});
    return body;
  }

  /// From the scores to the weights. Each thread totals its own.
  Statements weigh() {
    const Expr* highest = of_row(highest_, scores_);
    const auto weight = [&](const Expr* score, const Expr* shift) {
      return formula_.make({.kind = Expr::Kind::kWeight,
                            .dtype = dtype_,
                            .operands = {apply(ScalarOp::kSub, {score, shift})}});
    };
    const Expr* raised =
        apply(ScalarOp::kMaximum,
              {highest, reduce(Reducer::kMax, scores_.value(), scores_.columns, member_)});
    const Index row = own_rows(scores_).position();
    const Expr* kept =
        apply(ScalarOp::kMul, {of_row(total_, scores_), of_row(shrinkage_, scores_)});
    const Expr* added = reduce(Reducer::kSum, scores_.value(), scores_.columns, 0);
    return in_order({unroll(scores_.rows, {Stores{{shrinkage_, row, weight(highest, raised)},
                                                  {highest_, row, raised}}}),
                     scores_.assign(weight(scores_.value(), highest)),
                     set_rows(total_, apply(ScalarOp::kAdd, {kept, added}))});
  }

  Statements epilogue() {
    const Slot row(row_tile_ * tiles_.sums.rows + sums_.row, 0, match_.rows.extent());
    const Slot column(sums_.run, sums_.columns.back(), match_.columns.extent());
    Substitution position;
    match_.rows.bind(row.position, position);
    match_.columns.bind(column.position, position);
    Stores stores = nest_.stores;
    formula_.replace(
        stores, {{match_.whole, apply(ScalarOp::kMul, {sums_.value(), of_row(total_, sums_)})}});
    formula_.substitute(stores, position);
    const Expr* total = reduce(Reducer::kSum, of_row(total_, scores_), {}, member_);
    return in_order({set_rows(total_, apply(ScalarOp::kDiv, {formula_.constant(dtype_, 1), total})),
                     sums_.store(row, column, stores)});
  }

  Formula& formula_;
  passes::Variables& variables_;
  const Nest& nest_;
  Attention match_;
  DType dtype_;
  Grid grid_;
  Operands operands_;
  Tiles tiles_;
  Sums scores_, sums_;
  Index row_tile_;
  SymInt key_tiles_;
  Index key_tile_, member_;
  /// Registers, with a number for each of a thread's rows.
  int highest_, shrinkage_, total_;
};

}  // namespace

std::optional<Phase> schedule_attention(Formula& formula, const Nest& nest) {
  std::optional<Attention> match = match_attention(formula, nest);
  if (!match) return std::nullopt;
  return AttentionScheduler(formula, nest, *std::move(match)).run();
}

}  // namespace weft::codegen::nvptx
