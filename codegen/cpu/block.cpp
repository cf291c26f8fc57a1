#include "weft/codegen/cpu/block.h"

#include <bit>

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "weft/codegen/access.h"
#include "weft/codegen/backend.h"
#include "weft/codegen/cpu/lanes.h"
#include "weft/codegen/cpu/row_cache.h"
#include "weft/codegen/cpu/row_prefetch.h"
#include "weft/runtime/check.h"

namespace weft::codegen::cpu {
namespace {

/// About two microseconds of work, which is what moving a share and its data to another core costs.
constexpr int64_t kInstructionsPerWorker = 16384;
/// In sixteenths of an instruction. A loop that computes less than this waits for the cache.
constexpr int64_t kLeastCostOfPoint = 8;
/// A loop with this many tiles divides evenly enough among the workers.
constexpr int64_t kEnoughTiles = 16;
/// Independent sums that hide the latency of an addition.
constexpr int64_t kAccumulators = 4;
/// In additions: the most work that repays no more code, and the most code that interleaving makes.
constexpr double kSmallWork = 1 << 16;
constexpr int64_t kMostInterleavedCost = 320;
/// Rows of at most this many vectors run side by side.
constexpr int64_t kShortRowVectors = 16;
constexpr int64_t kPairedRows = 2;
/// Of each row of its result, how much a large transposition writes before it moves to the next.
constexpr int64_t kTransposedRun = 256;
/// What a few cores can count on.
constexpr int64_t kLastLevelCacheBytes = int64_t{32} << 20;

/// The step of a scan, which may run across lanes although it runs in order.
VariableSet scanned_in_lanes(const Formula& formula, const Stores& stores) {
  for (const Expr* expr : formula.expressions(stores)) {
    // The product of a few doubles may overflow where the running product would not.
    if (expr->kind == Expr::Kind::kScan &&
        (expr->reducer() != Reducer::kProduct || stores[0].value->dtype != kFloat64))
      return formula.variables.used_by(expr->index);
  }
  return {};
}

/// Whether the code for `expr` may choose between lanes, as that of maths functions does.
bool selects(const Expr* expr) {
  if (expr->kind == Expr::Kind::kReduce) return expr->reducer() > Reducer::kProduct;
  return expr->is(ScalarOp::kWhere) || expr->is(ScalarOp::kMaximum) ||
         expr->is(ScalarOp::kMinimum) || own_cost(expr) > info(ScalarOp::kSqrt).cost;
}

int64_t power_of_two_within(int64_t wanted, int64_t most) {
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(wanted, 1, most)));
}

Store term_of(const Expr* reduction) { return {0, 0, reduction->operands[0]}; }

class BlockScheduler {
 public:
  BlockScheduler(const Context& context, Block block)
      : context_(context),
        formula_(context.formula),
        block_(std::move(block)),
        uncached_(block_.stores) {
    llvm::erase_if(block_.ranges, [](const Range& range) { return range.variable.is_constant(); });
    for (const Range& range : block_.ranges) counters_.set(id_of(range.variable));
    block_.untiled |= (block_.sequential & ~scanned_in_lanes(formula_, block_.stores)) |
                      ragged_counters(formula_, block_.stores);
    levels_ = hoisted_levels(formula_, counters_, block_.stores);
    rows_ = counters_;
    for (const VariableSet& level : levels_) rows_ &= level;

    lanes_ = choose_lanes(formula_, context.machine, block_);
    instructions_ = lanes_.cost;
    is_row_wise_ = !lanes_.reductions.empty() && !(lanes_.across && rows_[id_of(*lanes_.across)]);
    if (is_row_wise_) {
      pair_short_rows();
      cache_shared_rows();
    }
    find_reuse();
    order_loops();
    choose_tilings();
    schedule_reductions();
  }

