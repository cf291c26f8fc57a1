#pragma once

#include <cstdint>

namespace weft::codegen {

/// What a kernel is compiled to. A GPU's code is its assembly, PTX.
enum class Output : uint8_t { kLlvm, kAssembly, kCode };

}  // namespace weft::codegen
