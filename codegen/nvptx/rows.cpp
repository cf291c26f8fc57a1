// The schedule of reductions. A row is what the heaviest one is computed for, and belongs to a team
// of threads. Each reduction, and then the row's own stores, is a pass of the team over the row:
//
//   element = ((chunk * steps + step) * team + member) * width + lane
//
// Only `chunk` is a loop. A row of one chunk is read once, and stays in registers.

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/nvptx/schedules.h"
#include "weft/codegen/nvptx/teams.h"
#include "weft/runtime/check.h"

namespace weft::codegen::nvptx {
namespace {

/// How many elements a thread takes from a chunk, when there are several.
constexpr int64_t kChunkCopies = 16;
/// Each of a thread's rows needs room in shared memory.
constexpr int64_t kWidestRowRun = 4;
/// A reduction that several rows share is repeated for each, up to this part of all the work.
constexpr double kMostRepeatedShare = 0.5;

using Ranges = llvm::SmallVector<Range, 2>;

Flattened counters_in(llvm::ArrayRef<Range> ranges) {
  Flattened all;
  for (const Range& range : ranges) all.counters.push_back(range.variable);
  return all;
}

/// The reductions that depend only on `counters`, inputs first.
std::vector<const Expr*> reductions_at(const Formula& formula, const Stores& stores,
                                       const Shape& counters) {
  std::vector<const Expr*> found = formula.expressions(stores);
  llvm::erase_if(found, [&](const Expr* expr) {
    return expr->kind != Expr::Kind::kReduce ||
           !passes::contains(formula.variables.used_by(counters), expr->free);
  });
  return found;
}

double cost_of(const Formula& formula, const Expr* expr) {
  return passes::total_cost(formula, Store{0, 0, expr});
}

/// How threads are laid over one reduction, so that they read neighbouring memory.
struct Arrangement {
  Flattened rows;
  Ranges ranges;
  RowShape shape;
  Team team{};
  /// A thread reads runs of this many elements of a row, or of this many rows.
  int64_t width = 1, row_width = 1;
  int64_t copies = 1;
};

Arrangement arrange(const Formula& formula, const Nest& nest, const Expr* reduction) {
  const passes::Variables& variables = formula.variables;
  Index offset;
  for (const Expr* load : formula.expressions(reduction)) {
    if (load->kind == Expr::Kind::kLoad && (load->free & passes::bound_by(reduction)).any() &&
        variables.count(variables.used_by(load->index)) >
            variables.count(variables.used_by(offset)))
      offset = load->index;
  }
  const Shape by_result =
      order_by_stride(formula, variables.list(reduction->free), nest.stores[0].offset);
  const bool reads_each_row = passes::contains(variables.used_by(offset), reduction->free);
  const Flattened rows{reads_each_row ? order_by_stride(formula, by_result, offset) : by_result};
  const Ranges ranges = order_ranges(formula, reduction);
  const SymInt length = counters_in(ranges).extent();

  // The few neighbours of a pooling window are left to one thread.
  const Index& innermost = ranges.back().variable;
  const bool is_along = distance(formula, offset, innermost) == 1 &&
                        (estimate_extent(innermost) >= 8 || sym::estimate(length) > kWarpSize);
  const int64_t width = access_width(formula, nest.stores);
  const int64_t row_width = std::min(width, kWidestRowRun);
  const bool has_row_runs = !is_along && !rows.counters.empty() &&
                            distance(formula, offset, rows.counters.back()) == 1 &&
                            extent_of(rows.counters.back()) % row_width == 0 &&
                            sym::estimate(rows.extent()) >= kWarpSize * row_width;

  Arrangement result{rows, ranges,
                     RowShape(rows.extent() / (has_row_runs ? row_width : 1), length, is_along)};
  if (is_along && ranges.back().count % width == 0) result.width = width;
  if (has_row_runs) result.row_width = row_width;
  result.copies = most_copies(formula, nest.stores) / result.row_width;
  result.team = result.shape.choose_team(result.width, result.copies);
  return result;
}

class RowScheduler {
 public:
  RowScheduler(Formula& formula, const Arrangement& arrangement)
      : formula_(formula),
        arrangement_(arrangement),
        grid_(formula),
        teams_(grid_, arrangement.rows, arrangement.team, arrangement.row_width) {}

