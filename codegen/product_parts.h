#pragma once

#include <array>

#include "weft/codegen/loops.h"

/// Sees a sum as `out[batch, row, column] = Σ f(left[batch, row, k], right[batch, k, column])`.
namespace weft::codegen {

/// `reducer` over those `ranges` that have more than one value.
const Expr* reduce(Formula& formula, Reducer reducer, const Expr* term,
                   llvm::ArrayRef<Range> ranges);

/// The sum with the most terms; null if there is none.
const Expr* heaviest_sum(const Formula& formula, const std::vector<const Expr*>& expressions);

/// Splits the sum's free counters into two sides such that no read depends on both.
std::array<VariableSet, 2> find_sides(const Formula& formula, const Expr* sum);

/// The largest parts of a sum's term that do not depend on the columns, and on the rows.
struct ProductOperands {
  std::vector<const Expr*> left, right;
  /// The cost of the ops that combine them; empty if anything else does.
  std::optional<int> combining_cost = 0;
};
ProductOperands find_operands(const Expr* sum, const VariableSet& rows, const VariableSet& columns);

}  // namespace weft::codegen
