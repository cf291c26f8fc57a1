#include "weft/codegen/cpu/lanes.h"

#include <bit>
#include <cmath>

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/access.h"
#include "weft/codegen/backend.h"

namespace weft::codegen::cpu {
namespace {

// In instructions for one vector.
constexpr double kShuffledCost = 5;
constexpr double kTransposedCost = 6;
constexpr double kGatheredCostPerLane = 4;
constexpr double kHorizontalCost = 12;

class Pricer {
 public:
  Pricer(const Formula& formula, const Block& block, int64_t lanes, std::optional<Index> across)
      : formula_(formula), block_(block), enclosing_(formula.variables.used_by(block.enclosing)) {
    choice_.lanes = lanes;
    choice_.across = std::move(across);
  }

  LaneChoice price() && {
    for (const Store& store : block_.stores) {
      const VariableSet counters = counters_of(formula_, store);
      const std::optional<Index> across = within(choice_.across, counters);
      choice_.cost += vectors(counters, across) * access_cost(store.offset, across, Access::kStore);
      formula_.for_each_input(store.offset,
                              [&](const Expr* input) { visit(input, choice_.across); });
      visit(store.value, choice_.across);
    }
    return std::move(choice_);
  }

 private:
  static std::optional<Index> within(const std::optional<Index>& across,
                                     const VariableSet& counters) {
    return across && counters[id_of(*across)] ? across : std::nullopt;
  }

  double vectors(const VariableSet& counters, const std::optional<Index>& across) const {
    const double count = formula_.variables.count(counters & ~enclosing_);
    if (!across) return count;
    const auto extent = static_cast<double>(estimate_extent(*across));
    return count / extent * std::ceil(extent / static_cast<double>(choice_.lanes));
  }

  enum class Access : uint8_t { kLoad, kGuardedLoad, kStore };

  double access_cost(const Index& offset, const std::optional<Index>& across, Access access) {
    if (!across) return 1;
    const std::optional<Index> stride = formula_.variables.stride(offset, *across);
    if (stride == 0 || stride == 1) return 1;
    choice_.is_contiguous = false;
    const double gathered = kGatheredCostPerLane * static_cast<double>(choice_.lanes);
    if (!stride) return 2 * gathered;
    if (access != Access::kGuardedLoad && across == choice_.across) {
      if (const std::optional<double> cost = transposed_cost(offset, *stride, access)) return *cost;
    }
    return is_shuffled(*stride) ? kShuffledCost : gathered;
  }

  /// Looks for a counter to unroll, whose values lie side by side at `offset`.
  std::optional<double> transposed_cost(const Index& offset, const Index& stride, Access access) {
    const auto cost = [&](const Index& along) -> std::optional<double> {
      if (formula_.variables.stride(offset, along) != 1) return std::nullopt;
      const int64_t extent = estimate_extent(along);
      if (stride.is_constant() && stride == extent_of(along) && extent <= choice_.lanes &&
          (access == Access::kStore || interleaving_shuffles(extent) <= kMostInterleavingShuffles))
        return 1 + interleaving_shuffles(extent);
      if (access == Access::kStore || extent < 3 || is_shuffled(stride)) return std::nullopt;
      return kTransposedCost *
             std::max(1.0, static_cast<double>(choice_.lanes) / static_cast<double>(2 * extent));
    };
    for (const Range& range : block_.ranges) {
      const Index& along = range.variable;
      if (choice_.transposed_with.value_or(along) != along || block_.untiled[id_of(along)] ||
          block_.sequential[id_of(along)] ||
          (access == Access::kStore && !range.count.is_constant()))
        continue;
      if (const std::optional<double> each = cost(along)) {
        choice_.transposed_with = along;
        return each;
      }
    }
    return short_counter_ ? cost(*short_counter_) : std::nullopt;
  }

  void visit(const Expr* expr, std::optional<Index> across) {
    across = within(across, expr->free);
    if (!seen_.insert({expr, across ? id_of(*across) : -1}).second) return;
    if (expr->kind == Expr::Kind::kReduce && !across) return visit_own_loops(expr);
    const double each =
        expr->kind == Expr::Kind::kLoad
            ? access_cost(expr->index, across,
                          expr->guards.empty() ? Access::kLoad : Access::kGuardedLoad)
            : own_cost(expr);
    choice_.cost += each * vectors(expr->free | passes::bound_by(expr), across);
    const std::optional<Index> enclosing = short_counter_;
    if (is_short_reduction(formula_, expr, choice_.lanes))
      short_counter_ = expr->ranges[0].variable;
    formula_.for_each_input(expr, [&](const Expr* input) { visit(input, across); });
    short_counter_ = enclosing;
  }

