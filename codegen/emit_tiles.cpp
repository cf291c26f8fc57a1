#include "weft/codegen/emitter.h"

namespace weft::codegen {

/// Whole periods are added afterwards, so that a thread's accesses share one swizzle.
Number Emitter::emit_swizzled(const Index& offset) {
  Index periods = offset.constant() / kSwizzlePeriod * kSwizzlePeriod;
  for (const sym::Term& term : offset.terms()) {
    if (term.coefficient % kSwizzlePeriod == 0) periods += Index(0, {term});
  }
  const Number plain = emit_lane_zero(offset - periods, kInt32).cast(kInt32);
  const Number swizzled = plain ^ ((plain >> 3) & 0b111'000);
  return swizzled.cast(kInt64) + emit_lane_zero(periods, kInt32);
}

void Emitter::emit(const Copy& copy) {
  const auto& [to, from, count, guards] = copy;
  for_each_copy(formula_.variables.used_by(to.offset), [&] {
    const Number source = emit_offset(from.buffer, from.offset);
    const Number target = emit_offset(to.buffer, to.offset);
    threads_->copy(buffers_[to.buffer], target, buffers_[from.buffer], source,
                   count * size_of(formula_.buffers[to.buffer].dtype), emit_guards(guards, {}));
  });
}

void Emitter::emit(const LoadMatrices& load) {
  for_each_copy(formula_.variables.used_by(load.fragments.offset), [&] {
    const Number row = emit_offset(load.row.buffer, load.row.offset);
    write_registers(load.fragments,
                    threads_->load_matrices(buffers_[load.row.buffer], row, load.transposes));
  });
}

void Emitter::emit(const PackMatrices& pack) {
  for (const int64_t i : llvm::seq(formula_.buffers[pack.fragments].elements.constant())) {
    const Numbers pair = read_registers({pack.from, 2 * i}, 2);
    write_registers({pack.fragments, i}, {threads_->pack(pack.dtype, pair[0], pair[1])});
  }
}

void Emitter::emit(const MultiplyMatrices& product) {
  for_each_copy(formula_.variables.used_by(product.sums.offset), [&] {
    const Numbers left = read_registers(product.left, 4);
    const Numbers right = read_registers(product.right, 2);
    const Numbers sums = read_registers(product.sums, 4);
    write_registers(product.sums, threads_->multiply_matrices(product.dtype, left, right, sums));
  });
}

void Emitter::emit(const MultiplyTiles& product) {
  const auto read = [&](const MultiplyTiles::Factor& factor) -> Numbers {
    const auto& [buffer, offset] = factor.corner;
    if (formula_.buffers[buffer].space == KernelBuffer::Space::kRegisters)
      return read_registers(factor.corner, 4);
    return {threads_->describe(factor, buffers_[buffer], emit_lane_zero(offset, kInt32))};
  };
  const Numbers left = read(product.left);
  const Number right = read(product.right)[0];
  const Numbers sums = read_registers(product.sums, product.columns / 2);
  write_registers(product.sums, threads_->multiply_tiles(product, left, right, sums,
                                                         emit_index(product.adds) >= 0));
}

void Emitter::emit(const Handover& handover) {
  const auto size = [&](int buffer) { return formula_.buffers[buffer].elements.constant(); };
  Numbers all;
  for (const int buffer : handover.registers) all.append(read_registers({buffer, 0}, size(buffer)));
  all = threads_->hand_over(builder_, handover, all);
  for (const Number* next = all.begin(); const int buffer : handover.registers) {
    write_registers({buffer, 0}, {next, next + size(buffer)});
    next += size(buffer);
  }
}

}  // namespace weft::codegen