  /// Narrows one loop to the worker's part: the outermost that is long enough, or else the longest.
  void share_among_workers() {
    const auto tiles = [&](const Level& loop) {
      return sym::ceil_divide(loop.end, loop.tiling.width());
    };
    const auto merit = [&](const Level& loop) {
      const int id = id_of(loop.variable);
      return rows_[id] && !block_.sequential[id]
                 ? std::min(sym::estimate(tiles(loop)), kEnoughTiles)
                 : 0;
    };
    const auto best = std::ranges::max_element(loops_, {}, merit);
    if (best == loops_.end() || merit(*best) < 2) return;

    SymInt points = 1;
    for (const Level& loop : loops_) points *= loop.end;
    const auto scaled_cost =
        std::max(static_cast<int64_t>(16 * instructions_ / formula_.variables.count(counters_)) + 1,
                 kLeastCostOfPoint);
    const SymInt count = tiles(*best);
    context_.phase.useful_workers = useful_workers(points * scaled_cost / 16, count);
    if (context_.phase.useful_workers == 1) return;

    const auto [first, last] = share_of(count);
    const int64_t width = best->tiling.width();
    const Index tail = best->end % width;
    const bool is_even = tail == 0;
    if (tail.is_constant()) best->tail = tail.constant();
    best->begin = is_even ? first * width : sym::min(first * width, best->end);
    best->end = is_even ? last * width : sym::min(last * width, best->end);
  }

  /// A result that would leave the cache before anything reads it is written past it, which saves
  /// reading it in first. Operands as large are prefetched: hardware does not follow masked reads,
  /// which LLVM also makes of a read that only a `select` uses.
  void stream_large_buffers() {
    const auto bytes = [](const KernelBuffer& buffer) {
      return sym::estimate(buffer.elements) * size_of(buffer.dtype);
    };
    int64_t footprint = 0;
    for (const KernelBuffer& buffer : formula_.buffers) footprint += bytes(buffer);
    if (footprint < kLastLevelCacheBytes) return;

    llvm::SmallSetVector<int, 4> read;
    bool may_mask = false;
    for (const Expr* expr : formula_.expressions(block_.stores)) {
      if (expr->kind == Expr::Kind::kLoad) read.insert(static_cast<int>(expr->code));
      may_mask |= selects(expr);
    }
    turns_in_strips_ = lanes_.transposed_with && levels_.empty() && block_.sequential.none() &&
                       estimate_extent(*lanes_.transposed_with) >= kTransposedRun;
    const bool fetches_rows = is_row_wise_ && !next_row().prefetches(counters_ & ~rows_).empty();
    for (const int buffer : read) {
      if ((may_mask || turns_in_strips_) && !fetches_rows &&
          bytes(formula_.buffers[buffer]) > context_.machine.l2_bytes)
        context_.phase.prefetched.push_back(buffer);
    }
    for (const Store& store : block_.stores) {
      const KernelBuffer& target = formula_.buffers[store.buffer];
      if (lanes_.across && 2 * bytes(target) >= kLastLevelCacheBytes &&
          !read.contains(store.buffer) &&
          (lanes_.lanes * size_of(target.dtype) >= kCacheLine || fills_lines(store)))
        context_.phase.streamed.push_back(store.buffer);
    }
  }

  Statements build(size_t depth = 0, VariableSet outer = {}) {
    Statements body = is_row_wise_ && outer == rows_ ? build_passes() : Statements();

    // A value for a whole row is stored after the row's own loops, which may read its old value.
    Stores here;
    for (const Store& store : block_.stores) {
      const VariableSet needed = counters_of(formula_, store) & counters_;
      if (passes::contains(outer, needed) &&
          (depth == 0 || needed[id_of(loops_[depth - 1].variable)]))
        here.push_back(store);
    }
    if (depth < loops_.size()) {
      const std::optional<Range> strips = turns_in_strips_ && depth + 2 == loops_.size()
                                              ? cut_into_strips(loops_.back())
                                              : std::nullopt;
      const Level& level = loops_[depth];
      Statements nest =
          loop(level.variable, level.begin, level.end,
               build(depth + 1, outer.set(id_of(level.variable))), level.tiling, level.tail);
      append(body,
             strips ? loop(strips->variable, 0, strips->count, std::move(nest)) : std::move(nest));
    } else {
      llvm::append_range(body, prefetches_);
    }
    if (!here.empty()) body.emplace_back(std::move(here));
    if (block_.hosted != nullptr && depth == loops_.size())
      body.emplace_back(Evaluate{{block_.hosted}});
    return body;
  }

  std::string summary() const {
    std::string text = "loops";
    for (const Level& level : loops_) {
      text += concat(" ", extent_of(level.variable));
      if (level.tiling.width() > 1)
        text += concat("(", level.tiling.unroll, "x", level.tiling.lanes, ")");
    }
    return text;
  }

 private:
  struct Level {
    Index variable, begin, end;
    Tiling tiling{};
    int64_t tail = 0;
  };

