#include "weft/codegen/cpu/product_fetch.h"

#include <bit>

namespace weft::codegen::cpu {
namespace {

/// With this many, waiting for the right operand hardly shows.
constexpr int64_t kRowsThatHideMemory = 512;

/// One for each cache line in `count` elements from `first`.
std::vector<Prefetch> fetch_run(const Formula& formula, int64_t buffer, const Index& first,
                                int64_t count, bool for_writing = false) {
  std::vector<Prefetch> prefetches;
  for (int64_t i = 0; i < count; i += kCacheLine / size_of(formula.buffers[buffer].dtype))
    prefetches.push_back({static_cast<int>(buffer), first + i, for_writing});
  return prefetches;
}

}  // namespace

std::vector<Prefetch> fetch_next_panel(const ProductPlan& plan) {
  const Formula& formula = plan.formula;
  const Expr* load = largest_load(formula, plan.operands.right[0]);
  const Flattened depth = plan.depth.counters();
  const int64_t rows = sym::estimate(plan.rows);
  if (load == nullptr || !plan.is_far(load->code) || depth.counters.empty() ||
      rows > kRowsThatHideMemory || rows < kRowsThatHideLoads)
    return {};
  const int64_t width = plan.panel_width;
  const Index offset =
      plan.at(load, plan.product.columns, plan.first_column + plan.panel * width + plan.lane)
          ->index;
  passes::Substitution origin;
  for (const Index& counter : followed_by(depth.counters, {plan.lane})) origin[id_of(counter)] = 0;
  const Index start = passes::substitute(offset, origin);
  const Index next = in_next_step(start, {plan.group, plan.depth.block});
  if (next == start) return {};

  const int64_t in_strip = plan.strip_height / plan.tile_height;
  const int64_t tiles = sym::estimate(plan.strips_in_group) * in_strip;
  const Index tile = (plan.strip - plan.first_strip) * in_strip + plan.tile;
  const Index step = depth.position();
  if (offset == start + step * width + plan.lane ||
      offset == start + plan.lane * depth.extent() + step) {
    const int64_t share = llvm::divideCeilSigned(width, tiles);
    return fetch_run(formula, load->code, next + (tile * depth.extent() + step) * share, share);
  }
  // The panel's rows lie apart. Finding them takes instructions that only few tiles repay.
  const std::optional<Index> pitch = formula.variables.stride(offset, depth.counters.back());
  if (!pitch || offset != start + step * *pitch + plan.lane || rows >= 2 * kRowsThatHideWeights)
    return {};
  const auto sharing = static_cast<int64_t>(std::bit_floor<uint64_t>(tiles));
  const Index row = tile % sharing * (depth.extent() / sharing) + step / sharing;
  return fetch_run(formula, load->code, next + row * *pitch, width);
}

Statements fetch_next_strip(const ProductPlan& plan, const Expr* load) {
  const Flattened depth = plan.depth.counters();
  const int64_t in_strip = plan.strip_height / plan.tile_height;
  const SymInt share =
      sym::ceil_divide(depth.extent(), plan.group_width / plan.panel_width * in_strip);
  const Index step = plan.formula.variables.add(share);
  passes::Substitution substitution;
  depth.bind((plan.panel * in_strip + plan.tile) * share + step, substitution);
  const Index next = plan.at(load, plan.product.rows, plan.first_row + plan.strip_height)->index;
  // A strip starts anywhere in a line.
  const int64_t span = plan.strip_height + (kCacheLine / size_of(load->dtype) / 2);
  return loop(step, 0, share,
              {std::from_range,
               fetch_run(plan.formula, load->code, passes::substitute(next, substitution), span)});
}

Statements fetch_for_epilogue(const ProductPlan& plan, const Stores& stores, const Index& row,
                              const Index& column, int64_t ahead) {
  if (row.is_constant()) return {};
  Formula& formula = plan.formula;
  const SymInt panels = plan.group_width / plan.panel_width;
  const Index own_row = formula.variables.add(plan.tile_height);
  const Index later = plan.panel + ahead;
  const passes::Substitution in_tile{
      {id_of(row), (later / panels + plan.tile) * plan.tile_height + own_row},
      {id_of(column), later % panels * plan.panel_width}};

  Statements fetches;
  const auto fetch = [&](int64_t buffer, const Index& offset, bool for_writing) {
    bool is_gathered = false;
    formula.for_each_input(offset, [&](const Expr*) { is_gathered = true; });
    if (plan.is_far(buffer) && !is_gathered && formula.variables.used_by(offset)[id_of(row)] &&
        formula.variables.stride(offset, column) == 1) {
      fetches.append_range(fetch_run(formula, buffer, passes::substitute(offset, in_tile),
                                     plan.panel_width, for_writing));
    }
  };
  for (const Expr* expr : formula.expressions(stores)) {
    if (expr->kind == Expr::Kind::kLoad) fetch(expr->code, expr->index, false);
  }
  for (const Store& store : stores) fetch(store.buffer, store.offset, true);
  if (fetches.empty()) return {};
  return plan.in_last_block(loop(own_row, 0, plan.tile_height, std::move(fetches)));
}

}  // namespace weft::codegen::cpu
