#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "weft/runtime/core/cuda/driver.h"

namespace weft::core::cuda {

/// The first GPU, with one stream. Work on it runs in order, so memory may be used again as soon as
/// its last user has been queued. One thread uses it at a time.
class Gpu {
 public:
  Gpu() = default;
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  // On failure, these write why to `message`.
  /// Loads the driver and looks for a GPU, which takes none of its memory.
  bool find(char* message);
  /// Comes after `find`, and may be repeated.
  bool open(char* message);

  /// Such as 90 for sm_90.
  int compute_capability() const { return compute_capability_; }

 private:
  friend class Queue;

  /// Uploads pass through one half of some pinned memory while the other half drains.
  static constexpr int64_t kStagingHalf = int64_t{4} << 20;

  Driver driver_;
  int process_ = 0;
  bool is_open_ = false;
  int64_t frees_ = 0;
  int device_ = 0;
  int compute_capability_ = 0;
  int multiprocessors_ = 0;
  Handle context_ = nullptr;
  /// It keeps in order with the default stream, which other libraries use.
  Handle stream_ = nullptr;
  /// Capturing on the other would make any thread's use of the default stream an error.
  Handle capture_stream_ = nullptr;
  void* staging_ = nullptr;
  Handle drained_[2] = {};
  int staging_half_ = 0;
  int64_t staging_used_ = 0;
};

/// Calls to a GPU from this thread, whose own context comes back afterwards. The first call that
/// fails writes why to `message`, and the rest then queue nothing.
class Queue {
 public:
  Queue(Gpu& gpu, char* message);
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  bool ok() const { return status_ == kSuccess; }
  Status status() const { return status_; }
  char* message() const { return message_; }

  /// Aligned to 256 bytes.
  std::byte* allocate(int64_t bytes);
  void free(void* memory);

  /// A graph must not outlive an allocation that it names, even if another takes its address.
  int64_t frees_so_far() const { return gpu_.frees_; }

  /// `from` may change as soon as this returns.
  void upload(void* to, const void* from, int64_t bytes);
  /// Waits for the bytes to arrive.
  void download(void* to, const void* from, int64_t bytes);
  /// Each address is the host's or the GPU's, and must stay valid until `wait`.
  void copy(void* to, const void* from, int64_t bytes);
  void clear(void* memory, int64_t bytes);
  void wait();

  Handle load_module(const char* ptx);
  Handle find_function(Handle module, const char* name);
  void unload_module(Handle module);
  /// `arguments` point at 64-bit words.
  void launch(Handle function, int64_t threads, void** arguments);

  /// Launches and copies between these two calls go into a graph instead of running.
  void begin_graph();
  /// Null if the graph could not be made, which fails nothing. Another thread that waits for the
  /// whole device spoils a capture.
  Handle end_graph();
  void launch_graph(Handle graph);
  void destroy_graph(Handle graph);

 private:
  friend class Gpu;

  template <class... Parameters>
  void call(const Function<Parameters...>& function,
            std::type_identity_t<Parameters>... arguments) {
    if (ok()) note(function.symbol, function.address(arguments...));
  }
  /// For what must happen even after a failure.
  template <class... Parameters>
  void always(const Function<Parameters...>& function,
              std::type_identity_t<Parameters>... arguments) {
    if (has_context_) note(function.symbol, function.address(arguments...));
  }
  void note(const char* symbol, Status status);

  Gpu& gpu_;
  const Driver& driver_;
  char* message_;
  Status status_ = kSuccess;
  Handle stream_;
  bool has_context_ = false;
};

}  // namespace weft::core::cuda
