#pragma once

#include "simulator/machine/heap.h"
#include "simulator/ptx/kernel.h"

namespace weft::simulator {

struct Launch {
  Dim3 grid, block;
  uint32_t dynamic_shared_bytes = 0;
  std::vector<std::byte> parameters{};

  int warps() const { return (block.volume() + kWarpSize - 1) / kWarpSize; }
};

/// Runs the whole grid, or throws the Failure of the first thread that faults.
void run_grid(const Kernel& kernel, const Launch& launch, Heap& heap);

}  // namespace weft::simulator
