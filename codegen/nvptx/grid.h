#pragma once

#include "weft/codegen/access.h"
#include "weft/codegen/nvptx/target.h"
#include "weft/codegen/threads.h"

/// What the GPU's schedules are built from.
namespace weft::codegen::nvptx {

using passes::Substitution;

// Schedules are sized for a large GPU, and never ask for the chip.
inline constexpr int64_t kMultiprocessors = 132;
/// With fewer threads than this, memory's latency shows.
inline constexpr int64_t kBusyThreads = int64_t{1} << 16;
/// For a schedule's own buffers. Teams take the rest of 48 KiB.
inline constexpr int64_t kSharedBytes = int64_t{44} << 10;

/// One phase as it is being written.
class Grid {
 public:
  explicit Grid(Formula& formula);

  Formula& formula() const { return formula_; }
  const Index& thread() const { return phase_.thread; }

  int add_shared(DType dtype, int64_t elements);
  /// Offsets into registers may depend only on unrolled counters.
  int add_registers(DType dtype, int64_t elements);
  /// A load that sees the stores of earlier statements.
  const Expr* read(int buffer, const Index& offset) const;

  /// Runs `body` for each value of `counter`, in one block or in one thread.
  Statements for_each_block(const Index& counter, Statements body);
  Statements for_each_block(const Flattened& counters, Statements body);
  Statements for_each_thread(const Index& counter, Statements body);

  void set_loops(const Expr* expr, ReductionLoops loops);
  /// Leaves each of the stores' reductions that has no loops yet to a single thread.
  void reduce_serially(const Stores& stores);

  Phase finish(Statements body, std::string summary);

 private:
  Formula& formula_;
  Phase phase_;
};

/// The extent of a counter, which is the constant zero if it has one value.
inline SymInt span(const Index& counter) { return counter.is_constant() ? 1 : extent_of(counter); }

Shape without_constants(const Shape& counters);
Statements in_order(std::initializer_list<Statements> parts);
Statements unroll(const Shape& counters, Statements body, bool interleaves = true);

int64_t power_of_two_above(int64_t value);
int64_t power_of_two_below(int64_t value);
inline int64_t ceil_divide(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// Element `lane` of the `group`th run of neighbours, among `count` elements.
struct Slot {
  Slot(const Index& group, const Index& lane, const SymInt& count);

  Index position;
  /// Past the end, this repeats elements, so that reading needs no branch.
  Index clamped;
  /// Negative past the end. Like `clamped`, it keeps runs whole if the count does.
  Index guard;
};

/// Statements for `stores`, which are `original` at `position`. A store that ignores some of its
/// counters happens only where those are zero, so that no two threads write one element.
Statements write_once(const Formula& formula, llvm::ArrayRef<Store> original,
                      llvm::ArrayRef<Store> stores, const Substitution& position);

/// How many elements of the stores' largest arrays fill one access.
int64_t access_width(const Formula& formula, const Stores& stores);

/// For how many elements a thread can unroll the stores, within its registers and a sane code size.
int64_t most_copies(const Formula& formula, const Stores& stores);

/// How far `offset` moves with `counter`; very far if that varies, or if it does not move.
int64_t distance(const Formula& formula, const Index& offset, const Index& counter);

const Expr* as_value(Formula& formula, const Index& index);

}  // namespace weft::codegen::nvptx
