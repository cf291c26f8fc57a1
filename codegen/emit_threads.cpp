#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/SymbolTable.h>

#include "weft/codegen/access.h"
#include "weft/codegen/emitter.h"
#include "weft/runtime/check.h"

namespace weft::codegen {
namespace {

/// The bits of `x` in an int32, or in an int64 if they need one.
Number to_word(Number x) {
  const DType word = size_of(x.dtype()) == 8 ? kInt64 : kInt32;
  return is_floating(x.dtype()) ? x.bitcast(word) : x.cast(word);
}

Number from_word(Number word, DType dtype) {
  if (!is_floating(dtype)) return word.cast(dtype);
  return word.cast(size_of(dtype) == 8 ? kInt64 : kInt32).bitcast(dtype);
}

}  // namespace

void Emitter::enter_grid() {
  const Threads::Position position = threads_->position(builder_);
  symbols_[concat(worker())] = position.block.cast(kInt64);
  symbols_[concat(workers())] = position.blocks.cast(kInt64);
  bindings_.push_back({.variable = id_of(phase_.thread),
                       .first = position.thread.cast(kInt64),
                       .serial = ++serials_});
  for (const int buffer : phase_.local_buffers)
    buffers_[buffer] = allocate(formula_.buffers[buffer]);
}

Memory Emitter::allocate(const KernelBuffer& buffer) {
  mlir::Operation* function = builder_.getInsertionBlock()->getParentOp();
  while (!llvm::isa<mlir::ModuleOp>(function->getParentOp())) function = function->getParentOp();
  const mlir::OpBuilder::InsertionGuard guard(builder_);
  const bool is_shared = buffer.space == KernelBuffer::Space::kShared;
  const auto type = mlir::MemRefType::get(
      {buffer.elements.constant()}, Memory::element_type(builder_.getContext(), buffer.dtype),
      mlir::AffineMap(), is_shared ? threads_->shared_space(builder_) : nullptr);
  builder_.setInsertionPointToStart(&function->getRegion(0).front());
  if (!is_shared) return {builder_, mlir::memref::AllocaOp::create(builder_, type), buffer.dtype};

  const std::string name =
      concat(mlir::SymbolTable::getSymbolName(function).str(), "_shared", ++serials_);
  const Memory memory(builder_, mlir::memref::GetGlobalOp::create(builder_, type, name),
                      buffer.dtype);
  builder_.setInsertionPoint(function);
  mlir::memref::GlobalOp::create(builder_, name, builder_.getStringAttr("private"), type,
                                 builder_.getUnitAttr(), /*constant=*/false,
                                 builder_.getI64IntegerAttr(kWidestAccess));
  return memory;
}

/// An unrolled counter whose copies lie side by side at `offset`, in aligned runs of `count`.
Emitter::Binding* Emitter::side_by_side(int64_t buffer, const Index& offset, const Shape& guards,
                                        int64_t& count) {
  if (formula_.buffers[buffer].space == KernelBuffer::Space::kRegisters) return nullptr;
  const VariableSet candidates =
      formula_.variables.used_by(offset) & ~formula_.variables.used_by(guards);
  for (const Index& counter : formula_.variables.list(candidates)) {
    Binding* binding = binding_of(id_of(counter));
    if (!binding->is_unrolled || binding->is_pinned ||
        formula_.variables.stride(offset, counter) != 1)
      continue;
    for (count = kWidestAccess / size_of(formula_.buffers[buffer].dtype); count > 1; count /= 2) {
      if (binding->copies % count == 0 && common_factor(offset - counter) % count == 0)
        return binding;
    }
  }
  return nullptr;
}

bool Emitter::emit_wide_load(const Expr* load) {
  int64_t count = 0;
  Binding* along = side_by_side(load->code, load->index, load->guards, count);
  if (along == nullptr) return false;
  const int64_t current = std::exchange(along->copy, along->copy / count * count);
  for (const Number element : buffers_[load->code].load_aligned(
           emit_offset(load->code, load->index), count, emit_guards(load->guards, {}))) {
    remember(load, element);
    ++along->copy;
  }
  along->copy = current;
  return true;
}

bool Emitter::emit_wide_stores(const Store& store) {
  int64_t count = 0;
  Binding* along = side_by_side(store.buffer, store.offset, {}, count);
  if (along == nullptr) return false;
  for_each_copy(counters_of(formula_, store).reset(along->variable), [&] {
    for (along->copy = 0; along->copy < along->copies;) {
      const Number offset = emit_offset(store.buffer, store.offset);
      Numbers run;
      for (; std::ssize(run) < count; ++along->copy) run.push_back(value(store.value));
      buffers_[store.buffer].store_aligned(offset, run);
    }
    along->copy = 0;
  });
  return true;
}

Number Emitter::exchange(Number x, int64_t distance) const {
  const Number word = to_word(x);
  Number moved = threads_->exchange(word.cast(kInt32), distance).cast(word.dtype());
  if (word.dtype() == kInt64) {
    const Number high = threads_->exchange((word >> 32).cast(kInt32), distance).cast(kInt64);
    moved = high * (int64_t{1} << 32) | (moved & 0xffffffff);
  }
  return from_word(moved, x.dtype());
}

/// Gives each thread the merged `totals` of its team: by shuffles within a warp, then through
/// shared memory. `before`, if given, also takes in those of the threads before this one.
Emitter::Numbers Emitter::merge_team(Numbers totals, Team team, Merge merge, Numbers* before) {
  const int64_t span = team.size * team.stride;
  const auto note_earlier = [&](const Numbers& earlier, const Index& guard) {
    if (before == nullptr) return;
    const Number is_earlier = emit_guards({guard}, {});
    const Numbers merged = merge(earlier, *before);
    for (auto [old, next] : llvm::zip(*before, merged)) old = select(is_earlier, next, old);
  };
  for (int64_t distance = team.stride; distance < std::min(span, kWarpSize); distance *= 2) {
    const Numbers others =
        llvm::map_to_vector(totals, [&](Number x) { return exchange(x, distance); });
    note_earlier(others, phase_.thread / distance % 2 - 1);
    totals = merge(totals, others);
  }
  const int64_t apart = std::max(team.stride, kWarpSize);
  if (span <= apart) return totals;

  const int64_t threads = extent_of(phase_.thread).constant();
  if (!mailboxes_.contains(totals.size())) {
    mailboxes_.emplace(totals.size(), allocate({KernelBuffer::Space::kShared, kInt64,
                                                threads * std::ssize(totals)}));
  }
  const Memory& mailbox = mailboxes_.at(totals.size());
  for (const auto [i, x] : llvm::enumerate(totals))
    mailbox.store(emit_index(phase_.thread) + (i * threads), to_word(x).cast(kInt64));
  threads_->synchronize(builder_);

  const Number first = emit_index(phase_.thread / span * span + phase_.thread % team.stride);
  const auto part = [&](int64_t offset) {
    Numbers numbers;
    for (const auto [i, x] : llvm::enumerate(totals))
      numbers.push_back(from_word(mailbox.load(first + ((i * threads) + offset), 0), x.dtype()));
    return numbers;
  };
  llvm::SmallVector<Numbers, 8> parts;
  for (int64_t offset = 0; offset < span; offset += apart) parts.push_back(part(offset));
  threads_->synchronize(builder_);

  for (int64_t i = std::ssize(parts) - 2; i >= 0; --i)
    note_earlier(parts[i], phase_.thread % span - (i + 1) * apart);
  for (size_t i = 0; i + 1 < parts.size(); i += 2) parts.push_back(merge(parts[i], parts[i + 1]));
  return parts.back();
}

/// The first thread to fail reports, so that the check and the value belong together.
void Emitter::claim_fault(Number failed, int64_t check, Number offender) {
  const Memory& fault = buffers_[kernel_.fault_buffer];
  emit_if(failed, [&] {
    emit_if(threads_->replace_zero(fault, integer(0), integer(check)) == 0,
            [&] { fault.store(integer(1), offender.cast(kInt64)); });
  });
}

Emitter::Numbers Emitter::read_registers(const Place& place, int64_t count) {
  const Number first = emit_offset(place.buffer, place.offset);
  return llvm::map_to_vector(llvm::seq(count),
                             [&](int64_t i) { return buffers_[place.buffer].load(first + i, 0); });
}

void Emitter::write_registers(const Place& place, const Numbers& values) {
  const Number first = emit_offset(place.buffer, place.offset);
  for (const auto [i, number] : llvm::enumerate(values))
    buffers_[place.buffer].store(first + i, number);
}

void Emitter::emit(const Barrier& /*barrier*/) { threads_->synchronize(builder_); }

void Emitter::emit(const Atomic& atomic) {
  const Store& update = atomic.update;
  const Number old =
      threads_->update(atomic.kind, buffers_[update.buffer],
                       emit_offset(update.buffer, update.offset), value(update.value));
  if (atomic.previous) write_registers(*atomic.previous, {old});
}

}  // namespace weft::codegen
