#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weft/runtime/device_type.h"

namespace weft::codegen {

/// A kernel's code in this process. It is unloaded when its last user lets go.
struct LoadedKernel {
  /// Each a `core::KernelFunction`, or the handle of a GPU's kernel.
  std::vector<void*> phases;
};
using LoadedKernelRef = std::shared_ptr<const LoadedKernel>;

/// Null unless the kernel of this name is loaded now, as a routine always is.
LoadedKernelRef find_loaded_kernel(const std::string& name);

/// Links a relocatable object with ORC, or gives PTX to the GPU's driver.
LoadedKernelRef load_kernel(DeviceType device, const std::string& name, size_t phase_count,
                            const std::string& object);

}  // namespace weft::codegen
