#pragma once

#include <string>
#include <variant>
#include <vector>

#include "weft/passes/formula.h"

/// A scheduled kernel: loops around a formula's stores. Each target has its own schedules, and one
/// emitter turns them all into `scf`, `vector` and `memref`.
namespace weft::codegen {

using passes::Expr;
using passes::extent_of;
using passes::Formula;
using passes::id_of;
using passes::Index;
using passes::KernelBuffer;
using passes::Nest;
using passes::Range;
using passes::Store;
using passes::VariableSet;

/// Which share of a phase is running, and how many there are. On a GPU, a share is a thread.
inline Index worker() { return sym::symbol("_worker"); }
inline Index workers() { return sym::symbol("_workers"); }

inline constexpr int64_t kWarpSize = 32;

/// How many iterations of a loop run at once: `unroll` copies of the body, interleaved, each on
/// vectors of `lanes`. Values that do not change between the copies are computed once.
struct Tiling {
  int64_t lanes = 1;
  int64_t unroll = 1;
  int64_t width() const { return lanes * unroll; }
  /// How many of `count` values run after the loop over whole tiles. One tile needs no loop.
  Index leftover(const Index& count) const { return count == width() ? count : count % width(); }
};

struct Loop;

/// Each element's values are all computed before any is stored.
using Stores = std::vector<Store>;

struct Prefetch {
  int buffer;
  Index offset;
  bool for_writing;
};

using Statement = std::variant<Loop, Stores, Prefetch>;
using Statements = std::vector<Statement>;

struct Loop {
  Index variable, begin, end;
  Statements body;
  Tiling tiling{};
  Index step = 1;  ///< Only an untiled loop may skip values.
  /// If not zero, `end - begin` is either whole tiles, or whole tiles and this many values.
  int64_t tail = 0;
};

/// A loop around `body`, or the bare body if `variable` has just the value zero.
inline Statements loop(const Index& variable, const Index& begin, const Index& end, Statements body,
                       Tiling tiling = {}, int64_t tail = 0) {
  if (variable.is_constant()) return body;
  Statements result;
  result.emplace_back(Loop{variable, begin, end, std::move(body), tiling, 1, tail});
  return result;
}

inline void append(Statements& to, Statements more) {
  std::ranges::move(more, std::back_inserter(to));
}

struct ReductionLoops {
  llvm::SmallVector<Range, 2> ranges;  ///< Outermost first.
  Tiling innermost{};        ///< One with lanes is ignored where the result is already a vector.
  bool across_warp = false;  ///< The threads of a warp share the innermost loop.
  bool cascades = true;      ///< Long sums add up partial sums, for accuracy.
};

/// What runs between two barriers.
struct Phase {
  Statements body;
  SymInt useful_workers = 1;
  /// A reduction without an entry runs one element at a time.
  llvm::DenseMap<const Expr*, ReductionLoops> reductions;
  /// Buffers too large to stay in cache: those written past it, and those fetched ahead of reads.
  llvm::SmallVector<int, 2> streamed, prefetched;
  std::string summary;
};

struct ScheduledKernel {
  Formula formula;
  std::vector<Phase> phases;
  /// The sizes that follow the buffers in each phase's arguments.
  std::vector<std::string> symbols;
  /// The buffer that holds a `core::Fault`, if the formula has checks.
  int fault_buffer = -1;
};

}  // namespace weft::codegen
