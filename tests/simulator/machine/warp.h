#pragma once

#include "simulator/machine/block_memory.h"

namespace weft::simulator {

/// A register, across a warp.
struct alignas(64) Row : std::array<uint64_t, kWarpSize> {};

/// Runs 32 threads. Those at the lowest instruction go first, so lanes that diverge meet again.
class Warp {
 public:
  Warp(const Kernel& kernel, const Launch& launch, BlockMemory& memory, Row* registers, int index);

  void start(Dim3 block_position);
  /// Returns when each lane has exited or waits at a barrier.
  void run();

  Mask lanes() const { return lanes_; }
  Mask lanes_at_barrier() const { return at_barrier_; }
  const Instruction& next_instruction(int lane) const { return kernel_.code[positions_[lane]]; }
  void pass_barrier(uint64_t result);
  /// Throws, naming the kernel, the lane's thread and its line.
  [[noreturn]] void fault(int lane, Result result, const std::string& message) const;

  // For handlers.
  int index() const { return index_; }
  int thread(int lane) const { return index_ * kWarpSize + lane; }
  Mask active() const { return active_; }
  BlockMemory& memory() const { return memory_; }
  Row& operator[](Register name) const { return registers_[name]; }
  Mask true_lanes(Register predicate) const;

  /// Writes the active lanes.
  void write(Register name, const Row& values) const;

  Address address(const Instruction& instruction, int lane) const {
    return (registers_[instruction.in[0]][lane] + instruction.immediate) &
           instruction.source_type.mask();
  }

  /// Visits the active lanes. A Failure is blamed on the one being visited.
  template <typename Visit>
  void for_each_lane(Visit visit) {
    for_each_bit(active_, [&](int lane) { visit(blamed_lane_ = lane); });
  }

 private:
  void run_together(Mask group, uint32_t position, uint32_t limit);
  void execute(const Instruction& instruction, uint32_t position, Mask lanes);
  void divide(const Instruction& instruction, uint32_t position, Mask lanes);
  void meet(const Instruction& instruction, uint32_t position, Mask arrivals);
  void place(Mask lanes, uint32_t position);
  Mask lanes_at(Mask lanes, uint32_t position) const;

  const Kernel& kernel_;
  const Launch& launch_;
  BlockMemory& memory_;
  Row* registers_;
  int index_;
  Mask lanes_;  ///< all that exist
  Dim3 block_position_;

  std::array<uint32_t, kWarpSize> positions_{};  ///< stale for the lanes that are running
  Mask live_ = 0, at_barrier_ = 0, at_collective_ = 0;
  Mask active_ = 0;
  int blamed_lane_ = 0;
  uint64_t branches_ = 0;
};

}  // namespace weft::simulator
