// Allocation, copies and memsets.

#include <cstring>

#include "simulator/driver/context.h"

namespace weft::simulator {
namespace {

constexpr Handle kLegacyStream = 0;

Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

/// Memory that work names when it is submitted, and uses when it runs.
class Range {
 public:
  enum Side { kHost, kDevice, kEither };

  Range(Heap& heap, Address address, size_t bytes, Side side)
      : heap_(&heap), address_(address), bytes_(bytes) {
    require(side != kHost || !is_on_device(), kInvalidValue,
            "a device address is used as a host's");
    if (const Allocation* allocation = heap.find(address, bytes)) {
      serial_ = allocation->serial;
    } else if (side == kDevice || is_on_device() || address == 0 ||
               heap.find(address, 1) != nullptr) {
      fail(kInvalidValue, "there are no ", bytes, " bytes at ", heap.describe(address));
    }
  }

  bool is_on_device() const { return Heap::is_device_address(address_); }
  bool is_pageable() const { return serial_ == 0; }

  std::byte* data() const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the API passes host pointers as integers
    if (is_pageable()) return reinterpret_cast<std::byte*>(address_);
    const Allocation* allocation = heap_->find(address_, bytes_);
    require(allocation != nullptr && allocation->serial == serial_, kIllegalAddress,
            "memory was freed before a copy or a memset that uses it had run");
    return allocation->at(address_);
  }

 private:
  Heap* heap_;
  Address address_;
  size_t bytes_;
  uint64_t serial_ = 0;
};

void synchronise_legacy(Context& context) {
  context.streams.synchronise(kLegacyStream);
  ++counters().synchronisations;
}

/// With no stream, it blocks as far as the documentation promises, and no further.
Result copy(Address to, Range::Side to_side, Address from, Range::Side from_side, size_t bytes,
            std::optional<Handle> stream, const char* caller = __builtin_FUNCTION()) {
  return with_context(
      [&](Context& context) {
        if (bytes == 0) return;
        const Range destination(context.heap, to, bytes, to_side);
        const Range source(context.heap, from, bytes, from_side);
        require(to - from >= bytes && from - to >= bytes, kInvalidValue, "the ranges overlap");
        Work work{Work::kCopy,
                  [=] { std::memcpy(destination.data(), source.data(), bytes); },
                  {destination.is_on_device(), source.is_on_device()}};
        const bool is_staged = !stream && destination.is_on_device() && source.is_pageable();
        if (is_staged) {
          synchronise_legacy(context);
          work.run = [=, staged = std::vector(source.data(), source.data() + bytes)] {
            std::memcpy(destination.data(), staged.data(), bytes);
          };
        }
        context.streams.submit(stream.value_or(kLegacyStream), std::move(work));
        if (!stream && !is_staged && !(destination.is_on_device() && source.is_on_device()))
          synchronise_legacy(context);
        counters().copies_to_device += destination.is_on_device() && !source.is_on_device();
        counters().copies_to_host += source.is_on_device() && !destination.is_on_device();
      },
      caller);
}

Result fill(Address to, uint32_t value, size_t width, size_t count, std::optional<Handle> stream,
            const char* caller = __builtin_FUNCTION()) {
  return with_context(
      [&](Context& context) {
        if (count == 0) return;
        require(to % width == 0 && count <= SIZE_MAX / width, kInvalidValue,
                "a misaligned or oversized memset");
        const Range range(context.heap, to, count * width, Range::kDevice);
        const auto run = [=] {
          std::byte* data = range.data();
          for (size_t i = 0; i < count; ++i) std::memcpy(data + i * width, &value, width);
        };
        context.streams.submit(stream.value_or(kLegacyStream), {Work::kMemset, run});
        if (!stream && !range.is_on_device()) synchronise_legacy(context);
      },
      caller);
}

Allocation& allocate(Context& context, Allocation::Kind kind, size_t bytes) {
  context.streams.forbid_during_capture();
  require(bytes > 0, kInvalidValue, "an allocation of no bytes");
  return context.heap.allocate(kind, bytes);
}

/// Freeing "may" wait for the device, so here it does not.
void release(Context& context, Allocation::Kind kind, Address address) {
  context.streams.forbid_during_capture();
  if (address != 0) context.heap.free(kind, address);
}

}  // namespace

