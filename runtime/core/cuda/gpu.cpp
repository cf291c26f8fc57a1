#include "weft/runtime/core/cuda/gpu.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <utility>

#include "weft/runtime/core/execution.h"

namespace weft::core::cuda {
namespace {

constexpr int kOldestCapability = 80;
/// Kernels loop over what a grid of this many blocks for each multiprocessor leaves.
constexpr int64_t kBlocksPerMultiprocessor = 128;

Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

}  // namespace

bool Gpu::find(char* message) {
  process_ = getpid();
  if (!driver_.load(message)) return false;
  int major = 0;
  int minor = 0;
  Queue queue(*this, message);
  queue.call(driver_.init, 0);
  queue.call(driver_.get_device, &device_, 0);
  queue.call(driver_.get_attribute, &major, kComputeCapabilityMajor, device_);
  queue.call(driver_.get_attribute, &minor, kComputeCapabilityMinor, device_);
  queue.call(driver_.get_attribute, &multiprocessors_, kMultiprocessorCount, device_);
  compute_capability_ = (10 * major) + minor;
  if (!queue.ok() || compute_capability_ >= kOldestCapability) return queue.ok();
  snprintf(message, kMessageBytes, "the GPU is sm_%d, and Weft needs sm_%d or newer",
           compute_capability_, kOldestCapability);
  return false;
}

bool Gpu::open(char* message) {
  if (is_open_) return true;
  if (context_ == nullptr) {
    Queue queue(*this, message);
    queue.call(driver_.retain_context, &context_, device_);
    if (!queue.ok()) return false;
  }
  Queue queue(*this, message);
  const auto create = [&](const auto& function, void*& handle, auto... arguments) {
    if (handle == nullptr) queue.call(function, &handle, arguments...);
  };
  create(driver_.create_stream, stream_, 0);
  create(driver_.create_stream, capture_stream_, kStreamNonBlocking);
  create(driver_.allocate_pinned, staging_, 2 * kStagingHalf, 0);
  for (Handle& event : drained_) create(driver_.create_event, event, kEventDisableTiming);
  return is_open_ = queue.ok();
}

Gpu::~Gpu() {
  if (context_ == nullptr || process_ != getpid()) return;
  {
    char ignored[kMessageBytes];
    Queue queue(*this, ignored);
    queue.wait();
    for (Handle event : drained_) {
      if (event != nullptr) queue.always(driver_.destroy_event, event);
    }
    if (staging_ != nullptr) queue.always(driver_.free_pinned, staging_);
    for (Handle stream : {stream_, capture_stream_}) {
      if (stream != nullptr) queue.always(driver_.destroy_stream, stream);
    }
  }
  driver_.release_context.address(device_);
}

Queue::Queue(Gpu& gpu, char* message)
    : gpu_(gpu), driver_(gpu.driver_), message_(message), stream_(gpu.stream_) {
  if (gpu.process_ != getpid()) {
    status_ = kNotInitialized;
    snprintf(message, kMessageBytes, "a forked child cannot use the GPU that its parent opened");
  }
  if (gpu.context_ == nullptr) return;
  call(driver_.push_context, gpu.context_);
  has_context_ = ok();
}

Queue::~Queue() {
  Handle popped = nullptr;
  if (has_context_) driver_.pop_context.address(&popped);
}

void Queue::note(const char* symbol, Status status) {
  if (status == kSuccess || !ok()) return;
  status_ = status;
  // Both give null for a code that they do not know.
  const char* name = nullptr;
  const char* text = nullptr;
  driver_.error_name.address(status, &name);
  driver_.error_string.address(status, &text);
  snprintf(message_, kMessageBytes, "%s: %s (%s, %d)", symbol, text != nullptr ? text : "failed",
           name != nullptr ? name : "an unknown error", status);
}

std::byte* Queue::allocate(int64_t bytes) {
  Address address = 0;
  // Kernels may read to the end of a 16-byte word, and the first word of an empty tensor.
  call(driver_.allocate, &address,
       (std::max<int64_t>(bytes, 1) + kAlignment - 1) / kAlignment * kAlignment);
  return reinterpret_cast<std::byte*>(ok() ? address : 0);  // NOLINT(performance-no-int-to-ptr)
}

void Queue::free(void* memory) {
  if (memory == nullptr) return;
  wait();
  ++gpu_.frees_;
  always(driver_.free, address_of(memory));
}

void Queue::upload(void* to, const void* from, int64_t bytes) {
  for (int64_t done = 0; done < bytes && ok();) {
    if (gpu_.staging_used_ == Gpu::kStagingHalf) {
      call(driver_.record_event, gpu_.drained_[gpu_.staging_half_], stream_);
      call(driver_.wait_for_event, gpu_.drained_[1 - gpu_.staging_half_]);
      if (!ok()) return;
      gpu_.staging_half_ = 1 - gpu_.staging_half_;
      gpu_.staging_used_ = 0;
    }
    const int64_t piece = std::min(bytes - done, Gpu::kStagingHalf - gpu_.staging_used_);
    std::byte* staged = static_cast<std::byte*>(gpu_.staging_) +
                        (gpu_.staging_half_ * Gpu::kStagingHalf) + gpu_.staging_used_;
    memcpy(staged, static_cast<const std::byte*>(from) + done, piece);
    copy(static_cast<std::byte*>(to) + done, staged, piece);
    gpu_.staging_used_ += (piece + kAlignment - 1) / kAlignment * kAlignment;
    done += piece;
  }
}

void Queue::download(void* to, const void* from, int64_t bytes) {
  copy(to, from, bytes);
  wait();
}

void Queue::copy(void* to, const void* from, int64_t bytes) {
  if (bytes > 0 && to != from) call(driver_.copy, address_of(to), address_of(from), bytes, stream_);
}

void Queue::clear(void* memory, int64_t bytes) {
  call(driver_.fill, address_of(memory), 0, bytes, stream_);
}

void Queue::wait() { always(driver_.wait_for_stream, stream_); }

Handle Queue::load_module(const char* ptx) {
  char log[kMessageBytes / 2] = "";
  int options[] = {kJitErrorLog, kJitErrorLogBytes};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes a size in place of a pointer.
  void* values[] = {log, reinterpret_cast<void*>(sizeof(log))};
  Handle module = nullptr;
  call(driver_.load_module, &module, ptx, 2, options, values);
  if (ok()) return module;
  const size_t used = strlen(message_);
  if (log[0] != '\0') snprintf(message_ + used, kMessageBytes - used, ": %s", log);
  return nullptr;
}

Handle Queue::find_function(Handle module, const char* name) {
  Handle function = nullptr;
  call(driver_.get_function, &function, module, name);
  return function;
}

void Queue::unload_module(Handle module) {
  if (module == nullptr) return;
  wait();
  always(driver_.unload_module, module);
}

void Queue::launch(Handle function, int64_t threads, void** arguments) {
  const int64_t blocks = std::min((threads + kBlockThreads - 1) / kBlockThreads,
                                  gpu_.multiprocessors_ * kBlocksPerMultiprocessor);
  if (blocks > 0)
    call(driver_.launch, function, blocks, 1, 1, kBlockThreads, 1, 1, 0, stream_, arguments,
         nullptr);
}

void Queue::begin_graph() {
  call(driver_.begin_capture, gpu_.capture_stream_, kCaptureThreadLocal);
  if (ok()) stream_ = gpu_.capture_stream_;
}

Handle Queue::end_graph() {
  Handle graph = nullptr;
  if (std::exchange(stream_, gpu_.stream_) == gpu_.capture_stream_)
    always(driver_.end_capture, gpu_.capture_stream_, &graph);
  Handle executable = nullptr;
  call(driver_.instantiate_graph, &executable, graph, 0);
  if (graph != nullptr) driver_.destroy_graph.address(graph);
  return std::exchange(status_, kSuccess) == kSuccess ? executable : nullptr;
}

void Queue::launch_graph(Handle graph) { call(driver_.launch_graph, graph, stream_); }

void Queue::destroy_graph(Handle graph) {
  if (graph != nullptr) always(driver_.destroy_executable, graph);
}

}  // namespace weft::core::cuda
