#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weft/runtime/core/schedule.h"

namespace weft::codegen {

/// A kernel's code in this process. It is unloaded when its last user lets go.
struct LoadedKernel {
  std::vector<core::KernelFunction> phases;
};
using LoadedKernelRef = std::shared_ptr<const LoadedKernel>;

/// Null unless the kernel of this name is loaded now, as a routine always is.
LoadedKernelRef find_loaded_kernel(const std::string& name);

/// Links a relocatable object with ORC.
LoadedKernelRef load_kernel(const std::string& name, size_t phase_count, const std::string& object);

}  // namespace weft::codegen
