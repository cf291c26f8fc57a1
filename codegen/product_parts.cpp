#include "weft/codegen/product_parts.h"

#include <llvm/ADT/STLExtras.h>

namespace weft::codegen {

const Expr* reduce(Formula& formula, Reducer reducer, const Expr* term,
                   llvm::ArrayRef<Range> ranges) {
  Expr total{.kind = Expr::Kind::kReduce,
             .dtype = term->dtype,
             .code = static_cast<int64_t>(reducer),
             .operands = {term}};
  for (const Range& range : ranges) {
    if (!range.variable.is_constant()) total.ranges.push_back(range);
  }
  return total.ranges.empty() ? term : formula.make(std::move(total));
}

const Expr* heaviest_sum(const Formula& formula, const std::vector<const Expr*>& expressions) {
  const Expr* heaviest = nullptr;
  double most = 0;
  for (const Expr* expr : expressions) {
    if (expr->kind != Expr::Kind::kReduce || expr->reducer() != Reducer::kSum) continue;
    const double work = formula.variables.count(expr->free | passes::bound_by(expr));
    if (work > most) std::tie(heaviest, most) = std::pair(expr, work);
  }
  return heaviest;
}

std::array<VariableSet, 2> find_sides(const Formula& formula, const Expr* sum) {
  std::vector<const Expr*> reads = formula.expressions(sum->operands[0]);
  llvm::erase_if(reads, [&](const Expr* expr) {
    return !expr->operands.empty() || (expr->free & passes::bound_by(sum)).none();
  });
  const auto by_size = [&](const Expr* read) {
    return formula.variables.count(read->free & sum->free);
  };
  std::ranges::stable_sort(reads, std::greater(), by_size);
  if (reads.size() < 2) return {};

  const VariableSet first = reads[0]->free & sum->free;
  const VariableSet second_side = sum->free & ~first;
  VariableSet first_side = first;
  bool has_second = false;
  for (const Expr* read : llvm::drop_begin(reads)) {
    const bool is_second =
        second_side.any() ? (read->free & second_side).any() : !passes::contains(read->free, first);
    if (is_second) first_side &= ~read->free;
    has_second |= is_second;
  }
  return {has_second ? first_side : VariableSet(), second_side};
}

ProductOperands find_operands(const Expr* sum, const VariableSet& rows,
                              const VariableSet& columns) {
  ProductOperands operands;
  llvm::SmallVector<const Expr*> pending{sum->operands[0]};
  for (size_t i = 0; i < pending.size(); ++i) {
    const Expr* expr = pending[i];
    if ((expr->free & passes::bound_by(sum)).none() && (expr->free & (rows | columns)).none())
      continue;
    if ((expr->free & columns).none()) {
      operands.left.push_back(expr);
    } else if ((expr->free & rows).none() && (rows.any() || i > 0)) {
      operands.right.push_back(expr);
    } else if (expr->kind == Expr::Kind::kApply && operands.combining_cost) {
      *operands.combining_cost += own_cost(expr);
      for (const Expr* operand : expr->operands) {
        if (!llvm::is_contained(pending, operand)) pending.push_back(operand);
      }
    } else {
      operands.combining_cost.reset();
    }
  }
  return operands;
}

}  // namespace weft::codegen