  /// Narrows `level` to one strip, so that few enough rows are read for prefetching to keep up.
  /// Returns the loop over the strips.
  std::optional<Range> cut_into_strips(Level& level) {
    if (estimate_extent(level.variable) < 2 * kTransposedRun) return std::nullopt;
    Range strips{
        formula_.variables.add(sym::ceil_divide(extent_of(level.variable), kTransposedRun)),
        sym::ceil_divide(level.end - level.begin, kTransposedRun)};
    const Index tail = extent_of(level.variable) % level.tiling.width();
    if (tail.is_constant()) level.tail = tail.constant();
    level.begin += strips.variable * kTransposedRun;
    level.end = sym::min(level.begin + kTransposedRun, level.end);
    return strips;
  }

  /// Whether the innermost loop writes one long run, so that short vectors add up to whole lines.
  bool fills_lines(const Store& store) const {
    const Level& inner = loops_.back();
    return inner.variable == lanes_.across &&
           formula_.variables.stride(store.offset, inner.variable) == 1 &&
           estimate_extent(inner.variable) >= 16 * kCacheLine;
  }

  VariableSet around_row() const { return rows_ | formula_.variables.used_by(block_.enclosing); }

  /// Zero if there is one row.
  Index innermost_row() const {
    const Shape rows =
        order_by_stride(formula_, formula_.variables.list(rows_), block_.stores[0].offset);
    return rows.empty() ? Index(0) : rows.back();
  }

  NextRow next_row() const {
    return {context_, uncached_, around_row(), innermost_row(), paired_ ? kPairedRows : 1};
  }

  /// Each pass over a short row waits for the reduction before it, unless another row fills in.
  void pair_short_rows() {
    const Index row = innermost_row();
    const double length = formula_.variables.count(counters_ & ~rows_);
    if (row.is_constant() || block_.untiled[id_of(row)] || block_.sequential.any() ||
        block_.slot.count > 1 || levels_.empty() || lanes_.transposed_with ||
        instructions_ < kSmallWork || length > static_cast<double>(kShortRowVectors * lanes_.lanes))
      return;
    paired_ = row;
    block_.slot = {row % kPairedRows, kPairedRows};
  }

  void cache_shared_rows() {
    fills_ = cache_rows(formula_, block_, rows_);
    if (fills_.empty()) return;
    // Scratch memory has no room for a row in each lane.
    block_.untiled |= rows_;
    lanes_ = choose_lanes(formula_, context_.machine, block_);
  }

  /// The reductions that run along the block's innermost loop, after the fills.
  std::vector<const Expr*> row_reductions() const {
    llvm::DenseSet<const Expr*> done;
    for (const Block& fill : fills_) {
      done.insert_range(formula_.expressions(fill.stores));
      if (fill.hosted != nullptr) done.insert_range(formula_.expressions(fill.hosted));
    }
    std::vector<const Expr*> all = formula_.expressions(block_.stores);
    std::erase_if(all, [&](const Expr* expr) {
      return loops_.empty() || done.contains(expr) || expr->ranges.size() != 1 ||
             lanes_.reductions.lookup(expr) != loops_.back().variable ||
             expr->ranges[0].count != loops_.back().end ||
             !passes::contains(around_row(), expr->free);
    });
    return all;
  }

  /// The passes over a row that come before the block's own loops.
  Statements build_passes() {
    std::vector<RowPass> passes;
    const auto add_pass = [&](const VariableSet& along, llvm::ArrayRef<Store> stores) {
      const bool is_long = formula_.variables.count(along) >= static_cast<double>(4 * lanes_.lanes);
      passes.push_back({along, is_long ? step_cost(formula_, along, stores).additions : 0});
    };
    for (const Block& fill : fills_)
      add_pass(fill.stores[0].value->free & ~around_row(), fill.stores);
    const std::vector<const Expr*> reductions = row_reductions();
    for (const Expr* reduction : reductions)
      add_pass(passes::bound_by(reduction), term_of(reduction));
    add_pass(counters_ & ~rows_, block_.stores);
    next_row().share_among(passes);

    Statements statements;
    auto next = passes.begin();
    for (Block& fill : fills_) {
      BlockScheduler scheduler(context_, std::move(fill));
      scheduler.prefetches_ = next++->prefetches;
      append(statements, scheduler.build());
    }
    for (const Expr* reduction : reductions) {
      Statements body(std::from_range, next++->prefetches);
      if (body.empty()) continue;
      body.emplace_back(Evaluate{{reduction}});
      append(statements, loop(loops_.back().variable, 0, loops_.back().end, std::move(body),
                              context_.phase.reductions.at(reduction).innermost));
    }
    llvm::append_range(prefetches_, next->prefetches);
    return statements;
  }

