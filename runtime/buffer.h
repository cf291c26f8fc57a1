#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "weft/runtime/device_type.h"

namespace weft {

/// Buffers at least this large ask for huge pages.
inline constexpr int64_t kHugePage = int64_t{2} << 20;

/// Memory for one tensor or one run of a program.
class Buffer {
 public:
  /// Aligned to a cache line and not initialised. Large blocks come from a pool, because fresh
  /// pages cost more than the kernels that fill them.
  explicit Buffer(int64_t bytes, DeviceType device = kCPU);
  /// Wraps the caller's memory and calls `release`, if given, when done with it.
  Buffer(void* foreign, int64_t bytes, std::function<void(void*)> release,
         DeviceType device = kCPU);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  std::byte* data() const { return data_; }
  int64_t size() const { return size_; }

  DeviceType device() const { return device_; }

  std::shared_ptr<Buffer> copy() const { return copy_to(device_); }
  std::shared_ptr<Buffer> copy_to(DeviceType device) const;
  void assign(const Buffer& source) const;
  /// Copies `bytes` from `offset` to the host.
  void read(int64_t offset, int64_t bytes, void* to) const;
  /// Waits until all that has been queued to write it has run.
  void wait() const;

  /// What has been made of these elements under `name`, such as packed weights; or null.
  std::shared_ptr<Buffer> recall(std::string_view name) const;
  /// Keeps `derived` for as long as these elements exist and stay the same.
  void remember(std::string_view name, std::shared_ptr<Buffer> derived) const;
  /// Whoever changes the elements calls this first.
  void forget() const {
    if (derived_) derived_ = nullptr;
  }

 private:
  struct Derived;

  std::byte* data_;
  int64_t size_;
  DeviceType device_;
  void* block_ = nullptr;
  std::function<void(void*)> release_;
  mutable std::shared_ptr<const Derived> derived_;
};

using BufferRef = std::shared_ptr<Buffer>;

struct MemoryStats {
  int64_t live_bytes;    ///< In tensors and running programs.
  int64_t pooled_bytes;  ///< Free, and kept for reuse.
};

MemoryStats memory_stats();

}  // namespace weft
