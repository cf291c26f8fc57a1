// A concatenation or a pad tests, at each element, which part it lies in. Cutting the loops where
// the answer changes leaves plain loops over each part.

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/access.h"
#include "weft/passes/kernel_formula.h"

namespace weft::codegen {
namespace {

using Kind = Expr::Kind;

/// In elements. A smaller nest does not repay compiling its pieces.
constexpr double kSmallestNest = 1 << 14;
/// Each piece is a pass of its own, so one of them must run this far without a gap.
constexpr int64_t kShortestRun = 128;
constexpr size_t kMostPieces = 48;
/// In additions, for the copies of the arithmetic that all the pieces share.
constexpr size_t kMostRepeatedCost = 256;

/// The value of `counter` at which `guard` changes, if that is the same for all other counters.
std::optional<int64_t> turning_point(const Formula& formula, const Index& guard,
                                     const Index& counter) {
  const Index stride = formula.variables.stride(guard, counter).value_or(0);
  if (!stride.is_constant() || stride == 0) return std::nullopt;
  const auto steps = [&](const SymInt& rest) { return rest / std::abs(stride.constant()); };
  const std::optional<SymInt> least = sym::lower_bound(guard - stride * counter).transform(steps);
  const std::optional<SymInt> most = sym::upper_bound(guard - stride * counter).transform(steps);
  if (!least || least != most || !least->is_constant()) return std::nullopt;
  return stride.constant() > 0 ? -least->constant() : least->constant() + 1;
}

/// Zero, the values of `counter` at which some test changes, and its extent.
std::vector<int64_t> boundaries(const Formula& formula, const Nest& nest, const Index& counter) {
  const int64_t extent = extent_of(counter).constant();
  std::set<int64_t> all{0, extent};
  for (const Expr* expr : formula.expressions(nest.stores)) {
    for (const Index& guard : expr->guards) {
      if (const std::optional<int64_t> point = turning_point(formula, guard, counter))
        all.insert(*point);
    }
  }
  return {all.find(0), std::next(all.find(extent))};
}

/// `expr` without the tests that always give one answer. Its operands are in `settled`.
const Expr* settle(Formula& formula, Expr expr, const Formula::Replacements& settled) {
  for (const Expr*& operand : expr.operands) operand = settled.lookup(operand);
  llvm::erase_if(expr.guards, sym::provably_nonnegative);
  const bool never_holds =
      llvm::any_of(expr.guards, [](const Index& guard) { return sym::provably_less(guard, 0); });
  if (expr.kind == Kind::kInside && (never_holds || expr.guards.empty()))
    return formula.constant(kBool, never_holds ? 0 : 1);
  if (expr.is(ScalarOp::kWhere) && expr.operands[0]->kind == Kind::kConstant)
    return expr.operands[expr.operands[0]->code != 0 ? 1 : 2];
  return formula.make(std::move(expr));
}

Nest piece_of(Formula& formula, Nest nest, const Index& counter, int64_t begin, int64_t end) {
  const Index within = formula.variables.add(end - begin);
  formula.regroup(nest, {{id_of(counter), within + begin}},
                  within.is_constant() ? Shape() : Shape{within});
  Formula::Replacements settled;
  for (const Expr* expr : formula.expressions(nest.stores)) {
    const Expr* simpler = settle(formula, *expr, settled);
    settled[expr] = simpler;
  }
  for (Store& store : nest.stores) store.value = settled.lookup(store.value);
  return nest;
}

/// How many pieces `nest` may become. Only elementwise work at linear offsets is cut.
size_t most_pieces(const Formula& formula, const Nest& nest) {
  if (nest.sequential.any() ||
      formula.variables.count(formula.variables.used_by(nest.variables)) < kSmallestNest)
    return 1;
  const auto is_linear = [&](const Index& index) {
    return llvm::all_of(nest.variables, [&](const Index& counter) {
      return formula.variables.stride(index, counter).has_value();
    });
  };
  size_t cost = 1;
  for (const Expr* expr : formula.expressions(nest.stores)) {
    if (expr->kind == Kind::kReduce || !is_linear(expr->index) ||
        !llvm::all_of(expr->guards, is_linear))
      return 1;
    if (expr->kind == Kind::kApply && !expr->is(ScalarOp::kWhere)) cost += own_cost(expr);
  }
  const auto stores_linearly = [&](const Store& store) { return is_linear(store.offset); };
  return llvm::all_of(nest.stores, stores_linearly) ? kMostRepeatedCost / cost : 1;
}

/// Cuts the outermost loop that is worth it into at most `most` pieces; none if there is no such.
std::vector<Nest> cut(Formula& formula, const Nest& nest, size_t most) {
  const Index& offset = nest.stores[0].offset;
  for (const Index& counter : order_by_stride(formula, nest.variables, offset)) {
    if (!extent_of(counter).is_constant()) continue;
    const std::vector<int64_t> ends = boundaries(formula, nest, counter);
    int64_t longest = 0;
    for (size_t i = 1; i < ends.size(); ++i) longest = std::max(longest, ends[i] - ends[i - 1]);
    const int64_t stride = sym::estimate(formula.variables.stride(offset, counter).value_or(0));
    if (ends.size() <= 2 || ends.size() - 1 > most || longest * stride < kShortestRun) continue;

    std::vector<Nest> pieces;
    for (size_t i = 1; i < ends.size(); ++i)
      pieces.push_back(piece_of(formula, nest, counter, ends[i - 1], ends[i]));
    return pieces;
  }
  return {};
}

}  // namespace

void split_at_guards(Formula& formula) {
  std::vector<Nest> nests;
  for (Nest& whole : formula.nests) {
    const size_t limit = std::min(nests.size() + most_pieces(formula, whole), kMostPieces);
    std::vector<Nest> pending{std::move(whole)};  // The next is last.
    while (!pending.empty()) {
      const size_t others = nests.size() + pending.size() - 1;
      Nest nest = std::move(pending.back());
      pending.pop_back();
      std::vector<Nest> pieces = cut(formula, nest, limit - std::min(limit, others));
      if (pieces.empty()) nests.push_back(std::move(nest));
      std::ranges::move(llvm::reverse(pieces), std::back_inserter(pending));
    }
  }
  const bool has_cut = nests.size() > formula.nests.size();
  formula.nests = std::move(nests);
  if (has_cut) passes::simplify_loops(formula);
}

}  // namespace weft::codegen
