#pragma once

#include "weft/codegen/loops.h"

/// What schedules ask about the way a formula walks through memory.
namespace weft::codegen {

inline int64_t estimate_extent(const Index& variable) { return sym::estimate(extent_of(variable)); }

/// Whether all `guards` hold.
inline const Expr* inside(Formula& formula, const Shape& guards) {
  return formula.make({.kind = Expr::Kind::kInside, .dtype = kBool, .guards = guards});
}

/// Whether whole vectors and a shuffle beat a gather or a scatter.
inline bool is_shuffled(const Index& stride) {
  return stride.is_constant() && stride != 0 && std::abs(stride.constant()) <= 4;
}

/// For each vector of an `interleave` of this many columns, or its inverse.
inline int64_t interleaving_shuffles(int64_t columns) {
  return columns % 2 == 0 ? 1 + interleaving_shuffles(columns / 2) : columns - 1;
}

/// Past this many, a square transposition with unused columns takes fewer.
inline constexpr int64_t kMostInterleavingShuffles = 5;

/// A number that always divides `index`; zero if that is zero.
int64_t common_factor(const Index& index);

/// The load behind `root` that reads the most distinct elements; null if there is none.
const Expr* largest_load(const Formula& formula, const Expr* root);

/// `counters`, from the one that moves `offset` most to the one that moves it least.
Shape order_by_stride(const Formula& formula, Shape counters, const Index& offset);

/// A reduction's loops in the order that walks memory best. Ties between equal extremes go to the
/// first element, so an arg reducer keeps its logical order.
llvm::SmallVector<Range, 2> order_ranges(const Formula& formula, const Expr* reduction);

/// Counters run as one, in row-major order.
struct Flattened {
  Shape counters;
  SymInt extent() const;
  Index position() const;
  /// Each counter's value at `position`.
  void bind(const Index& position, passes::Substitution& substitution) const;
};

/// The sets of a nest's `counters` at which a reduction or a store happens less often than once an
/// element. Loops over these must be outermost, or the work is repeated.
std::vector<VariableSet> hoisted_levels(const Formula& formula, const VariableSet& counters,
                                        llvm::ArrayRef<Store> stores);

VariableSet counters_of(const Formula& formula, const Store& store);

/// The counters that the length of some reduction depends on. They cannot be tiled.
VariableSet ragged_counters(const Formula& formula, llvm::ArrayRef<Store> stores);

/// Cuts elementwise nests at the edges of the parts that they join or pad.
void split_at_guards(Formula& formula);

/// Cuts the loop of `reduction` over `counter` into blocks of `length`. Returns a nest that leaves
/// each block's result in the workspace, and has `nest` merge those; nothing if one block is all.
/// For an arg reducer, `counter` must be the outermost.
std::optional<Nest> split_reduction(Formula& formula, Nest& nest, const Expr* reduction,
                                    const Index& counter, int64_t length);

/// Gives each long reduction with few results a nest of its own that leaves partial results in the
/// workspace, so that threads can share it. The blocks depend on shapes alone, as the sum's bits
/// then do.
void split_long_reductions(Formula& formula, int64_t most_blocks);

}  // namespace weft::codegen
