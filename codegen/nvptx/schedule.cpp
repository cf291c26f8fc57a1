#include "weft/codegen/access.h"
#include "weft/codegen/nvptx/target.h"

namespace weft::codegen::nvptx {
namespace {

/// Enough warps for every multiprocessor of a large GPU.
constexpr int64_t kMostPartialResults = 2048;

/// Whether neighbouring threads read neighbouring memory when they share this reduction.
bool suits_a_warp(const Formula& formula, const Expr* reduction) {
  const Expr* load = largest_load(formula, reduction);
  const Index innermost = order_ranges(formula, reduction).back().variable;
  return load != nullptr && formula.variables.stride(load->index, innermost) == 1 &&
         estimate_extent(innermost) >= kWarpSize / 2;
}

Statements strided_loop(const Index& variable, const Index& begin, const SymInt& end,
                        const Index& step, Statements body) {
  Statements result;
  result.emplace_back(Loop{variable, begin, end, std::move(body), {}, step});
  return result;
}

/// A row is what the nest's reductions are computed for. Each goes to a warp if they read along
/// memory, and otherwise to a thread; with no reductions, each element is a row.
Phase schedule_nest(Formula& formula, Nest nest) {
  passes::Variables& variables = formula.variables;
  const VariableSet counters = variables.used_by(nest.variables);
  VariableSet row_counters = counters & ~nest.sequential;
  for (const VariableSet& level : hoisted_levels(formula, counters, nest.stores))
    row_counters &= level;
  const auto flatten = [&](const VariableSet& set) {
    return Flattened{order_by_stride(formula, variables.list(set), nest.stores[0].offset)};
  };
  const Flattened rows = flatten(row_counters);
  const Flattened within = flatten(counters & ~row_counters);

  // At least two values each, so that a lone row or element still has a loop to pick its thread.
  const Index row = variables.add(sym::max(rows.extent(), 2));
  const Index element = variables.add(sym::max(within.extent(), 2));
  passes::Substitution flat;
  rows.bind(row, flat);
  within.bind(element, flat);
  formula.substitute(nest.stores, flat);

  Phase phase;
  bool uses_warps = false;
  for (const Expr* expr : formula.expressions(nest.stores)) {
    if (expr->kind != Expr::Kind::kReduce) continue;
    const bool is_for_row = passes::contains(variables.used_by(row), expr->free);
    const bool across_warp = is_for_row && suits_a_warp(formula, expr);
    phase.reductions[expr] = {.ranges = order_ranges(formula, expr), .across_warp = across_warp};
    uses_warps |= across_warp;
  }

  const int64_t team = uses_warps ? kWarpSize : 1;
  Statements body = strided_loop(element, worker() % team, within.extent(), team, {nest.stores});
  phase.body = strided_loop(row, worker() / team, rows.extent(), workers() / team, std::move(body));
  phase.useful_workers = rows.extent() * team;
  phase.summary = uses_warps ? "a warp for each row" : "a thread for each row";
  return phase;
}

std::vector<Phase> schedule(Formula& formula) {
  split_long_reductions(formula, kMostPartialResults);
  std::vector<Phase> phases;
  for (const Nest& nest : formula.nests) phases.push_back(schedule_nest(formula, nest));
  return phases;
}

}  // namespace

// A thread moves 16 bytes at a time, and has no cache of its own to keep an operand in.
passes::Machine machine() { return {.vector_bytes = 16, .vector_registers = 32, .l2_bytes = 0}; }

Scheduler scheduler(const std::string& architecture) { return {architecture, schedule}; }

}  // namespace weft::codegen::nvptx