  /// How many vectors a loop over `counter` takes at once, so that long chains overlap.
  int64_t chains_along(const Index& counter, llvm::ArrayRef<Store> stores) const {
    const VariableSet along = formula_.variables.used_by(counter);
    const auto [additions, has_long_chain] = step_cost(formula_, along, stores);
    const double steps = formula_.variables.count(counters_ | around_row() | along);
    if (!has_long_chain || steps * static_cast<double>(additions) < kSmallWork) return 1;
    return power_of_two_within(
        std::min(kMostInterleavedCost / additions, estimate_extent(counter) / lanes_.lanes),
        kInterleavedChains);
  }

  /// How many vectors the block's own loop takes at once, where it carries nothing along.
  int64_t vectors_in_step(const Index& counter, bool is_light) const {
    const int64_t chains = chains_along(counter, block_.stores);
    if (chains > 1 || !is_light || estimate_extent(counter) < 8 * lanes_.lanes) return chains;
    if (block_.hosted != nullptr) return kAccumulators;
    // A pass over a row in the cache would spend as much on counting as on its work.
    return levels_.empty() ? 1 : 2;
  }

  /// Finds a counter whose values all reduce over the same large operand, as the few rows of a
  /// product do. Unrolling it reads that operand once.
  void find_reuse() {
    if (!levels_.empty() || lanes_.transposed_with) return;
    for (const Expr* expr : formula_.expressions(block_.stores)) {
      const Expr* load = expr->kind == Expr::Kind::kReduce ? largest_load(formula_, expr) : nullptr;
      if (load == nullptr) continue;
      for (const Index& counter :
           formula_.variables.list(expr->free & counters_ & ~load->free & ~block_.untiled)) {
        if (counter != lanes_.across) reusing_ = counter;
      }
    }
  }

  /// Counters that hoisted work depends on go outermost. Among equals, the order is that of the
  /// result in memory, with the lanes innermost.
  void order_loops() {
    Shape logical;
    for (const Range& range : block_.ranges) logical.push_back(range.variable);
    const Shape by_stride = order_by_stride(formula_, logical, block_.stores[0].offset);
    const auto depth = [&](const Index& counter) {
      const auto outside =
          llvm::count_if(levels_, [&](const VariableSet& level) { return !level[id_of(counter)]; });
      return std::tuple(outside, counter == lanes_.across,
                        counter == lanes_.transposed_with || counter == reusing_,
                        llvm::find(by_stride, counter) - by_stride.begin());
    };
    for (const Range& range : block_.ranges) loops_.push_back({range.variable, 0, range.count});
    std::ranges::sort(loops_, {}, [&](const Level& loop) { return depth(loop.variable); });
  }

  void choose_tilings() {
    int64_t body_cost = 0;
    bool reduces_in_lanes = false;
    for (const Expr* expr : formula_.expressions(block_.stores)) {
      body_cost += own_cost(expr);
      reduces_in_lanes |= expr->kind == Expr::Kind::kReduce && lanes_.across &&
                          expr->free[id_of(*lanes_.across)] && !transposes_rows(expr);
    }
    const bool is_light = body_cost < 40;
    // Without lanes of its own, the block unrolls dot products, which share one operand.
    bool wants_dot_products = !lanes_.across && !lanes_.reductions.empty() && levels_.empty() &&
                              body_cost < 20 &&
                              !step_cost(formula_, ~VariableSet(), block_.stores).has_long_chain;
    for (Level& loop : llvm::reverse(loops_)) {
      if (loop.variable == lanes_.across) {
        const bool is_wide =
            !reusing_ && body_cost < 8 && sym::estimate(loop.end) >= 32 * lanes_.lanes;
        const bool scans = block_.sequential[id_of(loop.variable)];
        const bool unrolls = (reduces_in_lanes || scans) && is_light && !lanes_.transposed_with;
        loop.tiling = {lanes_.lanes, unrolls ? kAccumulators * (is_wide && !scans ? 2 : 1) : 1};
        if (!unrolls && !lanes_.transposed_with && !reusing_)
          loop.tiling.unroll = vectors_in_step(loop.variable, is_light);
      } else if (loop.variable == lanes_.transposed_with) {
        const int64_t whole = std::min(lanes_.lanes, estimate_extent(loop.variable));
        loop.tiling.unroll = whole * body_cost < kMostUnrolledCost
                                 ? lanes_.lanes
                                 : std::min<int64_t>(lanes_.lanes, 4);
      } else if (loop.variable == paired_) {
        loop.tiling.unroll = kPairedRows;
      } else if (loop.variable == reusing_) {
        loop.tiling.unroll = is_light ? context_.machine.vector_registers / 8 : 1;
      } else if (std::exchange(wants_dot_products, false) &&
                 !block_.untiled[id_of(loop.variable)]) {
        loop.tiling.unroll = kAccumulators;
      }
    }
  }

