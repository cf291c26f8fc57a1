#include "weft/codegen/block_mask.h"

#include <cmath>

namespace weft::codegen {

using Kind = Expr::Kind;

BlockMask::BlockMask(Formula& formula, const Attention& match, passes::Substitution batch,
                     const Side& rows, const Side& keys)
    : formula_(formula),
      match_(match),
      batch_(std::move(batch)),
      rows_(rows),
      keys_(keys),
      row_{formula.variables.add(rows.most), rows.count},
      key_{formula.variables.add(keys.most), keys.count} {}

const Expr* BlockMask::visible_keys() const {
  if (match_.is_visible == nullptr) return nullptr;
  const Expr* mask = match_.is_visible->operands[0];
  const bool is_in_memory = llvm::any_of(formula_.expressions(mask), [&](const Expr* expr) {
    return expr->kind == Kind::kLoad && (expr->free & passes::bound_by(match_.whole)).any();
  });
  const Expr* hides_rest = is_in_memory ? nullptr : by_position(key_.variable).hides_all();
  const Expr* is_needed = hides_rest != nullptr ? formula_.substitute(negated(hides_rest), batch_)
                                                : in_any_row(shows(mask));
  const Expr* end =
      formula_.make({.kind = Kind::kIndex, .dtype = kInt64, .index = key_.variable + 1});
  return reduce(formula_, Reducer::kMax,
                formula_.apply(ScalarOp::kWhere, kInt32,
                               {is_needed, formula_.apply(ScalarOp::kCast, kInt32, end),
                                formula_.constant(kInt32, 0)}),
                key_);
}

BlockMask::Unmasked BlockMask::unmasked(const Expr* core) const {
  auto [score, is_certain] = by_position(0).unmasked();
  const auto holds_core = [&](const Expr* expr) {
    return llvm::is_contained(formula_.expressions(expr), core);
  };
  // Peels off each choice and each added mask, and notes where it would change a score.
  const Expr* changes = nullptr;
  while (score != core && llvm::count_if(score->operands, holds_core) == 1) {
    const auto* inner = llvm::find_if(score->operands, holds_core);
    const auto side = inner - score->operands.begin();
    const Expr* other = score->operands[side == 0 ? score->operands.size() - 1 : 0];
    if (score->is(ScalarOp::kWhere) && side > 0) {
      changes = either(changes, side == 1 ? negated(other) : other);
    } else if (score->is(ScalarOp::kAdd) &&
               (other->kind == Kind::kLoad || other->is(ScalarOp::kWhere))) {
      changes = either(changes, formula_.apply(ScalarOp::kNe, kBool,
                                               {other, formula_.constant(other->dtype, 0)}));
    } else {
      break;
    }
    score = *inner;
  }
  return {score,
          either(is_certain != nullptr ? formula_.substitute(negated(is_certain), batch_) : nullptr,
                 changes != nullptr ? reduce(formula_, Reducer::kSum, in_any_row(changes), key_)
                                    : nullptr)};
}

TileMask BlockMask::by_position(const Index& first_key) const {
  return {formula_,
          match_,
          {rows_.first, rows_.first + rows_.count - 1},
          {keys_.first + first_key, keys_.first + keys_.count - 1}};
}

const Expr* BlockMask::shows(const Expr* mask) const {
  if (mask->is(ScalarOp::kWhere)) {
    return formula_.apply(ScalarOp::kWhere, kBool,
                          {mask->operands[0], shows(mask->operands[1]), shows(mask->operands[2])});
  }
  return formula_.apply(ScalarOp::kNe, kBool, {mask, formula_.constant(mask->dtype, -HUGE_VAL)});
}

const Expr* BlockMask::in_any_row(const Expr* condition) const {
  passes::Substitution position = batch_;
  match_.rows.bind(rows_.first + row_.variable, position);
  match_.keys.bind(keys_.first + key_.variable, position);
  const Expr* element = formula_.substitute(condition, position);
  const bool varies = (element->free & formula_.variables.used_by(row_.variable)).any();
  return varies ? reduce(formula_, Reducer::kSum, element, row_) : element;
}

const Expr* BlockMask::negated(const Expr* condition) const {
  return formula_.apply(ScalarOp::kXor, kBool, {condition, formula_.constant(kBool, 1)});
}

/// Null is false.
const Expr* BlockMask::either(const Expr* a, const Expr* b) const {
  if (a == nullptr || b == nullptr) return a == nullptr ? b : a;
  return formula_.apply(ScalarOp::kOr, kBool, {a, b});
}

}  // namespace weft::codegen
