#include <numeric>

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

/// Whether the terms hold reductions that `nest` needs too, and would compute again after a split.
bool shares_inner_reductions(const Formula& formula, const Nest& nest, const Expr* reduction) {
  return llvm::any_of(formula.expressions(reduction->operands[0]), [&](const Expr* inner) {
    return inner->kind == Expr::Kind::kReduce &&
           (inner->free & passes::bound_by(reduction)).any() &&
           passes::contains(formula.variables.used_by(nest.variables), inner->free);
  });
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
  if (16 * variables.count(reduction->free) >= static_cast<double>(most_blocks) &&
      shares_inner_reductions(formula, nest, reduction))
    return std::nullopt;
  const double work = passes::total_cost(formula, Store{0, 0, reduction});
  const int64_t wanted = std::min(most_blocks, static_cast<int64_t>(work / kSmallestBlock));
  if (wanted < 4) return std::nullopt;

  const Index counter = range_to_split(formula, reduction).variable;
  int64_t length = (estimate_extent(counter) + wanted - 1) / wanted;
  if (length > 64) length = sym::round_up(length, 64).constant();
  return split_reduction(formula, nest, reduction, counter, length);
}

}  // namespace

std::optional<Nest> split_reduction(Formula& formula, Nest& nest, const Expr* reduction,
                                    const Index& counter, int64_t length) {
  passes::Variables& variables = formula.variables;
  const Index block = variables.add(sym::ceil_divide(extent_of(counter), length));
  const Index within = variables.add(length);
  if (block.is_constant()) return std::nullopt;
  const bool gives_index = info(reduction->reducer()).gives_index;

  Expr partial = *reduction;
  const passes::Substitution cut{{id_of(counter), block * length + within}};
  partial.operands[0] = formula.substitute(partial.operands[0], cut);
  partial.index = passes::substitute(partial.index, cut);
  llvm::erase_if(partial.ranges, [&](const Range& range) { return range.variable == counter; });
  if (length > 1) {
    // In this form, the last block is seen to hold whole vectors too.
    const int64_t unit = std::gcd(length, common_factor(extent_of(counter)));
    const Index count =
        sym::min(length / unit, (extent_of(counter) - block * length) / unit) * unit;
    partial.ranges.insert(gives_index ? partial.ranges.begin() : partial.ranges.end(),
                          {within, count});
  }

  Flattened results{{block}};
  llvm::append_range(results.counters, order_by_stride(formula, variables.list(reduction->free),
                                                       nest.stores[0].offset));
  Nest partials{results.counters, {}};
  const auto keep = [&](const Expr* value) {
    const int buffer =
        formula.add_buffer(KernelBuffer::Space::kWorkspace, value->dtype, results.extent());
    partials.stores.push_back({buffer, results.position(), value});
    return formula.load(buffer, results.position());
  };
  // With one element in each block, there is nothing to reduce yet.
  const auto over_block = [&](const Expr* only) {
    return partial.ranges.empty() ? only : formula.make(partial);
  };
  const Expr* kept = keep(over_block(
      gives_index ? formula.make({.kind = Expr::Kind::kIndex, .dtype = kInt64, .index = block})
                  : partial.operands[0]));

  Expr total = *reduction;
  total.ranges = {passes::whole(block)};
  const Expr* merged = nullptr;
  if (gives_index) {
    // The block with the most extreme value knows the position.
    const bool is_max = info(reduction->reducer()).combine == ScalarOp::kMaximum;
    partial.code = static_cast<int64_t>(is_max ? Reducer::kMax : Reducer::kMin);
    partial.dtype = partial.operands[0]->dtype;
    partial.index = 0;
    total.operands = {keep(over_block(partial.operands[0]))};
    total.index = block;
    merged = formula.substitute(kept, {{id_of(block), formula.as_index(formula.make(total))}});
  } else {
    total.operands = {kept};
    merged = formula.make(std::move(total));
  }
  formula.replace(nest.stores, {{reduction, merged}});
  return partials;
}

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
