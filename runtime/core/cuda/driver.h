#pragma once

#include <cstddef>
#include <cstdint>

/// The CUDA driver API, loaded at run time so that one build serves machines with and without it.
namespace weft::core::cuda {

using Status = int;
/// A context, stream, event, module, function or graph.
using Handle = void*;
using Address = uint64_t;

inline constexpr Status kSuccess = 0;
inline constexpr Status kOutOfMemory = 2;
inline constexpr Status kNotInitialized = 3;

// The values of cuda.h.
inline constexpr int kMultiprocessorCount = 16;
inline constexpr int kComputeCapabilityMajor = 75;
inline constexpr int kComputeCapabilityMinor = 76;
inline constexpr int kJitErrorLog = 5;
inline constexpr int kJitErrorLogBytes = 6;
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr int kCaptureThreadLocal = 1;

// Each function's name here, its symbol, and its parameters.
// clang-format off
#define WEFT_CUDA_FUNCTIONS(X)                                                                     \
  X(init,                cuInit,                       unsigned)                                   \
  X(error_name,          cuGetErrorName,               Status, const char**)                       \
  X(error_string,        cuGetErrorString,             Status, const char**)                       \
  X(get_device,          cuDeviceGet,                  int*, int)                                  \
  X(get_attribute,       cuDeviceGetAttribute,         int*, int, int)                             \
  X(retain_context,      cuDevicePrimaryCtxRetain,     Handle*, int)                               \
  X(release_context,     cuDevicePrimaryCtxRelease_v2, int)                                        \
  X(push_context,        cuCtxPushCurrent_v2,          Handle)                                     \
  X(pop_context,         cuCtxPopCurrent_v2,           Handle*)                                    \
  X(allocate,            cuMemAlloc_v2,                Address*, size_t)                           \
  X(free,                cuMemFree_v2,                 Address)                                    \
  X(allocate_pinned,     cuMemHostAlloc,               void**, size_t, unsigned)                   \
  X(free_pinned,         cuMemFreeHost,                void*)                                      \
  X(copy,                cuMemcpyAsync,                Address, Address, size_t, Handle)           \
  X(fill,                cuMemsetD8Async,              Address, unsigned char, size_t, Handle)     \
  X(create_stream,       cuStreamCreate,               Handle*, unsigned)                          \
  X(destroy_stream,      cuStreamDestroy_v2,           Handle)                                     \
  X(wait_for_stream,     cuStreamSynchronize,          Handle)                                     \
  X(create_event,        cuEventCreate,                Handle*, unsigned)                          \
  X(destroy_event,       cuEventDestroy_v2,            Handle)                                     \
  X(record_event,        cuEventRecord,                Handle, Handle)                             \
  X(wait_for_event,      cuEventSynchronize,           Handle)                                     \
  X(load_module,         cuModuleLoadDataEx,           Handle*, const void*, unsigned, int*, void**) \
  X(unload_module,       cuModuleUnload,               Handle)                                     \
  X(get_function,        cuModuleGetFunction,          Handle*, Handle, const char*)               \
  X(launch,              cuLaunchKernel,               Handle, unsigned, unsigned, unsigned,       \
                         unsigned, unsigned, unsigned, unsigned, Handle, void**, void**)           \
  X(begin_capture,       cuStreamBeginCapture_v2,      Handle, int)                                \
  X(end_capture,         cuStreamEndCapture,           Handle, Handle*)                            \
  X(instantiate_graph,   cuGraphInstantiateWithFlags,  Handle*, Handle, unsigned long long)        \
  X(launch_graph,        cuGraphLaunch,                Handle, Handle)                             \
  X(destroy_graph,       cuGraphDestroy,               Handle)                                     \
  X(destroy_executable,  cuGraphExecDestroy,           Handle)
// clang-format on

template <class... Parameters>
struct Function {
  const char* symbol;
  Status (*address)(Parameters...) = nullptr;
};

struct Driver {
#define WEFT_MEMBER(name, symbol, ...) Function<__VA_ARGS__> name{#symbol};
  WEFT_CUDA_FUNCTIONS(WEFT_MEMBER)
#undef WEFT_MEMBER

  /// On failure, writes why to `message`. The library is never unloaded.
  bool load(char* message);
};

}  // namespace weft::core::cuda
