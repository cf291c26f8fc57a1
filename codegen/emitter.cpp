#include "weft/codegen/emitter.h"

#include <mlir/Dialect/SCF/IR/SCF.h>

#include "weft/codegen/access.h"
#include "weft/runtime/check.h"

namespace weft::codegen {
namespace {

const Expr* hosted_reduction(const Loop& loop) {
  const auto* last = loop.body.empty() ? nullptr : std::get_if<Evaluate>(&loop.body.back());
  const bool hosts = last != nullptr && passes::bound_by(last->values[0])[id_of(loop.variable)];
  return hosts ? last->values[0] : nullptr;
}

}  // namespace

Emitter::Emitter(mlir::ImplicitLocOpBuilder& builder, const ScheduledKernel& kernel,
                 const Phase& phase, const Backend& backend, mlir::ValueRange arguments)
    : builder_(builder),
      kernel_(kernel),
      formula_(kernel.formula),
      phase_(phase),
      backend_(backend),
      threads_(backend.threads()),
      frames_(1) {
  auto next = arguments.begin();
  for (const KernelBuffer& buffer : formula_.buffers)
    buffers_.emplace_back(builder, buffer.is_argument() ? *next++ : nullptr, buffer.dtype);
  for (const std::string& name : kernel.symbols) symbols_[name] = {builder, *next++, kInt64};
  if (threads_ != nullptr) {
    enter_grid();
    return;
  }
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
  const Numbers next = body(Number(builder_, loop.getInductionVar(), begin.dtype()).cast(kInt64),
                            like_carried(loop.getRegionIterArgs()));
  mlir::scf::YieldOp::create(builder_, values(next));
  frames_.pop_back();
  return like_carried(loop.getResults());
}

Emitter::Numbers Emitter::with_binding(Binding binding, const Numbers& carried, Body body) {
  // A copy of an unrolled counter has the same value wherever it appears.
  binding.serial = binding.is_unrolled ? -1 - binding.variable : ++serials_;
  bindings_.push_back(binding);
  Numbers result = body(carried);
  bindings_.pop_back();
  return result;
}

Emitter::Numbers Emitter::with_unrolled(const Index& variable, const Numbers& carried, Body body) {
  return with_binding({.variable = id_of(variable),
                       .first = integer(0),
                       .copies = extent_of(variable).constant(),
                       .is_unrolled = true},
                      carried, body);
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
  for (const Statement& statement : statements) {
    const auto body = [&](const Numbers&) {
      std::visit([this](const auto& each) { this->emit(each); }, statement);
      return Numbers();
    };
    if (phase_.moment.is_constant()) {
      body({});
    } else {
      with_binding({id_of(phase_.moment), integer(0)}, {}, body);
    }
  }
}

void Emitter::emit(const Loop& loop) {
  llvm::DenseSet<const Expr*> seen;
  hoist(loop.body, bound() & ~formula_.variables.used_by(phase_.moment), seen);
  if (const Expr* hosted = threads_ == nullptr ? hosted_reduction(loop) : nullptr)
    return emit_reduction(hosted, &loop);

  const auto body = [&](const Numbers&) {
    emit(loop.body);
    return Numbers();
  };
  const Index leftover = loop.tiling.leftover(loop.end - loop.begin);
  const Index tiled_end = loop.end - leftover;
  if (tiled_end != loop.begin) {
    const DType dtype = index_dtype(loop.variable);
    emit_for(emit_index(loop.begin).cast(dtype), emit_index(tiled_end).cast(dtype),
             emit_index(loop.step * loop.tiling.width()).cast(dtype), {},
             [&](Number first, const Numbers&) {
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

void Emitter::emit(const Unrolled& unrolled) {
  if (unrolled.variable.is_constant()) return emit(unrolled.body);
  with_unrolled(unrolled.variable, {}, [&](const Numbers&) {
    const Index in_turn = unrolled.interleaves ? 0 : unrolled.variable;
    for_each_pinned(formula_.variables.used_by(in_turn), [&] { emit(unrolled.body); });
    return Numbers();
  });
}

void Emitter::emit(const Let& let) {
  if (let.variable.is_constant()) return emit(let.body);
  for_each_pinned(formula_.variables.used_by(let.value), [&] {
    with_binding({id_of(let.variable), emit_index(let.value)}, {}, [&](const Numbers&) {
      emit(let.body);
      return Numbers();
    });
  });
}

void Emitter::emit(const If& branch) {
  const Shape open = llvm::filter_to_vector(
      branch.guards, [](const Index& guard) { return !sym::provably_nonnegative(guard); });
  for_each_pinned(formula_.variables.used_by(open), [&] {
    emit_if(emit_guards(open, {}), [&] { emit(branch.body); }, branch.otherwise);
  });
}

/// A null `condition` always holds.
void Emitter::emit_if(Number condition, llvm::function_ref<void()> body,
                      const Statements& otherwise) {
  if (!condition) return body();
  auto branch = mlir::scf::IfOp::create(builder_, condition.value(), !otherwise.empty());
  const auto fill = [&](mlir::Block* block, llvm::function_ref<void()> contents) {
    const mlir::OpBuilder::InsertionGuard guard(builder_);
    builder_.setInsertionPointToStart(block);
    frames_.emplace_back();
    contents();
    frames_.pop_back();
  };
  fill(branch.thenBlock(), body);
  if (!otherwise.empty()) fill(branch.elseBlock(), [&] { emit(otherwise); });
}

void Emitter::emit(const Evaluate& evaluate) {
  for (const Expr* expr : evaluate.values) for_each_copy(expr->free, [&] { value(expr); });
}

void Emitter::emit(const Stores& stores) {
  VariableSet counters;
  for (const Store& store : stores) counters |= counters_of(formula_, store);
  if (threads_ != nullptr) {
    // All of a thread's loads are in flight before it waits for one.
    for_each_copy(counters, [&] {
      for (const Store& store : stores) value(store.value);
    });
    for (const Store& store : stores) {
      if (emit_wide_stores(store)) continue;
      for_each_copy(counters_of(formula_, store), [&] { emit_store(store, value(store.value)); });
    }
    return;
  }
  for_each_copy(counters, [&] {
    const auto values =
        llvm::map_to_vector(stores, [&](const Store& store) { return value(store.value); });
    for (const auto [store, number] : llvm::zip(stores, values)) {
      if (!emit_interleaved(store)) emit_store(store, number);
    }
  });
}

void Emitter::emit(const Prefetch& prefetch) {
  const VariableSet counters = formula_.variables.used_by(prefetch.offset);
  const Binding* across = vector_binding(counters);
  const bool is_dense =
      across != nullptr &&
      formula_.variables.stride(prefetch.offset, sym::variable(across->variable)) == 1;
  const int64_t bytes = size_of(formula_.buffers[prefetch.buffer].dtype);
  for_each_copy(counters, [&] {
    if (is_dense && across->copy * across->lanes * bytes % kCacheLine != 0) return;
    buffers_[prefetch.buffer].prefetch(emit_lane_zero(prefetch.offset), prefetch.for_writing);
  });
}

void Emitter::for_each_copy(const VariableSet& counters, llvm::function_ref<void()> body,
                            size_t from) {
  if (from == bindings_.size()) return body();
  Binding& binding = bindings_[from];
  if (!counters[binding.variable] || binding.is_pinned || binding_of(binding.variable) != &binding)
    return for_each_copy(counters, body, from + 1);
  const int64_t current = binding.copy;
  for (binding.copy = 0; binding.copy < binding.copies; ++binding.copy)
    for_each_copy(counters, body, from + 1);
  binding.copy = current;
}

/// Like `for_each_copy`, but `body` sees only the current copy.
void Emitter::for_each_pinned(const VariableSet& counters, llvm::function_ref<void()> body) {
  llvm::SmallVector<Binding*> pinned;
  for (Binding& binding : bindings_) {
    if (counters[binding.variable] && !binding.is_pinned) pinned.push_back(&binding);
  }
  for_each_copy(counters, [&] {
    for (Binding* binding : pinned) binding->is_pinned = true;
    body();
    for (Binding* binding : pinned) binding->is_pinned = false;
  });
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
