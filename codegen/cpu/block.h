#pragma once

#include "weft/codegen/loops.h"
#include "weft/passes/machine.h"

namespace weft::codegen::cpu {

using passes::Machine;

/// What the schedules of one phase work on.
struct Context {
  Formula& formula;
  Phase& phase;
  const Machine& machine;
};

/// Which of the rows that run side by side the current one is. Each has its own scratch memory.
struct Slot {
  Index number = 0;
  int64_t count = 1;
};

/// Stores for every value of some counters.
struct Block {
  std::vector<Range> ranges;
  Stores stores;
  /// The counters of the loops around the block.
  Shape enclosing{};
  /// Counters that must run in order, on one worker.
  VariableSet sequential{};
  /// Counters that must take one value at a time, beside those.
  VariableSet untiled{};
  /// A reduction over the block's one counter, to be computed in the same loop.
  const Expr* hosted = nullptr;
  Slot slot{};
};

inline Block whole_block(const Nest& nest) {
  Block block{.ranges = {}, .stores = nest.stores, .sequential = nest.sequential};
  for (const Index& counter : nest.variables) block.ranges.push_back(passes::whole(counter));
  return block;
}

/// The general schedule, which is right for any formula. It orders the loops, picks the axis that
/// runs across lanes, and keeps rows that are used twice in scratch memory.
Statements schedule_block(const Context& context, Block block);

/// The same, with the work divided among the phase's workers.
Statements schedule_shared_block(const Context& context, Block block);

/// The schedule for a nest built around a sum with operands that are reused along two axes: a
/// matrix product, a convolution, or a distance by broadcasting. Empty for any other nest.
std::optional<Statements> schedule_product(const Context& context, const Nest& nest);

/// The schedule for a nest around a `softmax_product`. Empty for any other nest.
std::optional<Statements> schedule_attention(const Context& context, const Nest& nest);

/// How much of a piece of `size` that starts at `start` lies before `end`.
inline Index clipped(const SymInt& size, const SymInt& end, const Index& start) {
  return end % size == 0 ? size : sym::min(size, end - start);
}

/// How many workers are worth waking for this many vector instructions.
SymInt useful_workers(const SymInt& instructions, const SymInt& tasks);

/// The worker's part of `tasks`, as the first and one past the last.
inline std::pair<Index, Index> share_of(const SymInt& tasks) {
  return {tasks * worker() / workers(), tasks * (worker() + 1) / workers()};
}

}  // namespace weft::codegen::cpu
