#include "weft/codegen/cpu/lanes.h"

#include <cmath>

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/access.h"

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
      choice_.cost += vectors(counters, across) * access_cost(store.offset, across, false);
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

  double access_cost(const Index& offset, const std::optional<Index>& across, bool can_shuffle,
                     bool can_transpose = false) {
    if (!across) return 1;
    const std::optional<Index> stride = formula_.variables.stride(offset, *across);
    const auto lanes = static_cast<double>(choice_.lanes);
    if (!stride) return 2 * kGatheredCostPerLane * lanes;
    if (*stride == 0 || *stride == 1) return 1;
    if (can_shuffle && stride->is_constant() && std::abs(stride->constant()) <= 4)
      return kShuffledCost;
    if (can_transpose && across == choice_.across) {
      for (const Range& range : block_.ranges) {
        const Index& along = range.variable;
        if (choice_.transposed_with.value_or(along) != along || block_.untiled[id_of(along)] ||
            estimate_extent(along) < 3 || formula_.variables.stride(offset, along) != 1) {
          continue;
        }
        choice_.transposed_with = along;
        return kTransposedCost *
               std::max(1.0, lanes / static_cast<double>(2 * estimate_extent(along)));
      }
    }
    return kGatheredCostPerLane * lanes;
  }

  void visit(const Expr* expr, std::optional<Index> across) {
    across = within(across, expr->free);
    if (!seen_.insert({expr, across ? id_of(*across) : -1}).second) return;
    if (expr->kind == Expr::Kind::kReduce && !across) return visit_own_loops(expr);
    const double each = expr->kind == Expr::Kind::kLoad
                            ? access_cost(expr->index, across, true, expr->guards.empty())
                            : own_cost(expr);
    choice_.cost += each * vectors(expr->free | passes::bound_by(expr), across);
    formula_.for_each_input(expr, [&](const Expr* input) { visit(input, across); });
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
  int depth_ = 0;
};

}  // namespace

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
  return best;
}

}  // namespace weft::codegen::cpu
