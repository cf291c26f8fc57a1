#include "weft/codegen/emitter.h"

namespace weft::codegen {

void Emitter::emit(const Copy& copy) {
  const auto& [to, from, count, guards] = copy;
  for_each_copy(formula_.variables.used_by(to.offset), [&] {
    const Number source = emit_offset(from.buffer, from.offset);
    const Number target = emit_offset(to.buffer, to.offset);
    threads_->copy(buffers_[to.buffer], target, buffers_[from.buffer], source,
                   count * size_of(formula_.buffers[to.buffer].dtype), emit_guards(guards, {}));
  });
}

void Emitter::emit(const GroupCopies& /*group*/) { threads_->group_copies(builder_); }

void Emitter::emit(const AwaitCopies& wait) { threads_->await_copies(builder_, wait.pending); }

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

}  // namespace weft::codegen
