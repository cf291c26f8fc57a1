#pragma once

// The part of the CUDA driver API that the simulator implements, declared without the toolkit.
// tests/toolkit.cpp compares every line with cuda.h.

#include <cstddef>
#include <cstdint>

// X(name, value, name in cuda.h, description)
#define WEFT_DRIVER_RESULTS(X)                                                                 \
  X(kSuccess, 0, CUDA_SUCCESS, "no error")                                                     \
  X(kInvalidValue, 1, CUDA_ERROR_INVALID_VALUE, "invalid argument")                            \
  X(kOutOfMemory, 2, CUDA_ERROR_OUT_OF_MEMORY, "out of memory")                                \
  X(kNotInitialized, 3, CUDA_ERROR_NOT_INITIALIZED, "the driver is not initialised")           \
  X(kNoDevice, 100, CUDA_ERROR_NO_DEVICE, "there is no CUDA device")                           \
  X(kInvalidDevice, 101, CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal")                  \
  X(kInvalidImage, 200, CUDA_ERROR_INVALID_IMAGE, "invalid kernel image")                      \
  X(kInvalidContext, 201, CUDA_ERROR_INVALID_CONTEXT, "invalid device context")                \
  X(kInvalidPtx, 218, CUDA_ERROR_INVALID_PTX, "the PTX does not compile")                      \
  X(kUnsupportedPtxVersion, 222, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is too new")     \
  X(kInvalidHandle, 400, CUDA_ERROR_INVALID_HANDLE, "invalid resource handle")                 \
  X(kIllegalState, 401, CUDA_ERROR_ILLEGAL_STATE, "not possible in the present state")         \
  X(kNotFound, 500, CUDA_ERROR_NOT_FOUND, "named symbol not found")                            \
  X(kNotReady, 600, CUDA_ERROR_NOT_READY, "device not ready")                                  \
  X(kIllegalAddress, 700, CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access")                 \
  X(kLaunchTimeout, 702, CUDA_ERROR_LAUNCH_TIMEOUT, "the launch timed out")                    \
  X(kContextIsDestroyed, 709, CUDA_ERROR_CONTEXT_IS_DESTROYED, "context is destroyed")         \
  X(kIllegalInstruction, 715, CUDA_ERROR_ILLEGAL_INSTRUCTION, "illegal instruction")           \
  X(kMisalignedAddress, 716, CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address")              \
  X(kLaunchFailed, 719, CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure")                \
  X(kNotPermitted, 800, CUDA_ERROR_NOT_PERMITTED, "operation not permitted")                   \
  X(kNotSupported, 801, CUDA_ERROR_NOT_SUPPORTED, "operation not supported")                   \
  X(kCaptureUnsupported, 900, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "illegal during capture") \
  X(kCaptureInvalidated, 901, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture has failed") \
  X(kCaptureMerge, 902, CUDA_ERROR_STREAM_CAPTURE_MERGE, "two captures would merge")           \
  X(kCaptureUnmatched, 903, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "capture began elsewhere")    \
  X(kCaptureUnjoined, 904, CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "captured work is unjoined")    \
  X(kCaptureIsolation, 905, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "waits for uncaptured work")  \
  X(kCaptureImplicit, 906, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "would wait for a capture")     \
  X(kCapturedEvent, 907, CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture")     \
  X(kCaptureWrongThread, 908, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "not the capturer")      \
  X(kGraphUpdateFailure, 910, CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, "the graphs differ")

// X(name, value, name in cuda.h)
#define WEFT_DRIVER_CONSTANTS(X)                                                            \
  X(kMaxThreadsPerBlock, 1, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)                      \
  X(kMaxBlockX, 2, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)                                     \
  X(kMaxBlockY, 3, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)                                     \
  X(kMaxBlockZ, 4, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)                                     \
  X(kMaxGridX, 5, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)                                       \
  X(kMaxGridY, 6, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)                                       \
  X(kMaxGridZ, 7, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)                                       \
  X(kSharedPerBlock, 8, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)                    \
  X(kConstantMemory, 9, CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY)                          \
  X(kThreadsPerWarp, 10, CU_DEVICE_ATTRIBUTE_WARP_SIZE)                                     \
  X(kRegistersPerBlock, 12, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)                    \
  X(kMultiprocessors, 16, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)                         \
  X(kIntegrated, 18, CU_DEVICE_ATTRIBUTE_INTEGRATED)                                        \
  X(kCanMapHostMemory, 19, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY)                         \
  X(kComputeMode, 20, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)                                     \
  X(kL2Bytes, 38, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)                                        \
  X(kThreadsPerMultiprocessor, 39, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)      \
  X(kUnifiedAddressing, 41, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)                         \
  X(kCapabilityMajor, 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)                     \
  X(kCapabilityMinor, 76, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)                     \
  X(kSharedPerMultiprocessor, 81, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) \
  X(kRegistersPerMultiprocessor, 82, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)  \
  X(kSharedPerBlockOptIn, 97, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)        \
  X(kFunctionMaxThreads, 0, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)                        \
  X(kFunctionStaticShared, 1, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)                          \
  X(kFunctionLocalBytes, 3, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)                             \
  X(kFunctionMaxDynamicShared, 8, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)          \
  X(kFunctionCarveout, 9, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)               \
  X(kInfoLog, 3, CU_JIT_INFO_LOG_BUFFER)                                                    \
  X(kInfoLogBytes, 4, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES)                                    \
  X(kErrorLog, 5, CU_JIT_ERROR_LOG_BUFFER)                                                  \
  X(kErrorLogBytes, 6, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)                                  \
  X(kExtraEnd, 0, CU_LAUNCH_PARAM_END_AS_INT)                                               \
  X(kExtraBuffer, 1, CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)                                 \
  X(kExtraBufferSize, 2, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)                                \
  X(kNonBlocking, 1, CU_STREAM_NON_BLOCKING)                                                \
  X(kDisableTiming, 2, CU_EVENT_DISABLE_TIMING)                                             \
  X(kCaptureGlobal, 0, CU_STREAM_CAPTURE_MODE_GLOBAL)                                       \
  X(kCaptureThreadLocal, 1, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)                            \
  X(kCaptureRelaxed, 2, CU_STREAM_CAPTURE_MODE_RELAXED)                                     \
  X(kStatusNone, 0, CU_STREAM_CAPTURE_STATUS_NONE)                                          \
  X(kStatusActive, 1, CU_STREAM_CAPTURE_STATUS_ACTIVE)                                      \
  X(kStatusInvalidated, 2, CU_STREAM_CAPTURE_STATUS_INVALIDATED)                            \
  X(kUpdated, 0, CU_GRAPH_EXEC_UPDATE_SUCCESS)                                              \
  X(kTopologyChanged, 2, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED)                       \
  X(kNodeTypeChanged, 3, CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED)                      \
  X(kParametersChanged, 5, CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED)

// X(name in the source of a program, exported name, parameters...)
#define WEFT_DRIVER_FUNCTIONS(X)                                                              \
  X(cuInit, cuInit, unsigned)                                                                 \
  X(cuDriverGetVersion, cuDriverGetVersion, int*)                                             \
  X(cuGetErrorName, cuGetErrorName, Result, const char**)                                     \
  X(cuGetErrorString, cuGetErrorString, Result, const char**)                                 \
  X(cuDeviceGetCount, cuDeviceGetCount, int*)                                                 \
  X(cuDeviceGet, cuDeviceGet, int*, int)                                                      \
  X(cuDeviceGetName, cuDeviceGetName, char*, int, int)                                        \
  X(cuDeviceGetAttribute, cuDeviceGetAttribute, int*, int, int)                               \
  X(cuDeviceTotalMem, cuDeviceTotalMem_v2, size_t*, int)                                      \
  X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, Handle*, int)                         \
  X(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, int)                             \
  X(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2, int)                                 \
  X(cuCtxSetCurrent, cuCtxSetCurrent, Handle)                                                 \
  X(cuCtxGetCurrent, cuCtxGetCurrent, Handle*)                                                \
  X(cuCtxPushCurrent, cuCtxPushCurrent_v2, Handle)                                            \
  X(cuCtxPopCurrent, cuCtxPopCurrent_v2, Handle*)                                             \
  X(cuCtxGetDevice, cuCtxGetDevice, int*)                                                     \
  X(cuCtxSynchronize, cuCtxSynchronize, void)                                                 \
  X(cuMemGetInfo, cuMemGetInfo_v2, size_t*, size_t*)                                          \
  X(cuMemAlloc, cuMemAlloc_v2, Address*, size_t)                                              \
  X(cuMemFree, cuMemFree_v2, Address)                                                         \
  X(cuMemAllocHost, cuMemAllocHost_v2, void**, size_t)                                        \
  X(cuMemHostAlloc, cuMemHostAlloc, void**, size_t, unsigned)                                 \
  X(cuMemFreeHost, cuMemFreeHost, void*)                                                      \
  X(cuMemHostGetDevicePointer, cuMemHostGetDevicePointer_v2, Address*, void*, unsigned)       \
  X(cuMemcpy, cuMemcpy, Address, Address, size_t)                                             \
  X(cuMemcpyHtoD, cuMemcpyHtoD_v2, Address, const void*, size_t)                              \
  X(cuMemcpyDtoH, cuMemcpyDtoH_v2, void*, Address, size_t)                                    \
  X(cuMemcpyDtoD, cuMemcpyDtoD_v2, Address, Address, size_t)                                  \
  X(cuMemcpyAsync, cuMemcpyAsync, Address, Address, size_t, Handle)                           \
  X(cuMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2, Address, const void*, size_t, Handle)            \
  X(cuMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2, void*, Address, size_t, Handle)                  \
  X(cuMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2, Address, Address, size_t, Handle)                \
  X(cuMemsetD8, cuMemsetD8_v2, Address, uint8_t, size_t)                                      \
  X(cuMemsetD16, cuMemsetD16_v2, Address, uint16_t, size_t)                                   \
  X(cuMemsetD32, cuMemsetD32_v2, Address, uint32_t, size_t)                                   \
  X(cuMemsetD8Async, cuMemsetD8Async, Address, uint8_t, size_t, Handle)                       \
  X(cuMemsetD16Async, cuMemsetD16Async, Address, uint16_t, size_t, Handle)                    \
  X(cuMemsetD32Async, cuMemsetD32Async, Address, uint32_t, size_t, Handle)                    \
  X(cuModuleLoadData, cuModuleLoadData, Handle*, const void*)                                 \
  X(cuModuleLoadDataEx, cuModuleLoadDataEx, Handle*, const void*, unsigned, int*, void**)     \
  X(cuModuleUnload, cuModuleUnload, Handle)                                                   \
  X(cuModuleGetFunction, cuModuleGetFunction, Handle*, Handle, const char*)                   \
  X(cuModuleGetGlobal, cuModuleGetGlobal_v2, Address*, size_t*, Handle, const char*)          \
  X(cuFuncGetAttribute, cuFuncGetAttribute, int*, int, Handle)                                \
  X(cuFuncSetAttribute, cuFuncSetAttribute, Handle, int, int)                                 \
  X(cuLaunchKernel, cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, unsigned, Handle, void**, void**)                                               \
  X(cuLaunchHostFunc, cuLaunchHostFunc, Handle, HostFunction, void*)                          \
  X(cuStreamCreate, cuStreamCreate, Handle*, unsigned)                                        \
  X(cuStreamDestroy, cuStreamDestroy_v2, Handle)                                              \
  X(cuStreamSynchronize, cuStreamSynchronize, Handle)                                         \
  X(cuStreamQuery, cuStreamQuery, Handle)                                                     \
  X(cuStreamWaitEvent, cuStreamWaitEvent, Handle, Handle, unsigned)                           \
  X(cuEventCreate, cuEventCreate, Handle*, unsigned)                                          \
  X(cuEventDestroy, cuEventDestroy_v2, Handle)                                                \
  X(cuEventRecord, cuEventRecord, Handle, Handle)                                             \
  X(cuEventSynchronize, cuEventSynchronize, Handle)                                           \
  X(cuEventQuery, cuEventQuery, Handle)                                                       \
  X(cuEventElapsedTime, cuEventElapsedTime_v2, float*, Handle, Handle)                        \
  X(cuStreamBeginCapture, cuStreamBeginCapture_v2, Handle, int)                               \
  X(cuStreamEndCapture, cuStreamEndCapture, Handle, Handle*)                                  \
  X(cuStreamIsCapturing, cuStreamIsCapturing, Handle, int*)                                   \
  X(cuThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, int*)               \
  X(cuGraphInstantiate, cuGraphInstantiateWithFlags, Handle*, Handle, uint64_t)               \
  X(cuGraphLaunch, cuGraphLaunch, Handle, Handle)                                             \
  X(cuGraphExecUpdate, cuGraphExecUpdate_v2, Handle, Handle, UpdateInfo*)                     \
  X(cuGraphExecDestroy, cuGraphExecDestroy, Handle)                                           \
  X(cuGraphDestroy, cuGraphDestroy, Handle)

namespace weft::simulator {

/// Stands for each of the driver's opaque pointers: a context, a stream, a module and so on.
using Handle = uintptr_t;
using Address = uint64_t;
using HostFunction = void (*)(void*);

#define WEFT_ENUMERATOR(name, value, ...) name = value,
enum Result : int { WEFT_DRIVER_RESULTS(WEFT_ENUMERATOR) };
enum Constant : int { WEFT_DRIVER_CONSTANTS(WEFT_ENUMERATOR) };
#undef WEFT_ENUMERATOR

struct UpdateInfo {
  int result;
  Handle node;
  Handle from_node;
};

}  // namespace weft::simulator
