// Compares the runtime's declarations of the driver with the CUDA Toolkit's cuda.h, by compiling.

#include <cuda.h>

#include <string_view>
#include <type_traits>

#include "weft/runtime/core/cuda/driver.h"

namespace weft::core::cuda {
namespace {

static_assert(kSuccess == CUDA_SUCCESS);
static_assert(kOutOfMemory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(kNotInitialized == CUDA_ERROR_NOT_INITIALIZED);
static_assert(kMultiprocessorCount == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(kComputeCapabilityMajor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(kComputeCapabilityMinor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(kJitErrorLog == CU_JIT_ERROR_LOG_BUFFER);
static_assert(kJitErrorLogBytes == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
static_assert(kStreamNonBlocking == CU_STREAM_NON_BLOCKING);
static_assert(kEventDisableTiming == CU_EVENT_DISABLE_TIMING);
static_assert(kCaptureThreadLocal == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);

/// An `int` may stand for an enumeration, and a `Handle` for a pointer to an opaque struct.
template <class Ours, class Theirs>
constexpr bool stands_for() {
  using Pointee = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_enum_v<Theirs>)
    return std::is_same_v<Ours, int> && sizeof(Theirs) == sizeof(int);
  else if constexpr (std::is_class_v<Pointee> && !requires { sizeof(Pointee); })
    return std::is_same_v<Ours, Handle>;
  else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
    return stands_for<std::remove_pointer_t<Ours>, Pointee>();
  else if constexpr (std::is_same_v<Ours, Address>)
    return std::is_unsigned_v<Theirs> && sizeof(Theirs) == sizeof(Address);
  else
    return std::is_same_v<Ours, Theirs>;
}

template <class Ours, class Theirs>
constexpr bool kDeclares = false;
template <class... Ours, class... Theirs>
  requires(sizeof...(Ours) == sizeof...(Theirs))
constexpr bool kDeclares<Function<Ours...>, CUresult(Theirs...)> =
    stands_for<Status, CUresult>() && (stands_for<Ours, Theirs>() && ...);

static_assert(!kDeclares<Function<Address*, int>, decltype(cuMemAlloc)>);
static_assert(!kDeclares<Function<Handle>, decltype(cuCtxPopCurrent)>);
static_assert(!kDeclares<Function<Handle*>, decltype(cuStreamCreate)>);

// cuda.h renames each function that has a newer version, such as cuMemAlloc to cuMemAlloc_v2.
#define WEFT_QUOTE(symbol) std::string_view(#symbol)
#define WEFT_CHECK_FUNCTION(name, symbol, ...)                                \
  static_assert(WEFT_QUOTE(symbol) == #symbol, #symbol " is an old version"); \
  static_assert(kDeclares<decltype(Driver::name), decltype(::symbol)>);
WEFT_CUDA_FUNCTIONS(WEFT_CHECK_FUNCTION)

}  // namespace
}  // namespace weft::core::cuda
