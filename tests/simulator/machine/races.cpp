#include "simulator/machine/races.h"

#include <algorithm>

#include "simulator/failure.h"

namespace weft::simulator {
namespace {

constexpr int kThreadBits = 10;

/// It never restarts, so what earlier launches and blocks recorded needs no clearing.
Ordering::Time latest_time = 0;

Mask lane_of(int thread) { return Mask{1} << thread % kWarpSize; }

}  // namespace

Ordering::Ordering(int warps) : warps_(warps) {
  tick();
  launch_start_ = now_;
}

void Ordering::tick() { now_ = ++latest_time; }

void Ordering::start_block() {
  synchronise_block();
  block_start_ = now_;
}

void Ordering::synchronise_block() {
  tick();
  last_barrier_ = now_;
}

void Ordering::synchronise_warp(int warp, Mask lanes) {
  tick();
  WarpHistory& history = warps_[warp];
  if (lanes == kAllLanes) {
    history.last_full = now_;
    return;
  }
  std::array<Time, kWarpSize> pooled{};
  for_each_bit(lanes, [&](int lane) {
    for (int other = 0; other < kWarpSize; ++other)
      pooled[other] = std::max(pooled[other], history.known[lane][other]);
    pooled[lane] = now_;
  });
  for_each_bit(lanes, [&](int lane) { history.known[lane] = pooled; });
}

Mask Ordering::unordered_lanes(int thread, Mask lanes, Time time) const {
  const WarpHistory& history = warps_[thread / kWarpSize];
  if (time < history.last_full) return 0;
  Mask result = 0;
  for_each_bit(lanes & ~lane_of(thread), [&](int other) {
    if (time >= history.known[thread % kWarpSize][other]) result |= lane_of(other);
  });
  return result;
}

SharedChecker::SharedChecker(const Ordering& ordering, uint64_t bytes, unsigned granule)
    : ordering_(ordering), granule_shift_(std::countr_zero(granule)), cells_(bytes / granule) {}

void SharedChecker::access(Use use, uint64_t offset, unsigned bytes, int thread, int line) {
  for (Cell& cell : std::span(cells_).subspan(offset >> granule_shift_, bytes >> granule_shift_)) {
    const bool is_written = ordering_.is_in_block(cell.writers.time);
    if (use != Use::kFinishCopy) {
      if (is_written && cell.awaits_copy) {
        fail(kLaunchFailed, "shared-memory race: the cp.async of line ", cell.writers.line,
             " writes here, and has not been waited for");
      }
      check(cell.writers, thread, "wrote");
      if (use != Use::kRead) check(cell.readers, thread, "read");
      if (use != Use::kAtomic) check(cell.atomics, thread, "updated");
    }
    if (use == Use::kRead || use == Use::kAtomic) {
      if (!is_written) fail(kLaunchFailed, "a read of shared memory that was never written");
      add(use == Use::kRead ? cell.readers : cell.atomics, thread, line);
    } else {
      cell.writers = {};
      add(cell.writers, thread, line);
      cell.awaits_copy = use == Use::kStartCopy;
    }
  }
}

inline void SharedChecker::add(Users& users, int thread, int line) const {
  const int warp = thread / kWarpSize;
  if (!ordering_.is_since_barrier(users.time)) {
    users = {};
  } else if (users.warp != warp) {
    users.stranger = users.warp * kWarpSize + std::countr_zero(users.lanes);
    users.stranger_line = users.line;
    users.lanes = 0;
  } else if (users.time != ordering_.now()) {
    // Whatever is ordered after this access is also ordered after the lanes that precede it.
    users.lanes = ordering_.unordered_lanes(thread, users.lanes, users.time);
  }
  users.time = ordering_.now();
  users.lanes |= lane_of(thread);
  users.line = line;
  users.warp = warp;
}

void SharedChecker::check_recent(const Users& users, int thread, const char* verb) const {
  const Mask lanes = users.warp == thread / kWarpSize
                         ? ordering_.unordered_lanes(thread, users.lanes, users.time)
                         : users.lanes;
  if (lanes == 0 && users.stranger < 0) return;
  fail(kLaunchFailed, "shared-memory race: thread ",
       lanes != 0 ? users.warp * kWarpSize + std::countr_zero(lanes) : users.stranger, " ", verb,
       " this on line ", lanes != 0 ? users.line : users.stranger_line, ", with no barrier since");
}

void check_global_write(const Ordering& ordering, Allocation& allocation, Address address,
                        std::span<const std::byte> values, int thread) {
  if (!allocation.writers) {
    // Pages that are never touched cost nothing.
    allocation.writers.reset(
        static_cast<uint64_t*>(std::calloc(allocation.bytes, sizeof(uint64_t))));
    require(allocation.writers != nullptr, kLaunchFailed, "the host is out of memory");
  }
  uint64_t* writers = allocation.writers.get() + (address - allocation.address);
  const std::byte* old = allocation.at(address);
  for (size_t i = 0; i < values.size(); ++i) {
    const Ordering::Time time = writers[i] >> kThreadBits;
    const int other = writers[i] % (1 << kThreadBits);
    writers[i] = ordering.now() << kThreadBits | thread;
    if (!ordering.is_in_launch(time) || old[i] == values[i]) continue;
    if (ordering.is_in_block(time)) {
      if (!ordering.is_since_barrier(time)) continue;
      const bool same_warp = other / kWarpSize == thread / kWarpSize;
      if (same_warp && ordering.unordered_lanes(thread, lane_of(other), time) == 0) continue;
    }
    fail(kLaunchFailed, "global-memory race: thread ", other, " of ",
         ordering.is_in_block(time) ? "this" : "another",
         " block wrote a different value at offset ", address + i - allocation.address);
  }
}

}  // namespace weft::simulator
