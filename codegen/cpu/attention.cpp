// The schedule of attention. A tile of rows runs across the lanes, so a row's maximum and sum need
// no horizontal reduction, and every operand but the queries is broadcast from the cache:
//
//   for each of the worker's groups of tiles:
//     transpose its queries
//     for each block of keys that the mask does not hide whole:
//       copy the keys and their values, once for the group
//       for each tile, up to the last key that it can see:
//         scores[key][row] = keys × queries, in registers
//         raise each row's maximum, and exponentiate
//         sums[column][row] = sums × shrinkage + values × weights, in registers
//     the rest of the nest, on sums / totals

#include <numeric>

#include "weft/codegen/backend.h"
#include "weft/codegen/block_mask.h"
#include "weft/codegen/cpu/block.h"
#include "weft/runtime/check.h"

namespace weft::codegen::cpu {
namespace {

using passes::Substitution;

constexpr int64_t kMostKeysInBlock = 64;
/// Copying a block of keys takes little time beside its products with this many rows.
constexpr int64_t kMostRowsInGroup = 256;
/// Groups shrink until there are this many for the workers to share.
constexpr int64_t kEnoughTasks = 16;

class AttentionScheduler {
 public:
  AttentionScheduler(const Context& context, const Nest& nest, Attention match)
      : context_(context),
        formula_(context.formula),
        variables_(formula_.variables),
        nest_(nest),
        match_(std::move(match)),
        dtype_(match_.whole->dtype),
        lanes_(context.machine.lanes(dtype_)),
        width_(context.machine.panel_width(sym::estimate(match_.rows.extent()), dtype_)),
        vectors_(width_ / lanes_),
        height_(std::min<int64_t>((context.machine.vector_registers - vectors_ - 1) / vectors_, 8)),
        tiles_(tiles_in_group()) {
    const SymInt keys = match_.keys.extent();
    const int64_t blocks = sym::ceil_divide(sym::estimate(keys), kMostKeysInBlock).constant();
    length_ = keys.is_constant() ? sym::ceil_divide(keys, blocks).constant() : kMostKeysInBlock;
    key_block_ = variables_.add(sym::ceil_divide(keys, length_));
    valid_keys_ = clipped(length_, keys, key_block_ * length_);

    const SymInt rows = match_.rows.extent();
    const SymInt groups = sym::ceil_divide(rows, tiles_ * width_);
    tasks_ = match_.batch.extent() * groups;
    task_ = variables_.add(tasks_);
    tile_ = variables_.add(tiles_);
    match_.batch.bind(task_ / groups, batch_);
    const auto piece = [&](const Index& first, int64_t most) {
      return BlockMask::Side{first, clipped(most, rows, first), most};
    };
    group_ = piece(task_ % groups * tiles_ * width_, tiles_ * width_);
    rows_ = piece(group_.first + tile_ * width_, width_);

    queries_ = scratch(tiles_ * match_.depth.extent() * width_);
    weights_ = scratch(length_ * width_);
    sums_ = scratch(tiles_ * match_.columns.extent() * width_);
    statistics_ = scratch(tiles_ * kStatistics * width_);
  }

  Statements run() {
    Statements task = for_each_tile(start_rows());
    append(task, loop(key_block_, 0, sym::ceil_divide(match_.keys.extent(), length_), add_block()));
    append(task, for_each_tile(finish_rows()));

    const SymInt work =
        match_.keys.extent() * (match_.depth.extent() + match_.columns.extent() + 16);
    context_.phase.useful_workers = useful_workers(tasks_ * work * tiles_ * vectors_, tasks_);
    context_.phase.summary =
        concat("attention of ", match_.rows.extent(), " rows to ", match_.keys.extent(),
               " keys in ", width_, "x", length_, " blocks");
    if (task_.is_constant()) return task;
    // Under a causal mask later rows cost more, so the workers take turns, there and back again.
    const Index round = variables_.add(tasks_);
    const Index turn = round * workers() + worker() + round % 2 * (workers() - 1 - 2 * worker());
    return loop(round, 0, sym::ceil_divide(tasks_, workers()),
                {If{{tasks_ - 1 - turn}, {Let{task_, turn, std::move(task)}}}});
  }

