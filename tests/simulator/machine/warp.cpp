#include "simulator/machine/warp.h"

#include <algorithm>

#include "simulator/failure.h"

namespace weft::simulator {
namespace {

/// A warp that takes this many branches is taken to be stuck.
constexpr uint64_t kMostBranches = uint64_t{1} << 28;
constexpr uint32_t kNowhere = UINT32_MAX;

std::string describe(Dim3 at) { return concat("(", at.x, ", ", at.y, ", ", at.z, ")"); }

std::string_view line_of(std::string_view text, int number) {
  while (--number > 0) text.remove_prefix(text.find('\n') + 1);
  text.remove_prefix(text.find_first_not_of(" \t"));
  return text.substr(0, text.find('\n'));
}

}  // namespace

Warp::Warp(const Kernel& kernel, const Launch& launch, BlockMemory& memory, Row* registers,
           int index)
    : kernel_(kernel),
      launch_(launch),
      memory_(memory),
      registers_(registers),
      index_(index),
      lanes_(kAllLanes >> std::max<int64_t>(thread(kWarpSize) - launch.block.volume(), 0)) {
  registers_[kZero].fill(0);
  for (const auto& [name, value] : kernel.literals) registers_[name].fill(value);
}

void Warp::start(Dim3 block_position) {
  block_position_ = block_position;
  positions_.fill(0);
  live_ = lanes_;
  branches_ = 0;
  for_each_bit(lanes_, [&](int lane) {
    const ThreadIdentity identity{launch_.grid,
                                  launch_.block,
                                  block_position,
                                  launch_.block.position_of(thread(lane)),
                                  static_cast<uint32_t>(thread(lane)),
                                  launch_.dynamic_shared_bytes};
    for (const auto& [name, value] : kernel_.specials) registers_[name][lane] = value(identity);
  });
}

void Warp::run() {
  const auto lowest = [&](Mask lanes) {
    uint32_t position = kNowhere;
    for_each_bit(lanes, [&](int lane) { position = std::min(position, positions_[lane]); });
    return position;
  };
  while (const Mask ready = live_ & ~at_barrier_ & ~at_collective_) {
    const uint32_t position = lowest(ready);
    const Mask group = lanes_at(ready, position);
    run_together(group, position, lowest(ready & ~group));
  }
  if (at_collective_ != 0) {
    const int lane = std::countr_zero(at_collective_);
    const Mask named = registers_[next_instruction(lane).members][lane] & lanes_;
    fault(lane, kLaunchFailed,
          concat("lanes ", hex(named & ~lanes_at(at_collective_, positions_[lane])),
                 " are named by this instruction, but never reach it"));
  }
}

/// Runs lanes until they part or stop, or until they reach `limit`, where others are.
void Warp::run_together(Mask group, uint32_t position, uint32_t limit) {
  while (position < limit) {
    const Instruction& instruction = kernel_.code[position];
    const Mask is_true = instruction.guard == kZero ? 0 : true_lanes(instruction.guard);
    const Mask lanes = group & (instruction.skip_if ? ~is_true : is_true);
    if (lanes == 0) {
      ++position;
    } else if (instruction.flow == Flow::kNext) {
      execute(instruction, position++, lanes);
    } else if (++branches_ > kMostBranches) {
      place(group, position);
      fault(std::countr_zero(lanes), kLaunchTimeout, "the kernel seems never to end");
    } else if (instruction.flow == Flow::kBranch && lanes == group) {
      position = kernel_.labels[instruction.immediate];
    } else {
      place(group, position + 1);
      return divide(instruction, position, lanes);
    }
  }
  place(group, position);
}

inline void Warp::execute(const Instruction& instruction, uint32_t position, Mask lanes) {
  active_ = lanes;
  blamed_lane_ = std::countr_zero(lanes);
  try {
    instruction.run(*this, instruction);
  } catch (const Failure& failure) {
    place(lanes, position);
    fault(blamed_lane_, failure.result, failure.what());
  }
}

/// Sends `lanes` on their own way.
void Warp::divide(const Instruction& instruction, uint32_t position, Mask lanes) {
  place(lanes, position);
  switch (instruction.flow) {
    case Flow::kBranch:
      return place(lanes, kernel_.labels[instruction.immediate]);
    case Flow::kIndexedBranch:
      return for_each_bit(lanes, [&](int lane) {
        const std::vector<uint32_t>& table = kernel_.label_tables[instruction.immediate];
        const uint32_t entry = registers_[instruction.in[0]][lane];
        if (entry >= table.size())
          fault(lane, kIllegalInstruction, concat("there is no branch target ", entry));
        positions_[lane] = kernel_.labels[table[entry]];
      });
    case Flow::kCollective:
      return meet(instruction, position, lanes);
    case Flow::kBarrier:
      at_barrier_ |= lanes;
      return;
    default:
      live_ &= ~lanes;
  }
}

/// Runs a collective for each set of members that is now complete. The other lanes wait.
void Warp::meet(const Instruction& instruction, uint32_t position, Mask arrivals) {
  const auto members_of = [&](int lane) -> Mask {
    return registers_[instruction.members][lane] & lanes_;
  };
  at_collective_ |= arrivals;
  const Mask present = lanes_at(at_collective_, position);
  for_each_bit(arrivals, [&](int lane) {
    if ((at_collective_ >> lane & 1) == 0) return;
    const Mask members = members_of(lane);
    if ((members >> lane & 1) == 0)
      fault(lane, kIllegalInstruction,
            concat("the member mask ", hex(members), " leaves out this lane"));
    if ((members & ~(present & at_collective_)) != 0) return;
    for_each_bit(members, [&](int other) {
      if (members_of(other) != members)
        fault(other, kIllegalInstruction, "the lanes disagree on the member mask");
    });
    execute(instruction, position, members);
    at_collective_ &= ~members;
    place(members, position + 1);
  });
}

void Warp::pass_barrier(uint64_t result) {
  registers_[next_instruction(0).out[0]].fill(result);
  place(lanes_, positions_[0] + 1);
  at_barrier_ = 0;
}

void Warp::fault(int lane, Result result, const std::string& message) const {
  const int line = next_instruction(lane).line;
  fail(result, message, "\n  in kernel ", kernel_.name, ", block ", describe(block_position_),
       ", thread ", describe(launch_.block.position_of(thread(lane))), "\n  on line ", line, ": ",
       line_of(kernel_.text, line));
}

Mask Warp::true_lanes(Register predicate) const {
  uint64_t result = 0;
  for (uint64_t lane = 0; lane < kWarpSize; ++lane)
    result |= (registers_[predicate][lane] & 1) << lane;
  return result;
}

void Warp::write(Register name, const Row& values) const {
  Row& row = registers_[name];
  if (active_ == kAllLanes)
    row = values;
  else
    for_each_bit(active_, [&](int lane) { row[lane] = values[lane]; });
}

void Warp::place(Mask lanes, uint32_t position) {
  for (int lane = 0; lane < kWarpSize; ++lane)
    positions_[lane] = lanes >> lane & 1 ? position : positions_[lane];
}

Mask Warp::lanes_at(Mask lanes, uint32_t position) const {
  Mask result = 0;
  for (int lane = 0; lane < kWarpSize; ++lane)
    result |= static_cast<Mask>(positions_[lane] == position) << lane;
  return result & lanes;
}

}  // namespace weft::simulator
