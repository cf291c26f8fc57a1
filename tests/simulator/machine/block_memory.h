#pragma once

#include "simulator/machine/launch.h"
#include "simulator/machine/races.h"

namespace weft::simulator {

/// All the state spaces, as the block that is running sees them.
class BlockMemory {
 public:
  BlockMemory(const Kernel& kernel, const Launch& launch, Heap& heap);

  void start_block();
  Ordering& ordering() { return ordering_; }

  /// Begins a cp.async of `instruction.count` bytes, of which `present` come from `source`.
  void start_copy(int thread, const Instruction& instruction, Address destination, Address source,
                  unsigned present);
  void commit_copies(int thread) { ++copies_[thread].groups; }
  /// Completes all committed groups but the newest `pending`.
  void await_copies(int thread, uint64_t pending);

 private:
  friend class Cursor;

  /// A variable or an allocation.
  struct Region {
    Address address = 0;
    uint64_t bytes = 0;
    std::byte* data = nullptr;
    uint64_t thread_stride = 0;
    Space space = Space::kGlobal;
    Allocation* allocation = nullptr;
  };
  struct Copy {
    uint64_t group;
    std::byte* destination;
    const Instruction* instruction;
    std::array<std::byte, 16> values;
  };
  struct Copies {
    uint64_t groups = 0;
    std::vector<Copy> pending;
  };

  /// The region that holds the whole access. Fails if there is none.
  Region find(Space space, Address address, unsigned bytes, Use use);
  Region find_variable(Space space, Address address, unsigned bytes, Use use);

  const Kernel& kernel_;
  const Launch& launch_;
  Heap& heap_;
  std::vector<std::byte> parameters_, local_, shared_;
  std::vector<Copies> copies_;
  Ordering ordering_;
  SharedChecker checker_;
};

/// Checks and translates the addresses of one instruction, which mostly lie in one region.
class Cursor {
 public:
  Cursor(BlockMemory& memory, const Instruction& instruction, Use use, unsigned bytes)
      : memory_(memory),
        space_(instruction.space),
        use_(use),
        bytes_(bytes),
        line_(instruction.line) {}

  std::byte* at(int thread, Address address) {
    if (address - region_.address >= starts_ || (address & (bytes_ - 1)) != 0) [[unlikely]]
      seek(address);
    std::byte* data = region_.data + thread * region_.thread_stride + (address - region_.address);
    if (region_.space == Space::kShared)
      memory_.checker_.access(use_, data - memory_.shared_.data(), bytes_, thread, line_);
    return data;
  }

  void write(int thread, Address address, const void* values);

  /// Of the last access.
  Space space() const { return region_.space; }

 private:
  void seek(Address address);

  BlockMemory& memory_;
  Space space_;
  Use use_;
  unsigned bytes_;
  int line_;
  BlockMemory::Region region_;
  uint64_t starts_ = 0;  ///< how many offsets of the region an access can start at
};

}  // namespace weft::simulator
