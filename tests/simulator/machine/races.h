#pragma once

// Threads are numbered within their block, so thread `t` is lane `t % 32` of warp `t / 32`.

#include <bit>

#include "simulator/machine/heap.h"
#include "simulator/ptx/kernel.h"

namespace weft::simulator {

template <typename Visit>
void for_each_bit(Mask mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

/// Which accesses of a launch are ordered before which. Time advances at each synchronisation.
class Ordering {
 public:
  using Time = uint64_t;

  explicit Ordering(int warps);

  void start_block();
  void synchronise_block();
  void synchronise_warp(int warp, Mask lanes);

  Time now() const { return now_; }
  bool is_in_launch(Time time) const { return time >= launch_start_; }
  bool is_in_block(Time time) const { return time >= block_start_; }
  bool is_since_barrier(Time time) const { return time >= last_barrier_; }
  /// Of these lanes of a thread's own warp, those whose accesses at `time` may race with it.
  Mask unordered_lanes(int thread, Mask lanes, Time time) const;

 private:
  struct WarpHistory {
    Time last_full = 0;
    /// Lane `a` is ordered after what lane `b` did before `known[a][b]`.
    std::array<std::array<Time, kWarpSize>, kWarpSize> known{};
  };

  void tick();

  Time now_ = 0, launch_start_ = 0, block_start_ = 0, last_barrier_ = 0;
  std::vector<WarpHistory> warps_;
};

enum class Use : uint8_t { kRead, kWrite, kAtomic, kStartCopy, kFinishCopy };

/// Fails on a race in shared memory, and on a read of what was never written.
class SharedChecker {
 public:
  SharedChecker(const Ordering& ordering, uint64_t bytes, unsigned granule);

  void access(Use use, uint64_t offset, unsigned bytes, int thread, int line);

 private:
  /// The threads that have used a cell in one way since the last barrier: some lanes of the latest
  /// warp, and one thread of another warp, which is enough to race with anyone.
  struct Users {
    Ordering::Time time = 0;
    Mask lanes = 0;
    int line = 0;
    int stranger_line = 0;
    int16_t warp = 0;
    int16_t stranger = -1;
  };
  struct Cell {
    Users writers, readers, atomics;
    bool awaits_copy = false;
  };

  void add(Users& users, int thread, int line) const;
  void check(const Users& users, int thread, const char* verb) const {
    if (ordering_.is_since_barrier(users.time)) check_recent(users, thread, verb);
  }
  void check_recent(const Users& users, int thread, const char* verb) const;

  const Ordering& ordering_;
  int granule_shift_;
  std::vector<Cell> cells_;
};

/// Fails if an unordered thread of this launch wrote other values there. Call it before writing.
void check_global_write(const Ordering& ordering, Allocation& allocation, Address address,
                        std::span<const std::byte> values, int thread);

}  // namespace weft::simulator