Result cuMemGetInfo_v2(size_t* available, size_t* total) {
  return with_context([&](Context& context) {
    output(available) = context.heap.capacity() - context.heap.used();
    output(total) = context.heap.capacity();
  });
}

Result cuMemAlloc_v2(Address* address, size_t bytes) {
  return with_context([&](Context& context) {
    output(address) = allocate(context, Allocation::kDevice, bytes).address;
    ++counters().allocations;
  });
}

Result cuMemFree_v2(Address address) {
  return with_context([&](Context& context) {
    release(context, Allocation::kDevice, address);
    counters().frees += address != 0;
  });
}

Result cuMemHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return with_context([&](Context& context) {
    require(flags < 8, kInvalidValue, "unknown flags");
    output(pointer) = allocate(context, Allocation::kPinned, bytes).data.get();
    ++counters().pinned_allocations;
  });
}

Result cuMemAllocHost_v2(void** pointer, size_t bytes) { return cuMemHostAlloc(pointer, bytes, 0); }

Result cuMemFreeHost(void* pointer) {
  return with_context(
      [&](Context& context) { release(context, Allocation::kPinned, address_of(pointer)); });
}

Result cuMemHostGetDevicePointer_v2(Address* address, void* pointer, unsigned flags) {
  return with_context([&](Context& context) {
    const Allocation* allocation = context.heap.find(address_of(pointer), 1);
    require(flags == 0, kInvalidValue, "the flags must be 0");
    require(allocation != nullptr && allocation->kind == Allocation::kPinned, kInvalidValue,
            "the memory is not pinned");
    output(address) = address_of(pointer);
  });
}

Result cuMemcpy(Address to, Address from, size_t bytes) {
  return copy(to, Range::kEither, from, Range::kEither, bytes, {});
}

Result cuMemcpyHtoD_v2(Address to, const void* from, size_t bytes) {
  return copy(to, Range::kDevice, address_of(from), Range::kHost, bytes, {});
}

Result cuMemcpyDtoH_v2(void* to, Address from, size_t bytes) {
  return copy(address_of(to), Range::kHost, from, Range::kDevice, bytes, {});
}

Result cuMemcpyDtoD_v2(Address to, Address from, size_t bytes) {
  return copy(to, Range::kDevice, from, Range::kDevice, bytes, {});
}

Result cuMemcpyAsync(Address to, Address from, size_t bytes, Handle stream) {
  return copy(to, Range::kEither, from, Range::kEither, bytes, stream);
}

Result cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t bytes, Handle stream) {
  return copy(to, Range::kDevice, address_of(from), Range::kHost, bytes, stream);
}

Result cuMemcpyDtoHAsync_v2(void* to, Address from, size_t bytes, Handle stream) {
  return copy(address_of(to), Range::kHost, from, Range::kDevice, bytes, stream);
}

Result cuMemcpyDtoDAsync_v2(Address to, Address from, size_t bytes, Handle stream) {
  return copy(to, Range::kDevice, from, Range::kDevice, bytes, stream);
}

Result cuMemsetD8_v2(Address to, uint8_t value, size_t count) {
  return fill(to, value, sizeof value, count, {});
}

Result cuMemsetD16_v2(Address to, uint16_t value, size_t count) {
  return fill(to, value, sizeof value, count, {});
}

Result cuMemsetD32_v2(Address to, uint32_t value, size_t count) {
  return fill(to, value, sizeof value, count, {});
}

Result cuMemsetD8Async(Address to, uint8_t value, size_t count, Handle stream) {
  return fill(to, value, sizeof value, count, stream);
}

Result cuMemsetD16Async(Address to, uint16_t value, size_t count, Handle stream) {
  return fill(to, value, sizeof value, count, stream);
}

Result cuMemsetD32Async(Address to, uint32_t value, size_t count, Handle stream) {
  return fill(to, value, sizeof value, count, stream);
}

}  // namespace weft::simulator
