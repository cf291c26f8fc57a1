#include "weft/runtime/packing_program.h"

namespace weft {

void PackingProgram::run(std::span<const Input> inputs, std::span<BufferRef> outputs,
                         std::span<const int64_t> symbols) const {
  boost::container::small_vector<Input, 32> all(inputs.begin(), inputs.end());
  boost::container::small_vector<BufferRef, 8> copies;
  for (const Packing& packing : packings_) {
    const Input& source = inputs[packing.input];
    const Buffer* owner = source.buffer != nullptr ? source.buffer->get() : nullptr;
    BufferRef& copy = copies.emplace_back(owner != nullptr ? owner->recall(packing.name) : nullptr);
    if (copy == nullptr) {
      packing.program->run({&source, 1}, {&copy, 1}, {});
      if (owner != nullptr) owner->remember(packing.name, copy);
    }
    all.push_back({copy->data(), nullptr});
  }
  main_->run({all.data(), all.size()}, outputs, symbols);
}

}  // namespace weft
