#include "simulator/machine/block_memory.h"

#include <algorithm>
#include <cstring>

#include "simulator/failure.h"

namespace weft::simulator {
namespace {

std::string describe(Use use, unsigned bytes, Space space) {
  constexpr const char* kSpaces[] = {"global", "shared", "local", "parameter"};
  return concat(use == Use::kRead ? "read" : "write", " of ", bytes, " bytes of ",
                kSpaces[static_cast<int>(space)], " memory");
}

void require_aligned(Address address, unsigned bytes, Use use, Space space) {
  if (address % bytes != 0)
    fail(kMisalignedAddress, "misaligned ", describe(use, bytes, space), ", at ", hex(address));
}

/// Dynamic shared memory follows the static.
uint64_t dynamic_offset(const Kernel& kernel) { return (kernel.shared.bytes + 15) / 16 * 16; }

}  // namespace

BlockMemory::BlockMemory(const Kernel& kernel, const Launch& launch, Heap& heap)
    : kernel_(kernel),
      launch_(launch),
      heap_(heap),
      parameters_(launch.parameters),
      local_(kernel.local.bytes * launch.block.volume()),
      shared_(dynamic_offset(kernel) + launch.dynamic_shared_bytes),
      copies_(launch.block.volume()),
      ordering_(launch.warps()),
      checker_(ordering_, shared_.size(), kernel.shared_granule) {}

void BlockMemory::start_block() {
  ordering_.start_block();
  fill_with_garbage(local_);
  fill_with_garbage(shared_);
  for (Copies& copies : copies_) copies.pending.clear();
}

BlockMemory::Region BlockMemory::find(Space space, Address address, unsigned bytes, Use use) {
  if (space == Space::kGeneric) {
    const Space actual = space_of(address);
    Region region = find(actual, address - window_of(actual), bytes, use);
    region.address += window_of(actual);
    return region;
  }
  if (space != Space::kGlobal) return find_variable(space, address, bytes, use);
  Allocation* allocation = heap_.find(address, bytes);
  if (allocation == nullptr)
    fail(kIllegalAddress, "out-of-bounds ", describe(use, bytes, space), ", at ",
         heap_.describe(address));
  require(use == Use::kRead || allocation->kind != Allocation::kConstant, kIllegalAddress,
          "a write to constant memory");
  return {allocation->address, allocation->bytes, allocation->data.get(), 0, space, allocation};
}

BlockMemory::Region BlockMemory::find_variable(Space space, Address address, unsigned bytes,
                                               Use use) {
  require(use == Use::kRead || space != Space::kParameter, kIllegalAddress,
          "a write to a kernel's parameter");
  const bool is_shared = space == Space::kShared;
  const bool is_local = space == Space::kLocal;
  const Segment& segment = is_shared  ? kernel_.shared
                           : is_local ? kernel_.local
                                      : kernel_.parameters;
  std::vector<std::byte>& storage = is_shared ? shared_ : is_local ? local_ : parameters_;

  constexpr Address kHalfway = Address{1} << (Segment::kSpacingShift - 1);
  const uint64_t nearest = ((address + kHalfway) >> Segment::kSpacingShift) - 1;
  if (nearest >= segment.variables.size())
    fail(kIllegalAddress, "out-of-bounds ", describe(use, bytes, space), ", at ", hex(address),
         ", which is in no variable");
  const Segment::Variable& variable = segment.variables[nearest];
  const bool is_dynamic = is_shared && nearest == 0;
  const uint64_t size = is_dynamic ? launch_.dynamic_shared_bytes : variable.bytes;
  const auto offset = static_cast<int64_t>(address - variable.address);
  if (offset < 0 || address - variable.address + bytes > size) {
    fail(kIllegalAddress, "out-of-bounds ", describe(use, bytes, space), ", at offset ", offset,
         " of ", variable.name, ", which has ", size, " bytes");
  }
  return {variable.address, size,
          storage.data() + (is_dynamic ? dynamic_offset(kernel_) : variable.offset),
          is_local ? segment.bytes : 0, space};
}

void BlockMemory::start_copy(int thread, const Instruction& instruction, Address destination,
                             Address source, unsigned present) {
  Cursor cursor(*this, instruction, Use::kStartCopy, instruction.count);
  Copy copy{copies_[thread].groups, cursor.at(thread, destination), &instruction, {}};
  if (present > 0) {
    require_aligned(source, instruction.count, Use::kRead, Space::kGlobal);
    const Region region = find(Space::kGlobal, source, present, Use::kRead);
    std::memcpy(copy.values.data(), region.allocation->at(source), present);
  }
  copies_[thread].pending.push_back(copy);
}

void BlockMemory::await_copies(int thread, uint64_t pending) {
  Copies& copies = copies_[thread];
  auto copy = copies.pending.begin();
  for (; copy != copies.pending.end() && copy->group + pending < copies.groups; ++copy) {
    const Instruction& instruction = *copy->instruction;
    checker_.access(Use::kFinishCopy, copy->destination - shared_.data(), instruction.count, thread,
                    instruction.line);
    std::memcpy(copy->destination, copy->values.data(), instruction.count);
  }
  copies.pending.erase(copies.pending.begin(), copy);
}

void Cursor::seek(Address address) {
  region_ = memory_.find(space_, address, bytes_, use_);
  starts_ = region_.bytes - bytes_ + 1;
  require_aligned(address, bytes_, use_, region_.space);
}

void Cursor::write(int thread, Address address, const void* values) {
  std::byte* data = at(thread, address);
  // Pinned memory is left out: it is where many threads report an error at once.
  if (region_.allocation != nullptr && region_.allocation->kind != Allocation::kPinned &&
      !memory_.kernel_.has_fences) {
    check_global_write(memory_.ordering_, *region_.allocation, address,
                       {static_cast<const std::byte*>(values), bytes_}, thread);
  }
  std::memcpy(data, values, bytes_);
}

}  // namespace weft::simulator