  /// A reduction with a scalar result may spread one of its loops over the lanes.
  void visit_own_loops(const Expr* reduction) {
    std::vector<std::optional<Index>> candidates{reduction->ranges.back().variable};
    for (const Range& range : llvm::drop_end(reduction->ranges)) {
      if (!info(reduction->reducer()).gives_index) candidates.emplace_back(range.variable);
    }
    // Trying every way for each of several nested reductions would take exponential time.
    if (depth_ < 2) candidates.emplace_back();

    std::optional<Pricer> best;
    for (const std::optional<Index>& across : candidates) {
      Pricer trial = *this;
      ++trial.depth_;
      trial.choice_.cost += trial.vectors(reduction->free | passes::bound_by(reduction), across);
      if (across) {
        trial.choice_.cost += kHorizontalCost * vectors(reduction->free, std::nullopt);
        trial.choice_.reductions[reduction] = *across;
      }
      trial.visit(reduction->operands[0], across);
      if (!best || trial.choice_.cost < best->choice_.cost) best.emplace(std::move(trial));
    }
    choice_ = std::move(best->choice_);  // NOLINT(bugprone-unchecked-optional-access)
    seen_ = std::move(best->seen_);      // NOLINT(bugprone-unchecked-optional-access)
  }

  const Formula& formula_;
  const Block& block_;
  VariableSet enclosing_;
  LaneChoice choice_;
  llvm::DenseSet<std::pair<const Expr*, int>> seen_;
  /// The counter of the short reduction that is being visited.
  std::optional<Index> short_counter_;
  int depth_ = 0;
};

/// Whole registers of narrow integers, or part of a register for a loop that short.
int64_t fitted_lanes(const Formula& formula, const Machine& machine, const Block& block,
                     const LaneChoice& choice) {
  if (!choice.is_contiguous) return choice.lanes;
  if (choice.across && choice.reductions.empty() && extent_of(*choice.across).is_constant()) {
    const int64_t extent = extent_of(*choice.across).constant();
    if (extent < choice.lanes && std::has_single_bit<uint64_t>(extent)) return extent;
  }
  int64_t widest = 1;
  for (const Store& store : block.stores)
    widest = std::max<int64_t>(widest, size_of(store.value->dtype));
  for (const Expr* expr : formula.expressions(block.stores)) {
    if (expr->free.any())
      widest = std::max<int64_t>(widest, expr->guards.empty() ? size_of(expr->dtype) : 4);
  }
  const int64_t lanes = std::max(choice.lanes, machine.vector_bytes / widest);
  const auto fills = [&](const Index& counter) { return estimate_extent(counter) >= 2 * lanes; };
  return (!choice.across || fills(*choice.across)) &&
                 llvm::all_of(llvm::make_second_range(choice.reductions), fills)
             ? lanes
             : choice.lanes;
}

}  // namespace

bool is_short_reduction(const Formula& formula, const Expr* expr, int64_t lanes) {
  if (expr->ranges.size() != 1 || !expr->ranges[0].count.is_constant()) return false;
  const int64_t count = expr->ranges[0].count.constant();
  int64_t cost = 0;
  for (const Expr* part : formula.expressions(expr->operands[0])) {
    if (part->free[id_of(expr->ranges[0].variable)])
      cost += part->kind == Expr::Kind::kReduce ? kMostUnrolledCost : own_cost(part);
  }
  return count <= lanes && count * cost <= kMostUnrolledCost;
}

StepCost step_cost(const Formula& formula, const VariableSet& along, llvm::ArrayRef<Store> stores) {
  llvm::DenseSet<const Expr*> seen;
  llvm::SmallVector<const Expr*> pending;
  const auto add = [&](const Expr* expr) {
    if ((expr->free & along).any() && seen.insert(expr).second) pending.push_back(expr);
  };
  for (const Store& store : stores) add(store.value);
  StepCost cost;
  while (!pending.empty()) {
    const Expr* part = pending.pop_back_val();
    cost.additions += own_cost(part);
    cost.has_long_chain |= part->kind == Expr::Kind::kApply &&
                           is_long_chain(static_cast<ScalarOp>(part->code), part->dtype);
    formula.for_each_input(part, add);
  }
  return cost;
}

LaneChoice choose_lanes(const Formula& formula, const Machine& machine, const Block& block) {
  // Wide integers are mostly indices and random bits, and may take two registers.
  const bool has_doubles = llvm::any_of(formula.expressions(block.stores), [](const Expr* expr) {
    return expr->dtype == kFloat64 && expr->free.any();
  });
  const int64_t lanes = machine.lanes(has_doubles ? kFloat64 : kFloat32);

  LaneChoice best = Pricer(formula, block, lanes, std::nullopt).price();
  for (const Range& range : llvm::reverse(block.ranges)) {
    if (block.untiled[id_of(range.variable)]) continue;
    LaneChoice choice = Pricer(formula, block, lanes, range.variable).price();
    if (choice.cost < best.cost) best = std::move(choice);
  }
  best.lanes = fitted_lanes(formula, machine, block, best);
  return best;
}

}  // namespace weft::codegen::cpu
