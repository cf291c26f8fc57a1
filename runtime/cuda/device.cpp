#include "weft/runtime/cuda/device.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "weft/runtime/check.h"
#include "weft/runtime/core/execution.h"
#include "weft/runtime/process_mutex.h"

namespace weft::gpu {
namespace {

using core::cuda::Gpu;
using core::cuda::Queue;

struct Device {
  /// Never destroyed: tensors may be read during exit.
  static Device& instance() {
    static Device& device = *new Device;
    return device;
  }

  Device() {
    char message[core::kMessageBytes];
    if (!gpu.find(message)) failure = message;
  }

  Gpu gpu;
  std::string failure;
  /// The free blocks of each size. Taking the lowest gives a repeated program the addresses that it
  /// had before, which its CUDA graph holds.
  std::map<int64_t, std::set<std::byte*>> kept;
};

Device& available_device() {
  Device& device = Device::instance();
  WEFT_CHECK(device.failure.empty(), "there is no GPU: ", device.failure);
  return device;
}

/// Eight classes per doubling, so that blocks of nearby sizes serve each other.
int64_t block_size(int64_t bytes) {
  const auto step =
      std::max<int64_t>(static_cast<int64_t>(std::bit_floor<uint64_t>(bytes)) / 8, 512);
  return (std::max<int64_t>(bytes, 1) + step - 1) / step * step;
}

}  // namespace

const std::string& why_unavailable() { return Device::instance().failure; }

int compute_capability() { return available_device().gpu.compute_capability(); }

void use(const std::function<void(Queue&)>& work) {
  Gpu& gpu = available_device().gpu;
  const std::scoped_lock lock(process_mutex<Gpu>());
  char message[core::kMessageBytes];
  WEFT_CHECK(gpu.open(message), "cannot open the GPU: ", static_cast<const char*>(message));
  Queue queue(gpu, message);
  work(queue);
  WEFT_CHECK(queue.ok(), static_cast<const char*>(message));
}

bool use_with_room(const std::function<void(Queue&)>& work) {
  for (const bool is_last_try : {false, true}) {
    if (is_last_try) release_kept_blocks();
    bool lacks_room = false;
    try {
      use([&](Queue& queue) {
        work(queue);
        lacks_room = queue.status() == core::cuda::kOutOfMemory;
      });
      return true;
    } catch (const Error&) {
      if (!lacks_room) throw;
    }
  }
  return false;
}

void clean_up(const std::function<void(Queue&)>& work) noexcept {
  const std::scoped_lock lock(process_mutex<Gpu>());
  char ignored[core::kMessageBytes];
  Queue queue(Device::instance().gpu, ignored);
  work(queue);
}

std::byte* allocate(int64_t bytes) {
  Device& device = available_device();
  const int64_t size = block_size(std::min(bytes, int64_t{1} << 60));
  {
    const std::scoped_lock lock(process_mutex<Device>());
    if (std::set<std::byte*>& blocks = device.kept[size]; !blocks.empty())
      return blocks.extract(blocks.begin()).value();
  }
  std::byte* block = nullptr;
  const bool fits = use_with_room([&](Queue& queue) { block = queue.allocate(size); });
  WEFT_CHECK(fits, "the GPU is out of memory: cannot allocate ", bytes, " bytes");
  return block;
}

void release(std::byte* block, int64_t bytes) noexcept {
  const std::scoped_lock lock(process_mutex<Device>());
  Device::instance().kept[block_size(bytes)].insert(block);
}

void release_kept_blocks() {
  std::map<int64_t, std::set<std::byte*>> kept;
  {
    Device& device = available_device();
    const std::scoped_lock lock(process_mutex<Device>());
    kept.swap(device.kept);
  }
  use([&](Queue& queue) {
    for (const auto& [size, blocks] : kept) {
      for (std::byte* block : blocks) queue.free(block);
    }
  });
}

}  // namespace weft::gpu