 private:
  enum Statistic : uint8_t { kHighest, kTotal, kShrinkage, kStatistics };

  int64_t tiles_in_group() const {
    const auto pieces = [](int64_t whole, int64_t piece) { return (whole + piece - 1) / piece; };
    const int64_t tiles = pieces(sym::estimate(match_.rows.extent()), width_);
    const int64_t batch = std::max<int64_t>(sym::estimate(match_.batch.extent()), 1);
    const int64_t groups =
        std::max(pieces(tiles * width_, kMostRowsInGroup), pieces(kEnoughTasks, batch));
    return std::max<int64_t>(pieces(tiles, groups), 1);
  }

  int scratch(const SymInt& elements) {
    return formula_.add_buffer(KernelBuffer::Space::kScratch, dtype_, elements);
  }
  const Expr* load(int buffer, const Index& offset) {
    return formula_.load(buffer, offset, enclosing_);
  }
  const Expr* apply(ScalarOp op, llvm::ArrayRef<const Expr*> operands) {
    return formula_.apply(op, dtype_, operands);
  }
  /// Where a row of the current tile is, in a buffer that has `lines` for each tile.
  Index in_tile(const SymInt& lines, const Index& line, const Index& row) const {
    return (tile_ * lines + line) * width_ + row;
  }
  const Expr* statistic(Statistic which, const Index& row) {
    return load(statistics_, in_tile(int64_t{kStatistics}, int64_t{which}, row));
  }
  Store set(Statistic which, const Index& row, const Expr* value) const {
    return {statistics_, in_tile(int64_t{kStatistics}, int64_t{which}, row), value};
  }
  Statements block(std::vector<Range> ranges, Stores stores) {
    return schedule_block(context_, {std::move(ranges), std::move(stores), enclosing_});
  }
  Statements for_each_tile(Statements body) const {
    return loop(tile_, 0, sym::ceil_divide(group_.count, width_), std::move(body));
  }
  Statements over_rows(const Index& row, Statements body) const {
    return loop(row, 0, width_, std::move(body), {lanes_, vectors_});
  }

  /// The counters of this task and block, for a row of the whole and a key of the block.
  Substitution at(const Index& row, const Index& key) const {
    Substitution substitution = batch_;
    match_.rows.bind(row, substitution);
    match_.keys.bind(key_block_ * length_ + key, substitution);
    return substitution;
  }

  /// `store` for each row and each `across` below `end`, with `sum` in register tiles. `end` is the
  /// counter's extent, or whole tiles.
  Statements register_tiles(const Index& across, const Index& end, const Index& row,
                            const Expr* sum, const Store& store) {
    context_.phase.reductions[sum] = {.ranges = {sum->ranges.begin(), sum->ranges.end()},
                                      .cascades = false};
    Statements body = over_rows(row, {Stores{store}});
    if (across.is_constant()) return body;
    if (!end.is_constant()) {
      const Index tail = extent_of(across) % height_;
      return loop(across, 0, end, body, {.unroll = height_},
                  tail.is_constant() ? tail.constant() : 0);
    }
    // Several tiles that are one short keep the registers fuller than one small tile.
    const int64_t tiles = (end.constant() + height_ - 1) / height_;
    const int64_t least = end.constant() / std::max<int64_t>(tiles, 1);
    const int64_t split = (end.constant() - (tiles * least)) * (least + 1);
    Statements statements = loop(across, 0, split, body, {.unroll = least + 1});
    append(statements, loop(across, split, end, body, {.unroll = std::max<int64_t>(least, 1)}));
    return statements;
  }

  /// Gives `operand[key, inner]` for a key of this block.
  using Reader = std::function<const Expr*(const Index& key, const Index& inner)>;

