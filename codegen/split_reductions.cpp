#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/access.h"

namespace weft::codegen {
namespace {

/// Less work than this, in additions, is not worth a block.
constexpr double kSmallestBlock = 1 << 16;

/// The loop to cut: the outermost that is long enough, or else the longest.
Range range_to_split(const Formula& formula, const Expr* reduction) {
  const llvm::SmallVector<Range, 2> ranges = order_ranges(formula, reduction);
  return *std::ranges::max_element(ranges, {}, [](const Range& range) {
    return std::min<int64_t>(estimate_extent(range.variable), 16);
  });
}

/// Whether each result reads a stretch of memory of its own, which one thread can take.
bool reduces_rows(const Formula& formula, const Expr* reduction) {
  const Expr* load = largest_load(formula, reduction);
  return load != nullptr && passes::contains(load->free, reduction->free) &&
         formula.variables.stride(load->index, order_ranges(formula, reduction).back().variable) ==
             1;
}

/// Returns the nest that computes the partial results, if `reduction` is worth splitting.
std::optional<Nest> split(Formula& formula, Nest& nest, const Expr* reduction,
                          int64_t most_blocks) {
  passes::Variables& variables = formula.variables;
  if (reduction->kind != Expr::Kind::kReduce || info(reduction->reducer()).gives_index ||
      !passes::contains(variables.used_by(nest.variables), reduction->free) ||
      variables.count(passes::bound_by(reduction)) < 4 * variables.count(reduction->free)) {
    return std::nullopt;
  }
  if (4 * variables.count(reduction->free) >= static_cast<double>(most_blocks) &&
      reduces_rows(formula, reduction))
    return std::nullopt;
  const double work = passes::total_cost(formula, Store{0, 0, reduction});
  const int64_t wanted = std::min(most_blocks, static_cast<int64_t>(work / kSmallestBlock));
  if (wanted < 4) return std::nullopt;

  const Index counter = range_to_split(formula, reduction).variable;
  int64_t length = (estimate_extent(counter) + wanted - 1) / wanted;
  if (length > 64) length = sym::round_up(length, 64).constant();
  const Index block = variables.add(sym::ceil_divide(extent_of(counter), length));
  const Index within = variables.add(length);
  if (block.is_constant()) return std::nullopt;

  Expr partial = *reduction;
  partial.operands[0] =
      formula.substitute(partial.operands[0], {{id_of(counter), block * length + within}});
  llvm::erase_if(partial.ranges, [&](const Range& range) { return range.variable == counter; });
  if (length > 1)
    partial.ranges.push_back({within, sym::min(length, extent_of(counter) - block * length)});

  Flattened results{{block}};
  llvm::append_range(results.counters, order_by_stride(formula, variables.list(reduction->free),
                                                       nest.stores[0].offset));
  const int buffer =
      formula.add_buffer(KernelBuffer::Space::kWorkspace, reduction->dtype, results.extent());

  Expr total = *reduction;
  total.operands = {formula.load(buffer, results.position())};
  total.ranges = {passes::whole(block)};
  formula.replace(nest.stores, {{reduction, formula.make(std::move(total))}});
  const Expr* value =
      partial.ranges.empty() ? partial.operands[0] : formula.make(std::move(partial));
  return Nest{results.counters, {{buffer, results.position(), value}}};
}

}  // namespace

void split_long_reductions(Formula& formula, int64_t most_blocks) {
  std::vector<Nest> nests;
  for (Nest& nest : formula.nests) {
    for (bool changed = true; changed;) {
      changed = llvm::any_of(formula.expressions(nest.stores), [&](const Expr* expr) {
        if (expr->kind != Expr::Kind::kReduce) return false;
        const Expr* load = expr->operands[0];
        const bool is_total = load->kind == Expr::Kind::kLoad &&
                              formula.buffers[load->code].space == KernelBuffer::Space::kWorkspace;
        std::optional<Nest> partials =
            is_total ? std::nullopt : split(formula, nest, expr, most_blocks);
        if (!partials) return false;
        nests.push_back(*std::move(partials));
        return true;
      });
    }
    nests.push_back(std::move(nest));
  }
  formula.nests = std::move(nests);
}

}  // namespace weft::codegen
