#pragma once

#include <cstdlib>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "simulator/api.h"

namespace weft::simulator {

/// What memory and registers hold until they are written: a NaN in every format, or a huge integer.
constexpr uint64_t kGarbage = 0x7ffb7ffb7ffb7ffb;
void fill_with_garbage(std::span<std::byte> bytes);

struct Allocation {
  enum Kind { kDevice, kPinned, kVariable, kConstant };
  struct Free {
    void operator()(void* pointer) const { std::free(pointer); }
  };

  Kind kind;
  Address address;
  uint64_t bytes;
  uint64_t serial;  ///< tells apart allocations that had the same address
  std::unique_ptr<std::byte, Free> data;
  std::unique_ptr<uint64_t, Free> writers{};  ///< for each byte; see check_global_write

  bool holds(Address first, uint64_t count) const {
    return first - address <= bytes && count <= bytes - (first - address);
  }
  std::byte* at(Address first) const { return data.get() + (first - address); }
};

/// Global memory. A device address is never reused, lies far from the next, and is invalid on the
/// host. Pinned memory has one address for both, as under unified addressing.
class Heap {
 public:
  static bool is_device_address(Address address);

  explicit Heap(uint64_t capacity) : capacity_(capacity) {}

  Allocation& allocate(Allocation::Kind kind, uint64_t bytes);
  void free(Allocation::Kind kind, Address address);

  /// The allocation that holds the whole range, or null.
  Allocation* find(Address address, uint64_t bytes);
  /// Says where a range that `find` refuses lies.
  std::string describe(Address address) const;

  uint64_t capacity() const { return capacity_; }
  uint64_t used() const { return used_; }

 private:
  uint64_t capacity_;
  uint64_t used_ = 0;
  std::map<Address, Allocation> allocations_;
};

}  // namespace weft::simulator
