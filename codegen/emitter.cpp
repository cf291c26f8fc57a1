#include "weft/codegen/emitter.h"

#include <mlir/Dialect/SCF/IR/SCF.h>

#include "weft/codegen/access.h"
#include "weft/runtime/check.h"

namespace weft::codegen {

Emitter::Emitter(mlir::ImplicitLocOpBuilder& builder, const ScheduledKernel& kernel,
                 const Phase& phase, const Backend& backend, mlir::ValueRange arguments)
    : builder_(builder),
      kernel_(kernel),
      formula_(kernel.formula),
      phase_(phase),
      backend_(backend),
      frames_(1) {
  auto next = arguments.begin();
  for (const KernelBuffer& buffer : formula_.buffers)
    buffers_.emplace_back(builder, *next++, buffer.dtype);
  for (const std::string& name : kernel.symbols) symbols_[name] = {builder, *next++, kInt64};
  for (const Index& share : {worker(), workers()})
    symbols_[concat(share)] = {builder, *next++, kInt64};
}

Emitter::Numbers Emitter::emit_for(Number begin, Number end, Number step, const Numbers& carried,
                                   llvm::function_ref<Numbers(Number, Numbers)> body) {
  const auto values = [](const Numbers& numbers) {
    return llvm::map_to_vector(numbers, [](const Number& number) { return number.value(); });
  };
  const auto like_carried = [&](mlir::ValueRange range) {
    Numbers numbers;
    for (const auto [value, model] : llvm::zip(range, carried))
      numbers.emplace_back(builder_, value, model.dtype());
    return numbers;
  };

  auto loop = mlir::scf::ForOp::create(
      builder_, begin.value(), end.value(), step.value(), values(carried),
      [](mlir::OpBuilder&, mlir::Location, mlir::Value, mlir::ValueRange) {});
  const mlir::OpBuilder::InsertionGuard guard(builder_);
  builder_.setInsertionPointToEnd(loop.getBody());
  frames_.emplace_back();
  const Numbers next =
      body({builder_, loop.getInductionVar(), kInt64}, like_carried(loop.getRegionIterArgs()));
  mlir::scf::YieldOp::create(builder_, values(next));
  frames_.pop_back();
  return like_carried(loop.getResults());
}

Emitter::Numbers Emitter::with_binding(Binding binding, const Numbers& carried, Body body) {
  binding.serial = ++serials_;
  bindings_.push_back(binding);
  Numbers result = body(carried);
  bindings_.pop_back();
  return result;
}

/// Runs the `count` iterations from `begin` that do not fill a tile.
Emitter::Numbers Emitter::emit_tail(const Index& variable, const Index& begin, const Index& count,
                                    Tiling tiling, Numbers carried, Body body) {
  if (count == 0) return carried;
  Binding binding{id_of(variable), emit_index(begin), tiling.lanes};
  if (count.is_constant()) {
    binding.copies = sym::ceil_divide(count, tiling.lanes).constant();
    binding.last_lanes = count.constant() % tiling.lanes;
    if (binding.last_lanes > 0)
      binding.last_mask = lane_numbers(builder_, tiling.lanes, kInt32) < binding.last_lanes;
    return with_binding(binding, carried, body);
  }
  const Number end = emit_index(begin + count);
  return emit_for(binding.first, end, integer(tiling.lanes), carried,
                  [&](Number first, const Numbers& values) {
                    binding.first = first;
                    if (tiling.lanes > 1)
                      binding.last_mask =
                          lane_numbers(builder_, tiling.lanes, kInt32) < (end - first).cast(kInt32);
                    return with_binding(binding, values, body);
                  });
}

void Emitter::emit(const Statements& statements) {
  for (const Statement& statement : statements)
    std::visit([this](const auto& each) { this->emit(each); }, statement);
}

void Emitter::emit(const Loop& loop) {
  llvm::DenseSet<const Expr*> seen;
  hoist(loop.body, bound(), seen);

  const auto body = [&](const Numbers&) {
    emit(loop.body);
    return Numbers();
  };
  const Index leftover = loop.tiling.leftover(loop.end - loop.begin);
  const Index tiled_end = loop.end - leftover;
  if (tiled_end != loop.begin) {
    emit_for(emit_index(loop.begin), emit_index(tiled_end),
             emit_index(loop.step * loop.tiling.width()), {}, [&](Number first, const Numbers&) {
               return with_binding(
                   {id_of(loop.variable), first, loop.tiling.lanes, loop.tiling.unroll}, {}, body);
             });
  }
  if (loop.tail == 0) {
    emit_tail(loop.variable, tiled_end, leftover, loop.tiling, {}, body);
    return;
  }
  // This runs once or never.
  emit_for(emit_index(tiled_end), emit_index(loop.end), integer(loop.tail), {},
           [&](Number, const Numbers&) {
             return emit_tail(loop.variable, tiled_end, loop.tail, loop.tiling, {}, body);
           });
}

void Emitter::emit(const Stores& stores) {
  VariableSet counters;
  for (const Store& store : stores) counters |= counters_of(formula_, store);
  for_each_copy(counters, [&] {
    const auto values =
        llvm::map_to_vector(stores, [&](const Store& store) { return value(store.value); });
    for (const auto [store, number] : llvm::zip(stores, values)) {
      if (!emit_interleaved(store)) emit_store(store, number);
    }
  });
}

void Emitter::emit(const Prefetch& prefetch) {
  for_each_copy(formula_.variables.used_by(prefetch.offset), [&] {
    buffers_[prefetch.buffer].prefetch(emit_lane_zero(prefetch.offset), prefetch.for_writing);
  });
}

void Emitter::for_each_copy(const VariableSet& counters, llvm::function_ref<void()> body,
                            size_t from) {
  if (from == bindings_.size()) return body();
  Binding& binding = bindings_[from];
  if (!counters[binding.variable] || binding_of(binding.variable) != &binding)
    return for_each_copy(counters, body, from + 1);
  const int64_t current = binding.copy;
  for (binding.copy = 0; binding.copy < binding.copies; ++binding.copy)
    for_each_copy(counters, body, from + 1);
  binding.copy = current;
}

VariableSet Emitter::bound() const {
  VariableSet counters;
  for (const Binding& binding : bindings_) counters.set(binding.variable);
  return counters;
}

void Emitter::hoist(const Statements& statements, const VariableSet& outer,
                    llvm::DenseSet<const Expr*>& seen) {
  for (const Statement& statement : statements) {
    if (const auto* loop = std::get_if<Loop>(&statement)) hoist(loop->body, outer, seen);
    if (const auto* stores = std::get_if<Stores>(&statement)) {
      for (const Store& store : *stores) {
        hoist(store.offset, outer, seen);
        hoist(store.value, outer, seen);
      }
    }
  }
}

/// Emits, before a loop, the parts of `expr` that depend only on the `outer` counters.
void Emitter::hoist(const Expr* expr, const VariableSet& outer, llvm::DenseSet<const Expr*>& seen) {
  if (!seen.insert(expr).second) return;
  if (passes::contains(outer, expr->free)) return for_each_copy(expr->free, [&] { value(expr); });
  const VariableSet visible = outer & ~passes::bound_by(expr);
  for (const Expr* operand : expr->operands) hoist(operand, visible, seen);
  hoist(expr->index, visible, seen);
  for (const Index& guard : expr->guards) hoist(guard, visible, seen);
}

/// LLVM hoists sums and products by itself, but not divisions or loads.
void Emitter::hoist(const Index& index, const VariableSet& outer,
                    llvm::DenseSet<const Expr*>& seen) {
  formula_.for_each_input(index, [&](const Expr* definition) { hoist(definition, outer, seen); });
  for (const sym::Term& term : index.terms()) {
    for (const sym::AtomRef& atom : term.factors) {
      if (atom->kind != sym::Atom::Kind::kFloorDivide) continue;
      const VariableSet counters = formula_.variables.used_by(sym::from_atom(atom));
      if (passes::contains(outer, counters)) for_each_copy(counters, [&] { emit_atom(atom); });
    }
  }
}

}  // namespace weft::codegen