  /// Whether each lane reduces a short row of memory, which unrolling lets it read by transposing.
  bool transposes_rows(const Expr* reduction) const {
    if (!lanes_.across || !is_short_reduction(formula_, reduction, lanes_.lanes)) return false;
    return llvm::any_of(formula_.expressions(reduction), [&](const Expr* expr) {
      if (expr->kind != Expr::Kind::kLoad || !expr->guards.empty()) return false;
      const std::optional<Index> stride = formula_.variables.stride(expr->index, *lanes_.across);
      return stride && *stride != 0 && *stride != 1 &&
             formula_.variables.stride(expr->index, reduction->ranges[0].variable) == 1;
    });
  }

  /// Whether the lanes hold all the results there are, and so would wait for each addition.
  bool is_one_chain(const Expr* reduction) const {
    return lanes_.across && reduction->free[id_of(*lanes_.across)] && !lanes_.transposed_with &&
           !reusing_ && estimate_extent(*lanes_.across) <= lanes_.lanes &&
           reduction->ranges.size() == 1 &&
           estimate_extent(reduction->ranges[0].variable) >= 64 * kAccumulators;
  }

  void schedule_reductions() {
    for (const Expr* expr : formula_.expressions(block_.stores)) {
      if (expr->kind != Expr::Kind::kReduce) continue;
      const bool is_unrolled = llvm::any_of(loops_, [&](const Level& loop) {
        return loop.tiling.unroll > 1 && expr->free[id_of(loop.variable)];
      });
      ReductionLoops loops{order_ranges(formula_, expr)};
      if (const auto across = lanes_.reductions.find(expr); across != lanes_.reductions.end()) {
        std::ranges::stable_partition(
            loops.ranges, [&](const Range& range) { return range.variable != across->second; });
        const int64_t vectors = estimate_extent(across->second) / lanes_.lanes;
        const Store term = term_of(expr);
        const int64_t cost =
            step_cost(formula_, formula_.variables.used_by(across->second), term).additions;
        // A long term hides the latency of the sum by itself.
        const int64_t most = cost > 12 || reusing_ ? 1
                             : is_unrolled         ? 2
                                                   : kAccumulators * (cost <= 3 ? 2 : 1);
        const int64_t chains = is_unrolled ? 1 : chains_along(across->second, term);
        loops.innermost = {lanes_.lanes, std::max(power_of_two_within(vectors / 2, most), chains)};
      } else if (transposes_rows(expr)) {
        loops.innermost.unroll = expr->ranges[0].count.constant();
      } else if (is_one_chain(expr)) {
        loops.innermost.unroll = kAccumulators;
      }
      context_.phase.reductions.try_emplace(expr, std::move(loops));
    }
  }

  const Context& context_;
  Formula& formula_;
  Block block_;
  /// The stores before any row was cached.
  Stores uncached_;
  VariableSet counters_;
  std::vector<VariableSet> levels_;
  /// The counters that all hoisted work depends on.
  VariableSet rows_;
  LaneChoice lanes_;
  std::optional<Index> reusing_, paired_;
  double instructions_ = 0;
  bool turns_in_strips_ = false;
  /// Whether each row is reduced by loops of its own, one row at a time.
  bool is_row_wise_ = false;
  std::vector<Block> fills_;
  std::vector<Prefetch> prefetches_;
  std::vector<Level> loops_;
};

}  // namespace

SymInt useful_workers(const SymInt& instructions, const SymInt& tasks) {
  return sym::max(1, sym::min(instructions / kInstructionsPerWorker, tasks));
}

Statements schedule_block(const Context& context, Block block) {
  return BlockScheduler(context, std::move(block)).build();
}

Statements schedule_shared_block(const Context& context, Block block) {
  BlockScheduler scheduler(context, std::move(block));
  scheduler.stream_large_buffers();
  scheduler.share_among_workers();
  context.phase.summary = scheduler.summary();
  return scheduler.build();
}

}  // namespace weft::codegen::cpu