  /// Copies the block's part of `operand` into scratch memory, unless one tile is all that reads
  /// it.
  Reader stage(Statements& statements, const Expr* operand, const Flattened& inner) {
    auto in_place = [this, operand, inner](const Index& key, const Index& position) {
      Substitution substitution = at(group_.first, key);
      inner.bind(position, substitution);
      return formula_.substitute(operand, substitution);
    };
    if (tiles_ == 1 && operand->kind == Expr::Kind::kLoad && operand->guards.empty() &&
        inner.counters.size() == 1 && match_.keys.counters.size() == 1 &&
        variables_.stride(operand->index, inner.counters[0]) &&
        variables_.stride(operand->index, match_.keys.counters[0])) {
      return in_place;
    }
    const SymInt count = inner.extent();
    const int buffer = scratch(count * length_);
    const Index j = variables_.add(length_);
    const Index k = variables_.add(count);
    append(statements,
           block({{j, valid_keys_}, {k, count}}, {{buffer, j * count + k, in_place(j, k)}}));
    return [this, buffer, count](const Index& key, const Index& position) {
      return load(buffer, key * count + position);
    };
  }

  Statements start_rows() {
    enclosing_ = {task_, tile_};
    const Index row = variables_.add(width_);
    const Expr* zero = formula_.constant(dtype_, 0);
    Statements statements = block(
        {passes::whole(row)}, {set(kHighest, row, formula_.constant(dtype_, lowest_finite(dtype_))),
                               set(kTotal, row, zero)});
    const auto cleared = [&](int buffer, const Index& tile, const SymInt& lines) {
      const Index element = variables_.add(lines * width_);
      return block({passes::whole(element)}, {{buffer, tile * lines * width_ + element, zero}});
    };
    append(statements, cleared(sums_, tile_, match_.columns.extent()));
    // Stale numbers in the unused lanes could be subnormal, and slow.
    if (rows_.count != width_) {
      statements.emplace_back(If{{width_ - 1 - rows_.count},
                                 match_.product != nullptr
                                     ? cleared(queries_, tile_, match_.depth.extent())
                                     : cleared(weights_, 0, length_)});
    }
    if (match_.product == nullptr) return statements;

    const Index k = variables_.add(match_.depth.extent());
    Substitution substitution = at(rows_.first + row, 0);
    match_.depth.bind(k, substitution);
    append(statements, block({{k, match_.depth.extent()}, {row, rows_.count}},
                             {{queries_, in_tile(match_.depth.extent(), k, row),
                               formula_.substitute(match_.query, substitution)}}));
    return statements;
  }

  BlockMask mask() const {
    return {formula_, match_, batch_, rows_, {key_block_ * length_, valid_keys_, length_}};
  }

  /// Adds the statements that compute an integer or a bool, and returns it.
  Index compute(Statements& statements, const Expr* value) {
    const int buffer = formula_.add_buffer(KernelBuffer::Space::kScratch, kInt64, 1);
    append(statements, block({}, {{buffer, 0, formula_.apply(ScalarOp::kCast, kInt64, value)}}));
    return formula_.as_index(load(buffer, 0));
  }

  /// Counts the keys of the block that each tile needs. Returns the most, and the current tile's.
  std::pair<Index, Index> count_visible_keys(Statements& statements) {
    const Expr* count = mask().visible_keys();
    if (count == nullptr) return {valid_keys_, valid_keys_};
    const int counts = formula_.add_buffer(KernelBuffer::Space::kScratch, count->dtype, tiles_);
    append(statements, for_each_tile(block({}, {{counts, tile_, count}})));

    enclosing_ = {task_, key_block_};
    const Range tiles{variables_.add(tiles_), sym::ceil_divide(group_.count, width_)};
    const Index most =
        compute(statements, reduce(formula_, Reducer::kMax, load(counts, tiles.variable), tiles));
    const Index own =
        formula_.as_index(formula_.apply(ScalarOp::kCast, kInt64, load(counts, tile_)));
    // Where every block has whole vectors of keys, so does this, and the loops need no tails.
    const int64_t unit = std::gcd(std::gcd(lanes_, length_), common_factor(match_.keys.extent()));
    return {most, sym::round_up(own, unit)};
  }

