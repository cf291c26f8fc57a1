#pragma once

#include <cstdlib>
#include <cstring>

#include "weft/runtime/core/abi.h"
#include "weft/runtime/core/execution.h"

/// What the compiler defines in each artifact, and what runs it there.
namespace weft::core {

/// Holds a context's working memory on one kind of device. Each function writes why it failed to
/// `message`.
struct Engine {
  /// `largest` has the context's maximum sizes. `destroy` follows even a failure.
  weft_status (*create)(const Execution& largest, int threads, void** state, char* message);
  /// `ports` are the caller's inputs, the weights, then the caller's outputs.
  weft_status (*run)(void* state, Execution& execution, void* const* ports, char* message);
  void (*destroy)(void* state);
};

/// Null if there is no memory. Every page is written now, which keeps page faults out of calls.
template <class T>
T* allocate_touched(int64_t count) {
  const size_t bytes = ((count * sizeof(T) / kAlignment) + 1) * kAlignment;
  void* memory = aligned_alloc(kAlignment, bytes);
  return static_cast<T*>(memory != nullptr ? memset(memory, 0xff, bytes) : nullptr);
}

// NOLINTNEXTLINE(modernize-avoid-variadic-functions): this way the compiler checks each format.
__attribute__((format(printf, 3, 4))) weft_status refuse(weft_status status, char* message,
                                                         const char* format, ...);
weft_status refuse_for_memory(char* message);
weft_status refuse_sizes(char* message);

}  // namespace weft::core

extern "C" {
extern const weft::core::Engine weft_cpu_engine, weft_cuda_engine;

/// One of those two. The linker drops the other.
extern const weft::core::Engine* const weft_artifact_engine;
extern const weft::core::Schedule weft_artifact_schedule;
/// Each a `KernelFunction`, or the name of an entry in the PTX at the same position of `modules`.
extern void* const weft_artifact_functions[];
extern const char* const weft_artifact_modules[];
extern const int64_t weft_artifact_function_count;
/// For each input of the schedule after the caller's, the address of that weight.
extern void* const weft_artifact_weights[];
extern const int64_t weft_artifact_weight_count;
extern const int64_t weft_artifact_cpu_level;
}
