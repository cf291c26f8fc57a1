#include "weft/codegen/tile_mask.h"

#include <bit>

namespace weft::codegen {
namespace {

bool is_minus_infinity(const Expr* expr) {
  return expr->kind == Expr::Kind::kConstant && std::bit_cast<double>(expr->code) == -HUGE_VAL;
}

}  // namespace

TileMask::TileMask(Formula& formula, const Attention& match, const Stretch& rows,
                   const Stretch& keys)
    : formula_(formula), match_(match) {
  for (const auto& [side, stretch] : {std::tie(match.rows, rows), std::tie(match.keys, keys)}) {
    varying_ |= formula.variables.used_by(side.counters);
    if (side.counters.size() == 1) stretches_.emplace_back(side.counters[0], stretch);
  }
}

const Expr* TileMask::hides_all() const {
  return match_.is_visible == nullptr ? nullptr : hides(match_.is_visible->operands[0]);
}

TileMask::Unmasked TileMask::unmasked() const {
  const auto holds_product = [&](const Expr* expr) {
    return llvm::is_contained(formula_.expressions(expr), match_.product);
  };
  Stores score{{0, 0, match_.score}};
  const Expr* condition = nullptr;
  for (const Expr* where : llvm::reverse(formula_.expressions(match_.score))) {
    if (!where->is(ScalarOp::kWhere) || !holds_product(where)) continue;
    const bool value = holds_product(where->operands[1]);
    const Expr* is_certain = always(where->operands[0], value);
    if (is_certain == nullptr) continue;
    formula_.replace(score, {{where, where->operands[value ? 1 : 2]}});
    condition = condition == nullptr ? is_certain : both(condition, is_certain);
  }
  return {score[0].value, condition};
}

const Expr* TileMask::hides(const Expr* mask) const {
  if (is_minus_infinity(mask)) return formula_.constant(kBool, 1);
  if (mask->kind != Expr::Kind::kConstant && !varies(mask)) {
    return formula_.apply(ScalarOp::kEq, kBool, {mask, formula_.constant(mask->dtype, -HUGE_VAL)});
  }
  const auto& operands = mask->operands;
  if (mask->is(ScalarOp::kAdd)) return either(hides(operands[0]), hides(operands[1]));
  if (mask->is(ScalarOp::kSub) || (mask->is(ScalarOp::kCast) && is_floating(operands[0]->dtype)))
    return hides(operands[0]);
  if (!mask->is(ScalarOp::kWhere)) return nullptr;
  return either(both(always(operands[0], true), hides(operands[1])),
                both(always(operands[0], false), hides(operands[2])));
}

const Expr* TileMask::always(const Expr* condition, bool value) const {
  if (condition->kind == Expr::Kind::kConstant)
    return (condition->code != 0) == value ? formula_.constant(kBool, 1) : nullptr;
  if (!varies(condition)) {
    return formula_.apply(ScalarOp::kEq, kBool,
                          {condition, formula_.constant(kBool, value ? 1 : 0)});
  }
  if (condition->kind != Expr::Kind::kApply || condition->operands.size() < 2) return nullptr;
  const Expr* a = condition->operands[0];
  const Expr* b = condition->operands[1];
  const auto exceeds = [&](const Expr* high, const Expr* low, int64_t margin) {
    const std::optional<Index> gap = linear(high).and_then([&](const Index& top) {
      return linear(low).transform([&](const Index& bottom) { return top - bottom - margin; });
    });
    return never_negative(gap.transform([&](const Index& x) { return value ? x : -x - 1; }));
  };
  switch (static_cast<ScalarOp>(condition->code)) {
    case ScalarOp::kGe:
      return exceeds(a, b, 0);
    case ScalarOp::kGt:
      return exceeds(a, b, 1);
    case ScalarOp::kLe:
      return exceeds(b, a, 0);
    case ScalarOp::kLt:
      return exceeds(b, a, 1);
    case ScalarOp::kAnd:
    case ScalarOp::kOr:
      return condition->is(ScalarOp::kAnd) == value ? both(always(a, value), always(b, value))
                                                    : either(always(a, value), always(b, value));
    case ScalarOp::kEq:
    case ScalarOp::kNe:
    case ScalarOp::kXor:
      if (a->dtype != kBool) return nullptr;
      value ^= condition->is(ScalarOp::kEq);
      return either(both(always(a, true), always(b, !value)),
                    both(always(a, false), always(b, value)));
    case ScalarOp::kWhere:
      return either(both(always(a, true), always(b, value)),
                    both(always(a, false), always(condition->operands[2], value)));
    default:
      return nullptr;
  }
}

const Expr* TileMask::never_negative(const std::optional<Index>& index) const {
  if (!index) return nullptr;
  passes::Substitution lowest;
  VariableSet unknown = formula_.variables.used_by(*index) & varying_;
  for (const auto& [counter, stretch] : stretches_) {
    const std::optional<Index> stride = formula_.variables.stride(*index, counter);
    if (!stride || !stride->is_constant()) return nullptr;
    lowest[id_of(counter)] = stride->constant() > 0 ? stretch.first : stretch.last;
    unknown.reset(id_of(counter));
  }
  return unknown.any() ? nullptr : inside(formula_, {passes::substitute(*index, lowest)});
}

const Expr* TileMask::both(const Expr* a, const Expr* b) const {
  return a == nullptr || b == nullptr ? nullptr : formula_.apply(ScalarOp::kAnd, kBool, {a, b});
}

const Expr* TileMask::either(const Expr* a, const Expr* b) const {
  if (a == nullptr || b == nullptr) return a == nullptr ? b : a;
  return formula_.apply(ScalarOp::kOr, kBool, {a, b});
}

/// Positions fit in 32 bits. Their sums with other numbers might not.
std::optional<Index> TileMask::linear(const Expr* integer) const {
  if (integer->dtype != kInt32 && integer->dtype != kInt64) return std::nullopt;
  if (integer->kind == Expr::Kind::kIndex || integer->kind == Expr::Kind::kConstant)
    return formula_.as_index(integer);
  if (!varies(integer)) return formula_.as_index(formula_.apply(ScalarOp::kCast, kInt64, integer));
  if (integer->is(ScalarOp::kCast)) return linear(integer->operands[0]);
  if (!integer->is(ScalarOp::kAdd) && !integer->is(ScalarOp::kSub)) return std::nullopt;
  const auto is_position = [&](const Expr* operand) { return varies(operand); };
  if (integer->dtype == kInt32 && !llvm::all_of(integer->operands, is_position))
    return std::nullopt;
  const std::optional<Index> a = linear(integer->operands[0]);
  const std::optional<Index> b = linear(integer->operands[1]);
  if (!a || !b) return std::nullopt;
  return integer->is(ScalarOp::kAdd) ? *a + *b : *a - *b;
}

}  // namespace weft::codegen
