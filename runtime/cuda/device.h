#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "weft/runtime/core/cuda/gpu.h"

/// The GPU that this process's tensors live on. It is opened when it is first asked for.
namespace weft::gpu {

/// Why there is none; empty if there is one.
const std::string& why_unavailable();

/// Such as 90 for sm_90. This and the rest throw if there is no GPU.
int compute_capability();

/// Calls `work` with the GPU to itself, and throws if the driver has failed.
/// It must take no other lock.
void use(const std::function<void(core::cuda::Queue&)>& work);
/// The same, but once more without the kept blocks if the GPU runs out of memory. False if it still
/// does.
bool use_with_room(const std::function<void(core::cuda::Queue&)>& work);
/// The same for a destructor, which cannot report a failure.
void clean_up(const std::function<void(core::cuda::Queue&)>& work) noexcept;

/// Freed blocks are kept for later, since the driver's own calls wait for the GPU.
std::byte* allocate(int64_t bytes);
void release(std::byte* block, int64_t bytes) noexcept;
void release_kept_blocks();

}  // namespace weft::gpu
