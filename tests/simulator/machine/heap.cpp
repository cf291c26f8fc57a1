#include "simulator/machine/heap.h"

#include <cstring>

#include "simulator/failure.h"

namespace weft::simulator {
namespace {

/// Above every address that a host process can have.
constexpr Address kFirstDeviceAddress = Address{1} << 58;
constexpr Address kSpacing = Address{1} << 38;
/// The driver promises this much, so no allocation gets more.
constexpr uint64_t kAlignment = 256;

uint64_t last_serial = 0;

}  // namespace

void fill_with_garbage(std::span<std::byte> bytes) {
  size_t i = 0;
  for (; i + sizeof kGarbage <= bytes.size(); i += sizeof kGarbage)
    std::memcpy(&bytes[i], &kGarbage, sizeof kGarbage);
  if (i < bytes.size()) std::memcpy(&bytes[i], &kGarbage, bytes.size() - i);
}

bool Heap::is_device_address(Address address) { return address >= kFirstDeviceAddress; }

Allocation& Heap::allocate(Allocation::Kind kind, uint64_t bytes) {
  const bool is_pinned = kind == Allocation::kPinned;
  require(bytes < kSpacing / 2 && (is_pinned || bytes <= capacity_ - used_), kOutOfMemory);
  const uint64_t padded = (bytes + kAlignment - 1) / kAlignment * kAlignment;
  auto* data = static_cast<std::byte*>(std::aligned_alloc(kAlignment, padded));
  require(data != nullptr, kOutOfMemory);
  fill_with_garbage({data, bytes});
  const uint64_t serial = ++last_serial;
  const Address address = is_pinned ? reinterpret_cast<Address>(data)
                                    : kFirstDeviceAddress + serial * kSpacing + kAlignment;
  if (!is_pinned) used_ += bytes;
  return allocations_[address] = {kind, address, bytes, serial, {data, {}}};
}

void Heap::free(Allocation::Kind kind, Address address) {
  const auto found = allocations_.find(address);
  require(found != allocations_.end() && found->second.kind == kind, kInvalidValue, hex(address),
          " is not the start of a live allocation of this kind");
  if (kind != Allocation::kPinned) used_ -= found->second.bytes;
  allocations_.erase(found);
}

Allocation* Heap::find(Address address, uint64_t bytes) {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  Allocation& allocation = std::prev(after)->second;
  return allocation.holds(address, bytes) ? &allocation : nullptr;
}

std::string Heap::describe(Address address) const {
  const Address reach = is_device_address(address) ? kSpacing / 2 : kAlignment;
  if (const auto after = allocations_.upper_bound(address + reach); after != allocations_.begin()) {
    const Allocation& nearest = std::prev(after)->second;
    const auto offset = static_cast<int64_t>(address - nearest.address);
    if (offset < static_cast<int64_t>(nearest.bytes + reach))
      return concat("offset ", offset, " of an allocation of ", nearest.bytes, " bytes");
  }
  const uint64_t serial = (address - kFirstDeviceAddress) / kSpacing;
  const bool was_freed = is_device_address(address) && serial <= last_serial;
  return concat(hex(address), was_freed ? ", which was freed" : ", which is in no allocation");
}

}  // namespace weft::simulator
