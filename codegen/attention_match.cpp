#include "weft/codegen/attention_match.h"

#include <limits>

#include <llvm/ADT/STLExtras.h>

namespace weft::codegen {
namespace {

const Expr* find_kind(llvm::ArrayRef<const Expr*> expressions, Expr::Kind kind) {
  const auto* found =
      llvm::find_if(expressions, [&](const Expr* expr) { return expr->kind == kind; });
  return found == expressions.end() ? nullptr : *found;
}

Flattened counters_of(llvm::ArrayRef<Range> ranges) {
  return {llvm::map_to_vector(ranges, [](const Range& range) { return range.variable; })};
}

/// `score` with zero for the part that holds `product`, if all that happens above that part is
/// selecting and adding. A score that is then minus infinity is so for any finite product.
const Expr* mask_of(Formula& formula, const Expr* score, const Expr* product) {
  const auto holds_product = [&](const Expr* expr) {
    return llvm::is_contained(formula.expressions(expr), product);
  };
  if (!holds_product(score)) return score;
  const bool is_masking = score->is(ScalarOp::kAdd) || score->is(ScalarOp::kCast) ||
                          (score->is(ScalarOp::kSub) && !holds_product(score->operands[1])) ||
                          (score->is(ScalarOp::kWhere) && !holds_product(score->operands[0]));
  if (!is_masking) return formula.constant(score->dtype, 0);
  const auto operands = llvm::map_to_vector<3>(
      score->operands, [&](const Expr* operand) { return mask_of(formula, operand, product); });
  return formula.apply(static_cast<ScalarOp>(score->code), score->dtype, operands);
}

}  // namespace

double lowest_finite(DType dtype) {
  return dtype == kFloat32 ? std::numeric_limits<float>::lowest()
                           : std::numeric_limits<double>::lowest();
}

bool has_attention(const Formula& formula) {
  return llvm::any_of(formula.nests, [&](const Nest& nest) {
    return find_kind(formula.expressions(nest.stores), Expr::Kind::kSoftmaxSum) != nullptr;
  });
}

std::optional<Attention> match_attention(Formula& formula, const Nest& nest) {
  const Expr* whole = find_kind(formula.expressions(nest.stores), Expr::Kind::kSoftmaxSum);
  if (whole == nullptr) return std::nullopt;
  Attention match{whole, whole->operands[0], whole->operands[1], {}, {}, counters_of(whole->ranges),
                  {}};
  const VariableSet counters = formula.variables.used_by(nest.variables);
  const VariableSet columns = counters & match.value->free & ~match.score->free;
  VariableSet rows = counters & match.score->free & ~match.value->free;

  const Expr* sum = find_kind(formula.expressions(match.score), Expr::Kind::kReduce);
  for (int side = 0; sum != nullptr && sum->dtype == whole->dtype && side < 2; ++side) {
    const Expr* query = sum->operands[0]->operands[side];
    if ((query->free & passes::bound_by(whole) & ~passes::bound_by(sum)).any()) continue;
    match.product = sum;
    match.query = query;
    match.key = sum->operands[0]->operands[1 - side];
    match.depth = counters_of(sum->ranges);
    rows &= ~(match.key->free & ~passes::bound_by(sum));
    const Expr* mask = mask_of(formula, match.score, sum);
    if ((mask->free & passes::bound_by(whole)).any()) {
      const Expr* hidden = formula.constant(mask->dtype, -std::numeric_limits<double>::infinity());
      match.is_visible = formula.apply(ScalarOp::kNe, kBool, {mask, hidden});
    }
    break;
  }

  const auto flatten = [&](const VariableSet& set) {
    return Flattened{order_by_stride(formula, formula.variables.list(set), nest.stores[0].offset)};
  };
  match.batch = flatten(counters & ~rows & ~columns);
  match.rows = flatten(rows);
  match.columns = flatten(columns);
  return match;
}

}  // namespace weft::codegen