  Phase run(Nest nest) {
    Flattened within{order_by_stride(formula_, nest.variables, nest.stores[0].offset)};
    llvm::erase_if(within.counters, [&](const Index& counter) {
      return teams_.position().contains(id_of(counter));
    });
    const auto once_a_row = std::ranges::stable_partition(nest.stores, [&](const Store& store) {
      return (counters_of(formula_, store) & formula_.variables.used_by(within.counters)).any();
    });
    const size_t row_stores = once_a_row.size();

    Stores stores = nest.stores;
    formula_.substitute(stores, teams_.position());
    share_reductions(stores);
    Substitution position;
    const Pass* last = nullptr;
    if (!within.counters.empty()) {
      last = &pass_over(llvm::map_to_vector(within.counters, passes::whole), position);
      formula_.substitute(stores, position);
    }
    position.insert(teams_.position().begin(), teams_.position().end());

    Statements body{evaluate_row(stores, last != nullptr)};
    const llvm::ArrayRef<Store> before(nest.stores);
    const llvm::ArrayRef<Store> after(stores);
    if (last != nullptr) {
      const If write{{teams_.guard(), last->own.guard},
                     write_once(formula_, before.drop_back(row_stores), after.drop_back(row_stores),
                                position)};
      append(body, loop(last->chunk, 0, last->chunks, unroll({last->step, last->lane}, {write})));
    }
    if (row_stores > 0) {
      body.emplace_back(If{{teams_.guard(), -teams_.member()},
                           write_once(formula_, before.take_back(row_stores),
                                      after.take_back(row_stores), teams_.position())});
    }
    grid_.reduce_serially(stores);
    return grid_.finish(teams_.for_each_row(std::move(body)), teams_.summary());
  }

 private:
  struct Pass {
    Index chunk, chunks, step, lane;
    Slot own;
  };

  /// Spreads `ranges`, of which only the first may be ragged, over the team. Passes of one length
  /// have the same counters, so that what both compute is one expression.
  const Pass& pass_over(llvm::ArrayRef<Range> ranges, Substitution& position) {
    const Flattened all = counters_in(ranges);
    const SymInt count = ranges[0].count * counters_in(ranges.drop_front()).extent();
    auto found = passes_.find(count);
    if (found == passes_.end()) {
      const int64_t width = ranges.back().count % arrangement_.width == 0 ? arrangement_.width : 1;
      const int64_t team = arrangement_.team.size;
      const SymInt each = sym::ceil_divide(all.extent() / width, team);
      const bool fits = each.is_constant() && each.constant() * width <= arrangement_.copies;
      const int64_t most = std::min(arrangement_.copies, kChunkCopies / arrangement_.row_width);
      const int64_t steps = fits ? each.constant() : std::max<int64_t>(most / width, 1);

      const Index chunk = formula_.variables.add(sym::ceil_divide(each, steps));
      const Index step = formula_.variables.add(steps);
      const Index lane = formula_.variables.add(width);
      unrolled_ |= formula_.variables.used_by(Shape{step, lane});
      spread_ |= formula_.variables.used_by(Shape{chunk, step, lane, teams_.member()});
      const Pass pass{chunk, sym::ceil_divide(count / width, steps * team), step, lane,
                      Slot((chunk * steps + step) * team + teams_.member(), lane, count)};
      found = passes_.emplace(count, pass).first;
    }
    all.bind(found->second.own.clamped, position);
    return found->second;
  }

  /// Rewrites the reductions that a row needs once as passes of its team.
  void share_reductions(Stores& stores) {
    while (true) {
      const std::vector<const Expr*> all = reductions_at(formula_, stores, teams_.counters());
      const auto next = llvm::find_if(
          all, [&](const Expr* expr) { return (passes::bound_by(expr) & spread_).none(); });
      if (next == all.end()) return;

      // Loops outside a ragged one stay as they are.
      const Ranges ranges = order_ranges(formula_, *next);
      size_t outer = ranges.size() - 1;
      while (outer > 0 && ranges[outer].count == extent_of(ranges[outer].variable)) --outer;
      Substitution position;
      const Pass& pass = pass_over(llvm::ArrayRef(ranges).drop_front(outer), position);

      Expr shared = **next;
      shared.operands = {formula_.substitute(shared.operands[0], position)};
      shared.index = passes::substitute(shared.index, position);
      if (!sym::provably_nonnegative(pass.own.guard)) shared.guards = {pass.own.guard};
      shared.ranges.assign(ranges.begin(), ranges.begin() + outer);
      if (!pass.chunk.is_constant()) shared.ranges.push_back({pass.chunk, pass.chunks});
      for (const Index& counter : without_constants({pass.step, teams_.member(), pass.lane}))
        shared.ranges.push_back(passes::whole(counter));
      formula_.replace(stores, {{*next, formula_.make(std::move(shared))}});
    }
  }

