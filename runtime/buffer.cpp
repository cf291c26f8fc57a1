#include "weft/runtime/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weft/runtime/check.h"
#include "weft/runtime/core/schedule.h"
#include "weft/runtime/cuda/device.h"
#include "weft/runtime/process_mutex.h"

namespace weft {
namespace {

constexpr int64_t kSmallestPooled = int64_t{32} << 10;
constexpr int64_t kLargestBuffer = int64_t{1} << 46;
constexpr int64_t kPage = 4096;

std::atomic<int64_t> live_bytes;

int64_t round_up(int64_t value, int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

/// Eight classes per doubling, so that blocks of nearby sizes serve each other. The extra page is
/// room for `stagger`.
int64_t block_size(int64_t bytes) {
  return round_up(bytes, static_cast<int64_t>(std::bit_floor<uint64_t>(bytes)) / 8) + kPage;
}

/// The top bits of the result depend on all of `value`.
uint64_t scramble(uint64_t value) { return value * 0x9e3779b97f4a7c15; }

/// A fixed offset for each block. Streams that all start on a page boundary would fight over the
/// same cache sets.
int64_t stagger(const void* block) {
  return static_cast<int64_t>(scramble(reinterpret_cast<uint64_t>(block)) >> 58) * core::kAlignment;
}

/// A thread's last freed block of each of a few small sizes. malloc itself has blocks at hand only
/// up to a kilobyte, and takes longer to find another than a kernel takes to fill it.
class SmallBlocks {
 public:
  static void* take(int64_t bytes) {
    Block& spare = of_this_thread.slot(bytes);
    if (spare.bytes == bytes && spare.address != nullptr) return std::exchange(spare.address, {});
    // Aligning by hand keeps the smallest on malloc's fast path.
    return malloc(std::max(bytes, core::kAlignment) + core::kAlignment);
  }

  static void give(void* address, int64_t bytes) {
    [[maybe_unused]] static thread_local const Drain at_thread_exit;
    SmallBlocks& own = of_this_thread;
    if (!own.is_drained_) address = std::exchange(own.slot(bytes), {address, bytes}).address;
    if (address != nullptr) free(address);
  }

 private:
  struct Block {
    void* address;
    int64_t bytes;
  };
  struct Drain {
    ~Drain() {
      for (Block& spare : of_this_thread.spares_) free(std::exchange(spare.address, {}));
      of_this_thread.is_drained_ = true;
    }
  };

  Block& slot(int64_t bytes) { return spares_[scramble(bytes) >> 60]; }

  static constinit thread_local SmallBlocks of_this_thread;
  std::array<Block, 16> spares_{};
  bool is_drained_ = false;
};

constinit thread_local SmallBlocks SmallBlocks::of_this_thread;

class Pool {
 public:
  static Pool& instance() {
    static Pool& pool = *new Pool;  // Never destroyed: static tensors may outlive it.
    return pool;
  }

  void* take(int64_t size) {
    {
      const std::scoped_lock lock(process_mutex<Pool>());
      const auto newest = std::ranges::find(free_.rbegin(), free_.rend(), size, &Block::size);
      if (newest != free_.rend()) {
        void* address = newest->address;
        free_.erase(std::next(newest).base());
        pooled_bytes_ -= size;
        return address;
      }
      // A miss means that the sizes in use have changed: let as many stale bytes go.
      shrink_to(std::max(kAlwaysKept, pooled_bytes_ - size), kMostBlocks);
      if (void* part = carve(size)) return part;
    }
    void* address = map(size);
    if (address != nullptr) return address;
    const std::scoped_lock lock(process_mutex<Pool>());
    shrink_to(0, 0);
    return map(size);
  }

  void give(void* address, int64_t size) {
    const std::scoped_lock lock(process_mutex<Pool>());
    free_.push_back({address, size});
    pooled_bytes_ += size;
    shrink_to(kMostKept, kMostBlocks);
  }

  int64_t pooled_bytes() const { return pooled_bytes_; }

 private:
  static constexpr int64_t kAlwaysKept = int64_t{32} << 20;
  static constexpr int64_t kMostKept = int64_t{2} << 30;
  static constexpr size_t kMostBlocks = 1024;
  static constexpr int64_t kSlabBytes = 16 * kHugePage;

  struct Block {
    void* address;
    int64_t size;
  };

  Pool() { free_.reserve(kMostBlocks + 1); }

  static void* map(int64_t size) {
    const int64_t slack = size >= kHugePage ? kHugePage : 0;
    void* region =
        mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED) return nullptr;
    if (slack == 0) return region;
    const auto address = reinterpret_cast<int64_t>(region);
    const int64_t skipped = round_up(address, kHugePage) - address;
    std::byte* start = static_cast<std::byte*>(region) + skipped;
    if (skipped > 0) munmap(region, skipped);
    munmap(start + size, slack - skipped);
    madvise(start, size, MADV_HUGEPAGE);
    return start;
  }

  /// Only physically contiguous memory spreads evenly over the sets of the L2 cache, so blocks of
  /// about its size share huge pages. Null for any other size.
  void* carve(int64_t size) {
    if (size < kHugePage / 8 || size >= kHugePage) return nullptr;
    if (std::cmp_less(uncarved_.size(), size)) {
      if (!uncarved_.empty()) munmap(uncarved_.data(), uncarved_.size());
      auto* slab = static_cast<std::byte*>(map(kSlabBytes));
      uncarved_ = {slab, slab != nullptr ? size_t{kSlabBytes} : 0};
      if (slab == nullptr) return nullptr;
    }
    return std::exchange(uncarved_, uncarved_.subspan(size)).data();
  }

  void shrink_to(int64_t bytes, size_t blocks) {
    while (pooled_bytes_ > bytes || free_.size() > blocks) {
      munmap(free_.front().address, free_.front().size);
      pooled_bytes_ -= free_.front().size;
      free_.erase(free_.begin());
    }
  }

  std::vector<Block> free_;  // Oldest first.
  std::span<std::byte> uncarved_;
  std::atomic<int64_t> pooled_bytes_ = 0;
};

}  // namespace

Buffer::Buffer(int64_t bytes, DeviceType device) : size_(bytes), device_(device) {
  if (device == kCUDA) {
    block_ = data_ = gpu::allocate(bytes);
    return;
  }
  if (bytes < kSmallestPooled) {
    block_ = SmallBlocks::take(bytes);
  } else if (bytes <= kLargestBuffer) {
    block_ = Pool::instance().take(block_size(bytes));
  }
  WEFT_CHECK(block_ != nullptr, "out of memory: cannot allocate ", bytes, " bytes");
  const auto address = reinterpret_cast<int64_t>(block_);
  data_ =
      static_cast<std::byte*>(block_) +
      (bytes < kSmallestPooled ? round_up(address, core::kAlignment) - address : stagger(block_));
  live_bytes.fetch_add(bytes, std::memory_order_relaxed);
}

Buffer::Buffer(void* foreign, int64_t bytes, std::function<void(void*)> release, DeviceType device)
    : data_(static_cast<std::byte*>(foreign)),
      size_(bytes),
      device_(device),
      release_(std::move(release)) {}

Buffer::~Buffer() {
  if (release_) release_(data_);
  if (block_ == nullptr) return;
  if (device_ == kCUDA) {
    gpu::release(data_, size_);
    return;
  }
  live_bytes.fetch_sub(size_, std::memory_order_relaxed);
  if (size_ < kSmallestPooled) {
    SmallBlocks::give(block_, size_);
  } else {
    Pool::instance().give(block_, block_size(size_));
  }
}

struct Buffer::Derived {
  /// One tensor can be read in many shapes, and each would have a copy.
  static constexpr size_t kMost = 3;

