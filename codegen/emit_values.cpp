#include <bit>
#include <numbers>

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "weft/codegen/access.h"
#include "weft/codegen/emitter.h"
#include "weft/codegen/maths/functions.h"
#include "weft/runtime/check.h"

namespace weft::codegen {
namespace {

using sym::Atom;

/// Whether `expr` only picks among the parts of a concatenation.
bool picks_parts(const Formula& formula, const Expr* expr) {
  if (expr->is(ScalarOp::kWhere) && expr->operands[0]->kind == Expr::Kind::kInside)
    return picks_parts(formula, expr->operands[1]) && picks_parts(formula, expr->operands[2]);
  bool is_gathered = false;
  formula.for_each_input(expr, [&](const Expr* input) { is_gathered |= input->free.any(); });
  return expr->free.none() ||
         (expr->kind == Expr::Kind::kLoad && !expr->guards.empty() && !is_gathered);
}

bool only_rounds_to_bfloat16(const Expr* expr) {
  const Expr* narrow = expr->operands[0];
  return expr->is(ScalarOp::kCast) && expr->dtype == kFloat32 && narrow->is(ScalarOp::kCast) &&
         narrow->dtype == kBFloat16 && narrow->operands[0]->dtype == kFloat32;
}

/// Whether `expr` is the exponential of an element less the maximum of its row.
bool is_weight(const Expr* expr) {
  if (expr->kind == Expr::Kind::kWeight) return true;
  const Expr* shifted = expr->operands[0];
  if (!expr->is(ScalarOp::kExp) || !shifted->is(ScalarOp::kSub)) return false;
  const Expr* peak = shifted->operands[1];
  return peak->kind == Expr::Kind::kReduce && peak->reducer() == Reducer::kMax &&
         peak->operands[0] == shifted->operands[0] && peak->guards.empty() &&
         llvm::all_of(peak->ranges,
                      [](const Range& range) { return range.count == extent_of(range.variable); });
}

/// Leaves room in an int32 for a loop's last step, and for a displacement.
constexpr int64_t kLargestNarrowIndex = int64_t{1} << 29;

bool is_narrow(const std::optional<SymInt>& limit) {
  return limit && limit->is_constant() && std::abs(limit->constant()) <= kLargestNarrowIndex;
}

Number floor_divide(Number a, Number b, const Atom& atom) {
  if (atom.rhs.is_constant() && std::has_single_bit<uint64_t>(atom.rhs.constant())) {
    return a >> std::countr_zero<uint64_t>(atom.rhs.constant());
  }
  // A size may be zero, and a hoisted division runs even if the loop that needs it does not.
  if (!atom.rhs.is_constant()) b = apply(ScalarOp::kMaximum, {b, b.like(1)});
  a = a.broadcast(b.lanes());
  b = b.broadcast(a.lanes());
  if (sym::provably_nonnegative(atom.lhs)) return a.with<mlir::arith::DivUIOp>(b);
  const Number sign = a >> 63;
  return (a ^ sign).with<mlir::arith::DivUIOp>(b) ^ sign;
}

}  // namespace

Number Emitter::integer(int64_t value) const {
  return Number::constant(builder_, builder_.getI64IntegerAttr(value), kInt64);
}

Emitter::Binding* Emitter::binding_of(int variable) {
  for (Binding& binding : llvm::reverse(bindings_)) {
    if (binding.variable == variable) return &binding;
  }
  return nullptr;
}

/// The one counter among `counters` that runs across lanes, if any does.
Emitter::Binding* Emitter::vector_binding(const VariableSet& counters) {
  for (Binding& binding : llvm::reverse(bindings_)) {
    if (binding.lanes > 1 && counters[binding.variable] && binding_of(binding.variable) == &binding)
      return &binding;
  }
  return nullptr;
}

Emitter::Point Emitter::point(const VariableSet& counters) const {
  Point point;
  VariableSet pending = counters;
  for (const Binding& binding : llvm::reverse(bindings_)) {
    if (!pending[binding.variable]) continue;
    pending.reset(binding.variable);
    point.push_back((int64_t{binding.serial} << 16) + binding.copy);
  }
  WEFT_ASSERT(pending.none());
  return point;
}

Number Emitter::emit_atom(const sym::AtomRef& atom) {
  if (atom->kind == Atom::Kind::kSymbol) {
    WEFT_ASSERT(symbols_.contains(atom->name));
    return symbols_.at(atom->name);
  }
  if (atom->kind == Atom::Kind::kVariable && formula_.definition(atom->id))
    return value(formula_.definition(atom->id));

  const Index whole = sym::from_atom(atom);
  const IndexKey key{whole, point(formula_.variables.used_by(whole))};
  for (const Frame& frame : frames_) {
    if (const auto known = frame.indices.find(key); known != frame.indices.end())
      return known->second;
  }
  Number result;
  if (atom->kind == Atom::Kind::kVariable) {
    const Binding& binding = *binding_of(atom->id);
    result = binding.first + (binding.copy * binding.lanes);
    if (binding.lanes > 1) result = result + lane_numbers(builder_, binding.lanes, kInt64);
  } else {
    const DType dtype = index_dtype(atom->lhs) == kInt32 ? index_dtype(atom->rhs) : kInt64;
    const Number a = emit_index(atom->lhs).cast(dtype);
    const Number b = emit_index(atom->rhs).cast(dtype);
    const ScalarOp op = atom->kind == Atom::Kind::kMin ? ScalarOp::kMinimum : ScalarOp::kMaximum;
    result = atom->kind == Atom::Kind::kFloorDivide ? floor_divide(a, b, *atom) : apply(op, {a, b});
    result = result.cast(kInt64);
  }
  return frames_.back().indices[key] = result;
}

/// A GPU computes in 32 bits where the result fits. Sums and products may wrap on the way.
DType Emitter::index_dtype(const Index& index) const {
  const bool fits = threads_ != nullptr && is_narrow(sym::lower_bound(index)) &&
                    is_narrow(sym::upper_bound(index));
  return fits ? kInt32 : kInt64;
}

Number Emitter::emit_offset(int64_t buffer, const Index& offset) {
  const bool fits = threads_ != nullptr && is_narrow(formula_.buffers[buffer].elements) &&
                    is_narrow(offset.constant());
  return emit_lane_zero(offset, fits ? kInt32 : kInt64);
}

/// A vector if the index changes across lanes.
Number Emitter::emit_index(const Index& index) {
  const DType dtype = index_dtype(index);
  Number scalar = integer(index.constant()).cast(dtype);
  Number vector;
  for (const sym::Term& term : index.terms()) {
    Number product = scalar.like(term.coefficient);
    for (const sym::AtomRef& factor : term.factors)
      product = emit_atom(factor).cast(dtype) * product;
    Number& sum = product.lanes() > 0 ? vector : scalar;
    sum = sum ? product + sum : product;
  }
  return (vector ? vector + scalar : scalar).cast(kInt64);
}

/// The first lane of an index that is linear across lanes. Copies of a tile differ by a constant
/// from one shared base, which is the form that addressing modes want.
Number Emitter::emit_lane_zero(const Index& index, DType dtype) {
  int64_t displacement = index.constant();
  Number base = integer(0).cast(dtype);
  for (const sym::Term& term : index.terms()) {
    Number product = base.like(term.coefficient);
    for (const sym::AtomRef& factor : term.factors) {
      const Binding* binding =
          factor->kind == Atom::Kind::kVariable ? binding_of(factor->id) : nullptr;
      if (binding == nullptr) {
        product = emit_atom(factor).cast(dtype) * product;
      } else if (term.factors.size() == 1) {
        displacement += term.coefficient * binding->copy * binding->lanes;
        product = binding->first.cast(dtype) * product;
      } else {
        product = (binding->first.cast(dtype) + (binding->copy * binding->lanes)) * product;
      }
    }
    base = product + base;
  }
  return base.cast(kInt64) + displacement;
}

/// `mask`, which may be null, and all the guards.
Number Emitter::emit_guards(const Shape& guards, Number mask) {
  for (const Index& guard : guards) {
    if (sym::provably_nonnegative(guard)) continue;
    Number holds;
    const Binding* across = vector_binding(formula_.variables.used_by(guard));
    const std::optional<Index> stride =
        across ? formula_.variables.stride(guard, sym::variable(across->variable)) : std::nullopt;
    if (stride && stride->is_constant() && std::abs(stride->constant()) < (1 << 20)) {
      // Clamped to where the lanes still agree, the comparison fits 32-bit lanes.
      const Number first = emit_lane_zero(guard);
      const Number clamped =
          apply(ScalarOp::kMaximum,
                {apply(ScalarOp::kMinimum, {first, first.like(1 << 30)}), first.like(-(1 << 30))});
      holds = lane_numbers(builder_, across->lanes, kInt32) * -stride->constant() <=
              clamped.cast(kInt32);
    } else {
      holds = emit_index(guard).cast(index_dtype(guard)) >= 0;
    }
    mask = mask ? mask & holds : holds;
  }
  return mask;
}

void Emitter::remember(const Expr* expr, Number value) {
  frames_.back().values[{expr, point(expr->free)}] = value;
}

Number Emitter::value(const Expr* expr) {
  const std::pair key(expr, point(expr->free));
  for (const Frame& frame : llvm::reverse(frames_)) {
    if (const auto known = frame.values.find(key); known != frame.values.end())
      return known->second;
  }
  // Some expressions are emitted for a whole tile at once, and remember themselves.
  const Number result = compute(expr);
  return result ? frames_.back().values[key] = result : frames_.back().values.at(key);
}

Number Emitter::compute(const Expr* expr) {
  switch (expr->kind) {
    case Expr::Kind::kConstant:
      if (!is_floating(expr->dtype))
        return Number::constant(builder_, builder_.getI64IntegerAttr(expr->code), expr->dtype);
      return Number::constant(builder_, builder_.getF64FloatAttr(std::bit_cast<double>(expr->code)),
                              expr->dtype);
    case Expr::Kind::kIndex:
      return emit_index(expr->index);
    case Expr::Kind::kInside: {
      const Number inside = emit_guards(expr->guards, {});
      return inside ? inside : integer(1).cast(kBool);
    }
    case Expr::Kind::kLoad:
      return emit_load(expr);
    case Expr::Kind::kApply: {
      if (expr->is(ScalarOp::kWhere)) return emit_choice(expr);
      if (const Number narrow = emit_narrowed_index(expr)) return narrow;
      if (emit_side_by_side(expr)) return {};
      if (threads_ != nullptr && only_rounds_to_bfloat16(expr)) {
        // Converting a pair is faster than converting one, and its upper half is the float32.
        const Number x = value(expr->operands[0]->operands[0]);
        return threads_->pack(kBFloat16, x.like(0), x).bitcast(kFloat32);
      }
      const auto operands = llvm::map_to_vector<3>(
          expr->operands, [&](const Expr* operand) { return value(operand); });
      if (expr->is(ScalarOp::kCast)) return emit_cast(operands[0], expr->dtype, backend_);
      return emit_scalar_op(static_cast<ScalarOp>(expr->code), operands, backend_);
    }
    case Expr::Kind::kFma: {
      const auto factors = llvm::map_to_vector<3>(
          expr->operands, [&](const Expr* operand) { return value(operand); });
      return fma(factors[0], factors[1], factors[2]);
    }
    case Expr::Kind::kRequire:
      return emit_require(expr);
    case Expr::Kind::kReduce:
      emit_reduction(expr);
      return {};
    case Expr::Kind::kSoftmaxSum:
      fail("internal error in Weft: a softmax_product was not scheduled");
    case Expr::Kind::kWeight: {
      if (emit_side_by_side(expr)) return {};
      const Number exponent = value(expr->operands[0]);
      if (threads_ == nullptr || expr->dtype != kFloat32)
        return maths::exp_of_nonpositive(exponent, backend_);
      return threads_->rough_exp2(exponent * std::numbers::log2e);
    }
    case Expr::Kind::kScan:
      return emit_scan(expr);
  }
  return {};
}

/// A linear index that is cast to int32, without int64 lanes. Null for anything else.
Number Emitter::emit_narrowed_index(const Expr* expr) {
  const Expr* wide = expr->operands[0];
  const Binding* across = vector_binding(expr->free);
  if (!expr->is(ScalarOp::kCast) || expr->dtype != kInt32 || wide->kind != Expr::Kind::kIndex ||
      across == nullptr)
    return {};
  const std::optional<Index> stride =
      formula_.variables.stride(wide->index, sym::variable(across->variable));
  if (!stride) return {};
  return emit_lane_zero(wide->index).cast(kInt32) +
         lane_offsets(*stride, across->lanes).cast(kInt32);
}

/// Emits a long chain for several copies of the tile as one wide vector, so that their steps
/// alternate.
bool Emitter::emit_side_by_side(const Expr* chain) {
  const auto op = static_cast<ScalarOp>(chain->code);
  const Binding* across = vector_binding(chain->free);
  if (across == nullptr || !(is_weight(chain) || is_long_chain(op, chain->dtype))) return false;

  // The current copy's group is the largest aligned one that the tile holds.
  const Point current = point(chain->free);
  int64_t copies = 0;
  int64_t position = 0;
  for_each_copy(chain->free, [&] {
    if (point(chain->free) == current) position = copies;
    ++copies;
  });
  int64_t size = kInterleavedChains;
  while ((position / size + 1) * size > copies) size /= 2;
  const auto for_each_of_group = [&](llvm::function_ref<void(int64_t)> visit) {
    int64_t next = 0;
    for_each_copy(chain->free, [&] {
      if (next / size == position / size) visit(next % size);
      ++next;
    });
  };

  Numbers operands;
  for_each_of_group(
      [&](int64_t) { operands.push_back(value(chain->operands[0]).broadcast(across->lanes)); });
  const Number all = is_weight(chain) ? maths::exp_of_nonpositive(joined(operands), backend_)
                                      : emit_scalar_op(op, joined(operands), backend_);
  for_each_of_group(
      [&](int64_t i) { remember(chain, lanes_from(all, i * across->lanes, across->lanes)); });
  return true;
}

/// Skips the parts of a concatenation that no lane lies in. Reading them with an empty mask would
/// be slow, above all where the address is not mapped.
Number Emitter::emit_choice(const Expr* where) {
  const Number condition = value(where->operands[0]);
  const bool joins =
      where->operands[0]->kind == Expr::Kind::kInside && where->operands[2]->free.any();
  const auto side = [&](const Expr* part, Number is_chosen) {
    const Binding* across = vector_binding(part->free);
    if (!joins || across == nullptr || !picks_parts(formula_, part)) return value(part);
    const auto read = [&] {
      frames_.emplace_back();
      const Number result = value(part).broadcast(across->lanes);
      frames_.pop_back();
      return result;
    };
    return branch(any_lane(is_chosen), read, integer(0).cast(part->dtype).broadcast(across->lanes));
  };
  const Number inside = side(where->operands[1], condition);
  return select(condition, inside, side(where->operands[2], ~condition));
}

Number Emitter::emit_require(const Expr* expr) {
  const Number input = value(expr->operands[0]);
  const Number ok = value(expr->operands[1]);
  const Binding* across = vector_binding(expr->free);
  const Number exists = emit_guards(expr->guards, across ? across->mask() : Number());
  const Number failed = exists ? exists & ~ok : ~ok;

  const auto safe = [&] { return select(ok, input, input.like(0)); };
  if (threads_ != nullptr) {
    claim_fault(failed, expr->code, input);
    return safe();
  }
  const auto report = [&] {
    Number offender = select(failed, input, input.like(INT64_MIN));
    if (offender.lanes() > 0) {
      offender = {builder_,
                  mlir::vector::ReductionOp::create(builder_, mlir::vector::CombiningKind::MAXSI,
                                                    offender.value()),
                  kInt64};
    }
    buffers_[kernel_.fault_buffer].store(integer(0), integer(expr->code));
    buffers_[kernel_.fault_buffer].store(integer(1), offender);
    return safe();
  };
  // Lanes that do not exist may hold anything, and do not fail.
  return if_any(failed, report, exists ? safe() : input.broadcast(ok.lanes()));
}

}  // namespace weft::codegen