  Statements add_block() {
    enclosing_ = {task_, key_block_, tile_};
    Statements statements;
    const auto [most_seen, seen] = count_visible_keys(statements);

    enclosing_ = {task_, key_block_};
    Statements body;
    if (match_.product != nullptr) keys_ = stage(body, match_.key, match_.depth);
    values_ = stage(body, match_.value, match_.columns);

    enclosing_.push_back(tile_);
    Statements step = score(seen);
    append(step, exponentiate(seen));
    append(step, accumulate(seen));
    append(body, for_each_tile({If{{seen - 1}, std::move(step)}}));
    statements.emplace_back(If{{most_seen - 1}, std::move(body)});
    return statements;
  }

  Statements score(const Index& seen) {
    const Index row = variables_.add(width_);
    const Index key = variables_.add(length_);
    const Index offset = key * width_ + row;
    const Substitution here = at(rows_.first + row, key);
    // Stores `whole`, with `known` for its `part`.
    const auto stores = [&](const Expr* whole, const Expr* part, const Expr* known) {
      Stores result{{weights_, offset, formula_.substitute(whole, here)}};
      if (part != nullptr) formula_.replace(result, {{formula_.substitute(part, here), known}});
      return result;
    };
    const Expr* scaled = match_.product != nullptr ? uniform_part() : nullptr;
    const auto finish = [&](const Expr* whole) {
      if (whole == scaled) return Statements();
      return block({{key, seen}, {row, rows_.count}},
                   stores(whole, scaled, load(weights_, offset)));
    };
    if (match_.product == nullptr) return finish(match_.score);

    const SymInt depth = match_.depth.extent();
    const Index k = variables_.add(depth);
    // Whole tiles run past the end of a short block, where they read its last key again.
    const Index present = valid_keys_ == length_ ? key : sym::min(key, valid_keys_ - 1);
    const Expr* term =
        apply(ScalarOp::kMul, {keys_(present, k), load(queries_, in_tile(depth, k, row))});
    const Expr* sum = reduce(formula_, Reducer::kSum, term, Range{k, depth});
    const Index end = match_.is_visible == nullptr
                          ? Index(length_)
                          : sym::min(sym::round_up(seen, height_), length_);

    Statements statements =
        register_tiles(key, end, row, sum, stores(scaled, match_.product, sum)[0]);
    const auto [plain, is_needed] = mask().unmasked(scaled);
    if (is_needed == nullptr) {
      append(statements, finish(match_.score));
    } else {
      const Index needs_mask = compute(statements, is_needed);
      statements.emplace_back(If{{needs_mask - 1}, finish(match_.score), finish(plain)});
    }
    return statements;
  }

  /// The product after the cheap steps that are the same at every position, such as scaling. Those
  /// are done while it is in registers.
  const Expr* uniform_part() const {
    const std::vector<const Expr*> all = formula_.expressions(match_.score);
    const Expr* part = match_.product;
    while (true) {
      const auto users = llvm::filter_to_vector(
          all, [&](const Expr* expr) { return llvm::is_contained(expr->operands, part); });
      const auto is_uniform = [&](const Expr* x) { return x == part || x->free.none(); };
      if (users.size() != 1 || users[0]->kind != Expr::Kind::kApply || users[0]->dtype != dtype_ ||
          users[0]->is(ScalarOp::kWhere) || own_cost(users[0]) > info(ScalarOp::kDiv).cost ||
          !llvm::all_of(users[0]->operands, is_uniform))
        return part;
      part = users[0];
    }
  }