  std::vector<std::pair<std::string, BufferRef>> newest_first;
};

BufferRef Buffer::recall(std::string_view name) const {
  const std::scoped_lock lock(process_mutex<Derived>());
  if (derived_ == nullptr) return nullptr;
  for (const auto& [known, value] : derived_->newest_first) {
    if (known == name) return value;
  }
  return nullptr;
}

void Buffer::remember(std::string_view name, BufferRef derived) const {
  auto next = std::make_shared<Derived>();
  next->newest_first.emplace_back(name, std::move(derived));
  std::shared_ptr<const Derived> older;  // Released after the lock: freeing takes another.
  const std::scoped_lock lock(process_mutex<Derived>());
  if (derived_ != nullptr)
    next->newest_first.append_range(derived_->newest_first | std::views::take(Derived::kMost - 1));
  older = std::exchange(derived_, std::move(next));
}

BufferRef Buffer::copy_to(DeviceType device) const {
  auto result = std::make_shared<Buffer>(size_, device);
  result->assign(*this);
  return result;
}

void Buffer::assign(const Buffer& source) const {
  forget();
  if (device_ == kCPU) return source.read(0, size_, data_);
  gpu::use([&](core::cuda::Queue& queue) {
    source.device_ == kCPU ? queue.upload(data_, source.data_, size_)
                           : queue.copy(data_, source.data_, size_);
  });
}

void Buffer::read(int64_t offset, int64_t bytes, void* to) const {
  if (device_ == kCPU) {
    std::copy_n(data_ + offset, bytes, static_cast<std::byte*>(to));
  } else {
    gpu::use([&](core::cuda::Queue& queue) { queue.download(to, data_ + offset, bytes); });
  }
}

void Buffer::wait() const {
  if (device_ == kCUDA) gpu::use(&core::cuda::Queue::wait);
}

std::ostream& operator<<(std::ostream& out, DeviceType type) {
  return out << (type == kCPU ? "cpu" : "cuda");
}

MemoryStats memory_stats() { return {live_bytes, Pool::instance().pooled_bytes()}; }

}  // namespace weft