  /// The team's reductions, and with `everything` all else that its elements share.
  Evaluate evaluate_row(const Stores& stores, bool everything) {
    Evaluate row;
    for (const Expr* expr : formula_.expressions(stores)) {
      if (!passes::contains(formula_.variables.used_by(teams_.counters()), expr->free)) continue;
      if (everything || expr->kind == Expr::Kind::kReduce) row.values.push_back(expr);
      if (expr->kind != Expr::Kind::kReduce) continue;
      Ranges own(expr->ranges.begin(), expr->ranges.end());
      llvm::erase_if(own, [&](const Range& range) { return range.variable == teams_.member(); });
      grid_.set_loops(expr, {.ranges = own, .unrolled = unrolled_, .team = arrangement_.team});
    }
    return row;
  }

  Formula& formula_;
  const Arrangement& arrangement_;
  Grid grid_;
  Teams teams_;
  std::map<Index, Pass, sym::Less> passes_;
  /// The counters of all passes, and those of them that are unrolled.
  VariableSet spread_, unrolled_;
};

/// Returns a nest that stores all values of `expr`, and has `nest` read them.
Nest store_apart(Formula& formula, Nest& nest, const Expr* expr) {
  const Flattened all{
      order_by_stride(formula, formula.variables.list(expr->free), nest.stores[0].offset)};
  const int buffer = formula.add_buffer(KernelBuffer::Space::kWorkspace, expr->dtype, all.extent());
  formula.replace(nest.stores, {{expr, formula.load(buffer, all.position())}});
  return {all.counters, {{buffer, all.position(), expr}}};
}

/// Cuts a reduction that would leave most of the GPU idle.
std::optional<Nest> split(Formula& formula, Nest& nest, const Expr* reduction) {
  const Arrangement arrangement = arrange(formula, nest, reduction);
  const int64_t pieces = arrangement.shape.pieces(arrangement.team);
  const Expr* term = reduction->operands[0];
  const bool is_total = term->kind == Expr::Kind::kLoad &&
                        formula.buffers[term->code].space == KernelBuffer::Space::kWorkspace &&
                        !counters_in(arrangement.ranges).extent().is_constant();
  if (pieces < 2 || is_total || ragged_counters(formula, Store{0, 0, reduction}).any())
    return std::nullopt;
  if (reduction->free != formula.variables.used_by(nest.variables))
    return store_apart(formula, nest, reduction);

  const Ranges& ranges = arrangement.ranges;
  const auto extent = [&](const Range& range) {
    const SymInt others = counters_in(ranges).extent() / range.count;
    return range.count.is_constant() ? range.count.constant()
                                     : arrangement.shape.length / sym::estimate(others);
  };
  const Range& cut = info(reduction->reducer()).gives_index
                         ? ranges.front()
                         : *std::ranges::max_element(ranges, {}, [&](const Range& range) {
                             return std::min(extent(range), pieces);
                           });
  int64_t length = ceil_divide(extent(cut), pieces);
  if (ranges.size() == 1) {
    length = sym::round_up(length, arrangement.team.size * kChunkCopies).constant();
  } else if (&cut == &ranges.back()) {
    length = sym::round_up(length, kWarpSize * arrangement.width).constant();
  }
  return split_reduction(formula, nest, reduction, cut.variable, length);
}

/// A nest that must run first, if a reduction does not suit teams for the rows of `heaviest`.
std::optional<Nest> take_apart(Formula& formula, Nest& nest, const Expr* heaviest) {
  const passes::Variables& variables = formula.variables;
  for (const Expr* reduction : reductions_at(formula, nest.stores, nest.variables)) {
    if (reduction->free == heaviest->free) {
      if (std::optional<Nest> partials = split(formula, nest, reduction)) return partials;
    } else if (passes::contains(heaviest->free, reduction->free)) {
      if (cost_of(formula, reduction) * variables.count(heaviest->free & ~reduction->free) >
          kMostRepeatedShare * cost_of(formula, heaviest))
        return store_apart(formula, nest, reduction);
    } else if (reduction->free != variables.used_by(nest.variables)) {
      return store_apart(formula, nest, reduction);
    }
  }
  return std::nullopt;
}

}  // namespace

void schedule_rows(Formula& formula, Nest nest, std::vector<Phase>& phases) {
  while (true) {
    const std::vector<const Expr*> reductions = reductions_at(formula, nest.stores, nest.variables);
    if (reductions.empty()) return phases.push_back(schedule_elementwise(formula, nest));
    const Expr* heaviest = *std::ranges::max_element(
        reductions, {}, [&](const Expr* reduction) { return cost_of(formula, reduction); });
    std::optional<Nest> earlier = take_apart(formula, nest, heaviest);
    if (!earlier) {
      const Arrangement arrangement = arrange(formula, nest, heaviest);
      return phases.push_back(RowScheduler(formula, arrangement).run(std::move(nest)));
    }
    schedule_rows(formula, *std::move(earlier), phases);
  }
}

}  // namespace weft::codegen::nvptx
