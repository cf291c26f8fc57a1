#pragma once

#include <optional>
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

/// Which share of a phase is running, and how many there are. On a GPU, a share is a block.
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
struct Unrolled;
struct Let;
struct If;

/// Each element's values are all computed before any is stored.
using Stores = std::vector<Store>;

struct Prefetch {
  int buffer;
  Index offset;
  bool for_writing;
};

/// Computes values at this point, for the statements that follow.
struct Evaluate {
  std::vector<const Expr*> values;
};

/// Waits for all the threads of a block, and for their writes.
struct Barrier {};

struct Place {
  int buffer;
  Index offset;
};

/// Updates an integer in one step that no other thread can come between.
struct Atomic {
  enum class Kind : uint8_t { kAdd, kMaximum, kExchange };
  Kind kind;
  Store update;
  std::optional<Place> previous{};  ///< Where the old value goes.
};

/// PTX's `cp.async`: starts to copy `count` neighbours into shared memory, or zeros where a guard
/// is negative.
struct Copy {
  Place to, from;
  int64_t count;
  Shape guards;
};

/// The copies that a thread has started since its last group become one.
struct GroupCopies {};

/// Waits until only the thread's newest `pending` groups are left.
struct AwaitCopies {
  int64_t pending;
};

/// PTX's `ldmatrix.x4`: a warp reads four 8x8 matrices of 16-bit floats from shared memory into
/// four int32 registers a thread. Each thread names one row.
struct LoadMatrices {
  Place fragments, row;
  bool transposes;
};

/// Rounds a buffer of float32 registers to `dtype`, two to each of the int32 `fragments`.
struct PackMatrices {
  DType dtype;
  int fragments, from;
};

/// PTX's `mma.m16n8k16`: a warp adds a product of fragments to four float32 registers a thread.
struct MultiplyMatrices {
  DType dtype;
  Place sums, left, right;
};

using Statement =
    std::variant<Loop, Unrolled, Let, If, Stores, Prefetch, Evaluate, Barrier, Atomic, Copy,
                 GroupCopies, AwaitCopies, LoadMatrices, PackMatrices, MultiplyMatrices>;
using Statements = std::vector<Statement>;

struct Loop {
  Index variable, begin, end;
  Statements body;
  Tiling tiling{};
  Index step = 1;  ///< Only an untiled loop may skip values.
  /// If not zero, `end - begin` is either whole tiles, or whole tiles and this many values.
  int64_t tail = 0;
};

/// Straight-line code for all values of a counter. Two of these over one counter share the values
/// that both compute, which keeps a row in registers.
struct Unrolled {
  Index variable;
  Statements body;
  /// Whether each statement runs for all values before the next. Only then are accesses widened.
  bool interleaves = true;
};

/// Gives a counter one value.
struct Let {
  Index variable, value;
  Statements body;
};

/// Runs `body` where no guard is negative.
struct If {
  Shape guards;
  Statements body;
  Statements otherwise{};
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

/// Threads of a block that share a reduction or a scan: `size` of them, `stride` apart. Both are
/// powers of two. Every thread of the block must reach what teams compute.
struct Team {
  int64_t size = 1;
  int64_t stride = 1;
};

struct ReductionLoops {
  llvm::SmallVector<Range, 2> ranges;  ///< Outermost first.
  Tiling innermost{};           ///< One with lanes is ignored where the result is already a vector.
  bool cascades = true;         ///< Long sums add up partial sums, for accuracy.
  VariableSet unrolled{};       ///< The ranges that are `Unrolled`.
  Team team{};                  ///< It covers the one range that `ranges` leaves out.
  const Expr* start = nullptr;  ///< A running total to go on from.
  std::vector<Prefetch> prefetches{};  ///< In each step of the innermost loop.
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

  // On a GPU:
  Index thread;  ///< A counter that stands for the thread's number in its block.
  /// A counter that moves on with each statement. It anchors the loads of what statements change.
  Index moment;
  std::vector<int> local_buffers;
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
