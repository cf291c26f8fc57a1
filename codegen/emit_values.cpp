#include <bit>

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "weft/codegen/access.h"
#include "weft/codegen/emitter.h"
#include "weft/runtime/check.h"

namespace weft::codegen {
namespace {

using sym::Atom;

/// Up to this stride, a wide read and a shuffle beat a gather.
constexpr int64_t kLongestShuffledStride = 4;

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
  if (atom->kind == Atom::Kind::kSymbol) return symbols_.at(atom->name);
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
  } else if (const Number a = emit_index(atom->lhs), b = emit_index(atom->rhs);
             atom->kind == Atom::Kind::kFloorDivide) {
    result = floor_divide(a, b, *atom);
  } else {
    result =
        apply(atom->kind == Atom::Kind::kMin ? ScalarOp::kMinimum : ScalarOp::kMaximum, {a, b});
  }
  return frames_.back().indices[key] = result;
}

/// A vector if the index changes across lanes.
Number Emitter::emit_index(const Index& index) {
  Number scalar = integer(index.constant());
  Number vector;
  for (const sym::Term& term : index.terms()) {
    Number product = integer(term.coefficient);
    for (const sym::AtomRef& factor : term.factors) product = emit_atom(factor) * product;
    Number& sum = product.lanes() > 0 ? vector : scalar;
    sum = sum ? product + sum : product;
  }
  return vector ? vector + scalar : scalar;
}

/// The first lane of an index that is linear across lanes. Copies of a tile differ by a constant
/// from one shared base, which is the form that addressing modes want.
Number Emitter::emit_lane_zero(const Index& index) {
  int64_t displacement = index.constant();
  Number base = integer(0);
  for (const sym::Term& term : index.terms()) {
    Number product = integer(term.coefficient);
    for (const sym::AtomRef& factor : term.factors) {
      const Binding* binding =
          factor->kind == Atom::Kind::kVariable ? binding_of(factor->id) : nullptr;
      if (binding == nullptr) {
        product = emit_atom(factor) * product;
      } else if (term.factors.size() == 1) {
        displacement += term.coefficient * binding->copy * binding->lanes;
        product = binding->first * product;
      } else {
        product = (binding->first + (binding->copy * binding->lanes)) * product;
      }
    }
    base = product + base;
  }
  return base + displacement;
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
      holds = emit_index(guard) >= 0;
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
      const auto operands = llvm::map_to_vector<3>(
          expr->operands, [&](const Expr* operand) { return value(operand); });
      if (expr->is(ScalarOp::kCast)) return emit_cast(operands[0], expr->dtype, backend_);
      return emit_scalar_op(static_cast<ScalarOp>(expr->code), operands, backend_);
    }
    case Expr::Kind::kRequire:
      return emit_require(expr);
    case Expr::Kind::kReduce:
      emit_reduction(expr);
      return {};
    case Expr::Kind::kScan:
      return emit_scan(expr);
  }
  return {};
}

Number Emitter::emit_require(const Expr* expr) {
  const Number input = value(expr->operands[0]);
  const Number ok = value(expr->operands[1]);
  const Binding* across = vector_binding(expr->free);
  const Number exists = emit_guards(expr->guards, across ? across->mask() : Number());
  const Number failed = exists ? exists & ~ok : ~ok;

  const Number safe = select(ok, input, input.like(0));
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
    return safe;
  };
  return if_any(failed, report, safe);
}

Number Emitter::lane_offsets(const Index& stride, int64_t lanes) {
  const bool is_small = stride.is_constant() && std::abs(stride.constant()) < INT32_MAX / lanes;
  const DType dtype = is_small ? kInt32 : kInt64;
  return lane_numbers(builder_, lanes, dtype) * emit_index(stride).cast(dtype);
}

Number Emitter::emit_load(const Expr* load) {
  const Memory& memory = buffers_[load->code];
  Binding* across = vector_binding(formula_.variables.used_by(load->index) |
                                   formula_.variables.used_by(load->guards));
  if (across == nullptr)
    return memory.load(emit_lane_zero(load->index), 0, emit_guards(load->guards, {}));

  const std::optional<Index> stride =
      formula_.variables.stride(load->index, sym::variable(across->variable));
  if (stride && *stride != 1 && emit_transposed(load, *across, *stride)) return {};
  const Number mask = emit_guards(load->guards, across->mask());
  if (!stride)
    return memory.gather(integer(0), emit_index(load->index).broadcast(across->lanes), mask);

  const Number first = emit_lane_zero(load->index);
  if (*stride == 1) return memory.load(first, across->lanes, mask);
  if (stride->is_constant() && *stride != 0 &&
      std::abs(stride->constant()) <= kLongestShuffledStride) {
    return memory.load_strided(first, stride->constant(), across->lanes, mask);
  }
  return memory.gather(first, lane_offsets(*stride, across->lanes), mask);
}

/// Where the copies of an unrolled counter lie side by side in memory, reads along them and
/// transposes in registers.
bool Emitter::emit_transposed(const Expr* load, Binding& across, const Index& stride) {
  if (!load->guards.empty() || (across.mask() && across.last_lanes == 0)) return false;
  const auto along = llvm::find_if(bindings_, [&](Binding& binding) {
    return binding.lanes == 1 && binding.copies >= 3 && binding.copies <= across.lanes &&
           binding_of(binding.variable) == &binding &&
           formula_.variables.stride(load->index, sym::variable(binding.variable)) == 1;
  });
  if (along == bindings_.end()) return false;

  const int64_t current = std::exchange(along->copy, 0);
  const Number first = emit_lane_zero(load->index);
  const Number step = emit_index(stride);
  const Number mask = along->copies < across.lanes
                          ? lane_numbers(builder_, across.lanes, kInt32) < along->copies
                          : Number();
  Numbers rows;
  for (int64_t lane = 0; lane < (across.mask() ? across.last_lanes : across.lanes); ++lane) {
    rows.push_back(buffers_[load->code].load(first + step * lane, across.lanes, mask));
  }
  rows.resize(across.lanes, Number(rows.back()));
  transpose(rows);
  for (; along->copy < along->copies; ++along->copy) remember(load, rows[along->copy]);
  along->copy = current;
  return true;
}

void Emitter::emit_store(const Store& store, Number value) {
  const Memory& memory = buffers_[store.buffer];
  const Binding* across = vector_binding(counters_of(formula_, store));
  if (across == nullptr) return memory.store(emit_lane_zero(store.offset), value);

  value = value.broadcast(across->lanes);
  const std::optional<Index> stride =
      formula_.variables.stride(store.offset, sym::variable(across->variable));
  if (!stride) return memory.scatter(integer(0), emit_index(store.offset), value, across->mask());
  if (*stride == 1) return memory.store(emit_lane_zero(store.offset), value, across->mask());
  memory.scatter(emit_lane_zero(store.offset), lane_offsets(*stride, across->lanes), value,
                 across->mask());
}

}  // namespace weft::codegen
