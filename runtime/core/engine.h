#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "weft/runtime/core/artifact.h"
#include "weft/runtime/core/execution.h"

namespace weft::core {

/// Null if there is no memory. Every page is written now, which keeps page faults out of calls.
void* allocate_touched(int64_t bytes);

/// Zeroed memory for `T`s that need no constructor.
template <class T>
class Block {
 public:
  Block() = default;
  ~Block() { free(static_cast<void*>(items_)); }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  /// False if there is no memory.
  bool allocate(int64_t count) {
    items_ =
        static_cast<T*>(allocate_touched(count * sizeof(T)));  // NOLINT(bugprone-sizeof-expression)
    return items_ != nullptr;
  }
  T* data() const { return items_; }
  T& operator[](int64_t position) const { return items_[position]; }

 private:
  T* items_ = nullptr;
};

/// Null if there is no memory.
template <class T>
T* make() {
  void* memory = allocate_touched(sizeof(T));
  return memory != nullptr ? new (memory) T : nullptr;
}

template <class T>
void unmake(T* object) {
  object->~T();
  free(object);
}

/// Holds a context's memory on one kind of device. Each function writes why it failed to `message`.
class Engine {
 public:
  struct Setup {
    const int64_t* max_sizes;
    /// Room for any schedule's.
    int64_t* registers;
    int threads;
    const weft_pool* pool;
    /// The artifact's, in the host's memory.
    const char* data;

    /// The sizes of `code` at their maxima, until the next call.
    Execution largest(const Code& code) const {
      std::copy_n(max_sizes, code.schedule->input_symbols, registers);
      return {*code.schedule, registers};
    }
  };

  /// `destroy` follows even a failure.
  virtual weft_status prepare(const Setup& setup, char* message) = 0;
  virtual void destroy() = 0;

  // Memory for the state. Null if there is none.
  virtual void* allocate(int64_t bytes) = 0;
  virtual void release(void* memory) = 0;
  /// Each address is the host's or the device's.
  virtual weft_status copy(void* to, const void* from, int64_t bytes, char* message) = 0;

  /// `ports` that are the caller's may lie on the host. The others are on the device.
  virtual weft_status run(int64_t entry, Execution& execution, void* const* ports,
                          char* message) = 0;

  // Set by `prepare`.
  const Code* codes = nullptr;
  /// The artifact's, on the device.
  const char* data = nullptr;

 protected:
  ~Engine() = default;
};

// NOLINTNEXTLINE(modernize-avoid-variadic-functions): this way the compiler checks each format.
__attribute__((format(printf, 3, 4))) weft_status refuse(weft_status status, char* message,
                                                         const char* format, ...);
weft_status refuse_for_memory(char* message);
weft_status refuse_sizes(char* message);

}  // namespace weft::core

extern "C" {
weft::core::Engine* weft_make_cpu_engine();
weft::core::Engine* weft_make_cuda_engine();
}