  Statements exponentiate(const Index& seen) {
    const Index row = variables_.add(width_);
    const Range keys{variables_.add(length_), seen};
    const Index offset = keys.variable * width_ + row;
    const Tiling tiling{.unroll = std::max<int64_t>(kInterleavedChains / vectors_, 1)};
    const auto power = [&](const Expr* x, const Expr* shift) {
      return formula_.make({.kind = Expr::Kind::kWeight,
                            .dtype = dtype_,
                            .operands = {apply(ScalarOp::kSub, {x, shift})}});
    };

    const Expr* before = statistic(kHighest, row);
    const Expr* peak = reduce(formula_, Reducer::kMax, load(weights_, offset), keys);
    context_.phase.reductions[peak] = {{peak->ranges.begin(), peak->ranges.end()},
                                       {.unroll = 2 * tiling.unroll}};
    const Expr* highest = apply(ScalarOp::kMaximum, {before, peak});
    const Expr* shrinkage = power(before, highest);
    const Expr* weight = power(load(weights_, offset), highest);
    const Expr* sum = reduce(formula_, Reducer::kSum, weight, keys);
    context_.phase.reductions[sum] = {.ranges = {sum->ranges.begin(), sum->ranges.end()},
                                      .cascades = false};
    const Expr* total =
        apply(ScalarOp::kAdd, {apply(ScalarOp::kMul, {statistic(kTotal, row), shrinkage}), sum});

    Statements body =
        loop(keys.variable, 0, seen, {Stores{{weights_, offset, weight}}, Evaluate{{sum}}}, tiling);
    body.emplace_back(Stores{set(kShrinkage, row, shrinkage), set(kHighest, row, highest),
                             set(kTotal, row, total)});
    return over_rows(row, std::move(body));
  }

  Statements accumulate(const Index& seen) {
    const SymInt columns = match_.columns.extent();
    const Index row = variables_.add(width_);
    const Index key = variables_.add(length_);
    const Index column = variables_.add(columns);
    const Expr* term =
        apply(ScalarOp::kMul, {values_(key, column), load(weights_, key * width_ + row)});
    const Expr* sum = reduce(formula_, Reducer::kSum, term, Range{key, seen});
    const Index offset = in_tile(columns, column, row);
    const Expr* kept = apply(ScalarOp::kMul, {load(sums_, offset), statistic(kShrinkage, row)});
    return register_tiles(column, columns, row, sum,
                          {sums_, offset, apply(ScalarOp::kAdd, {sum, kept})});
  }

  Statements finish_rows() {
    enclosing_ = {task_, tile_};
    const Index row = variables_.add(width_);
    const Index column = variables_.add(match_.columns.extent());
    const Index offset = in_tile(match_.columns.extent(), column, row);
    const Expr* sum = load(sums_, offset);
    const Expr* inverse =
        apply(ScalarOp::kDiv, {formula_.constant(dtype_, 1), statistic(kTotal, row)});
    Statements statements =
        over_rows(row, loop(column, 0, match_.columns.extent(),
                            {Stores{{sums_, offset, apply(ScalarOp::kMul, {sum, inverse})}}}));

    Substitution substitution = batch_;
    match_.rows.bind(rows_.first + row, substitution);
    match_.columns.bind(column, substitution);
    Stores rest = nest_.stores;
    formula_.substitute(rest, substitution);
    formula_.replace(rest, {{formula_.substitute(match_.whole, substitution), sum}});
    append(statements,
           block({{row, rows_.count}, {column, match_.columns.extent()}}, std::move(rest)));
    return statements;
  }

  const Context& context_;
  Formula& formula_;
  passes::Variables& variables_;
  const Nest& nest_;
  Attention match_;
  DType dtype_;
  int64_t lanes_;
  /// A register tile is `width_` rows, which is `vectors_`, by `height_` keys or columns.
  int64_t width_, vectors_, height_;
  /// The tiles in a group, and the keys in a block.
  int64_t tiles_, length_ = 0;
  SymInt tasks_;
  Index task_, tile_, key_block_, valid_keys_;
  BlockMask::Side group_{}, rows_{};
  Substitution batch_;
  /// The loops around the statements being built.
  Shape enclosing_;
  Reader keys_, values_;
  int queries_ = 0, weights_ = 0, sums_ = 0, statistics_ = 0;
};

}  // namespace

std::optional<Statements> schedule_attention(const Context& context, const Nest& nest) {
  std::optional<Attention> match = match_attention(context.formula, nest);
  if (!match) return std::nullopt;
  return AttentionScheduler(context, nest, *std::move(match)).run();
}

}  // namespace weft::codegen::cpu
