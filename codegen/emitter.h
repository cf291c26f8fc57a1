#pragma once

#include <deque>
#include <map>

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringMap.h>

#include "weft/codegen/backend.h"
#include "weft/codegen/loops.h"
#include "weft/codegen/threads.h"
#include "weft/codegen/vector_memory.h"

namespace weft::codegen {

/// Emits one phase. A tiled loop binds its counter to several values at once, and an expression is
/// emitted once for each combination of the values that it depends on. Register tiles, shared
/// operands and hoisting all follow from that one rule.
class Emitter {
 public:
  /// `arguments` are the buffers, the symbols and, on a CPU, the worker and the number of workers.
  Emitter(mlir::ImplicitLocOpBuilder& builder, const ScheduledKernel& kernel, const Phase& phase,
          const Backend& backend, mlir::ValueRange arguments);

  void emit(const Statements& statements);

 private:
  using Numbers = llvm::SmallVector<Number>;

  /// The values of one counter in the tile being emitted: `copies` runs of `lanes` from `first`.
  struct Binding {
    int variable;
    Number first;
    int64_t lanes = 1;
    int64_t copies = 1;
    Number last_mask{};      ///< In a tail, the lanes of the last copy that exist.
    int64_t last_lanes = 0;  ///< How many those are, if known.
    int64_t copy = 0;        ///< The one being emitted.
    int serial = 0;
    bool is_unrolled = false;  ///< The copies are all the values of the counter.
    bool is_pinned = false;    ///< Only the current copy is being emitted.

    Number mask() const { return copy == copies - 1 ? last_mask : Number(); }
  };

  /// Which value of each counter something was emitted for.
  using Point = llvm::SmallVector<int64_t, 6>;
  struct IndexKey {
    Index index;
    Point point;
    bool operator<(const IndexKey& other) const {
      return point != other.point ? point < other.point : sym::Less()(index, other.index);
    }
  };
  /// What has been emitted in one block.
  struct Frame {
    std::map<std::pair<const Expr*, Point>, Number> values;
    std::map<IndexKey, Number> indices;
  };

  // Loops and statements: emitter.cpp.
  using Body = llvm::function_ref<Numbers(Numbers)>;
  Numbers emit_for(Number begin, Number end, Number step, const Numbers& carried,
                   llvm::function_ref<Numbers(Number, Numbers)> body);
  Numbers with_binding(Binding binding, const Numbers& carried, Body body);
  Numbers emit_tail(const Index& variable, const Index& begin, const Index& count, Tiling tiling,
                    Numbers carried, Body body);
  /// On a CPU, a loop may end by evaluating a reduction over its own counter. It then is that
  /// reduction's loop, and the result is known after it.
  void emit(const Loop& loop);
  Numbers with_unrolled(const Index& variable, const Numbers& carried, Body body);
  void emit(const Unrolled& unrolled);
  void emit(const Let& let);
  void emit(const If& branch);
  void emit_if(Number condition, llvm::function_ref<void()> body, const Statements& otherwise = {});
  void emit(const Evaluate& evaluate);
  void emit(const Stores& stores);
  void emit(const Prefetch& prefetch);
  void for_each_copy(const VariableSet& counters, llvm::function_ref<void()> body, size_t from = 0);
  void for_each_pinned(const VariableSet& counters, llvm::function_ref<void()> body);
  void hoist(const Statements& statements, const VariableSet& outer,
             llvm::DenseSet<const Expr*>& seen);
  void hoist(const Expr* expr, const VariableSet& outer, llvm::DenseSet<const Expr*>& seen);
  void hoist(const Index& index, const VariableSet& outer, llvm::DenseSet<const Expr*>& seen);
  VariableSet bound() const;

  // Expressions: emit_values.cpp.
  Number integer(int64_t value) const;
  Binding* binding_of(int variable);
  Binding* vector_binding(const VariableSet& counters);
  Point point(const VariableSet& counters) const;
  Number emit_index(const Index& index);
  Number emit_lane_zero(const Index& index, DType dtype = kInt64);
  Number emit_offset(int64_t buffer, const Index& offset);
  DType index_dtype(const Index& index) const;
  Number emit_atom(const sym::AtomRef& atom);
  Number emit_guards(const Shape& guards, Number mask);
  Number value(const Expr* expr);
  Number compute(const Expr* expr);
  Number emit_narrowed_index(const Expr* expr);
  bool emit_side_by_side(const Expr* chain);
  Number emit_choice(const Expr* where);
  Number emit_require(const Expr* expr);
  void remember(const Expr* expr, Number value);

  // Loads and stores: emit_memory.cpp.
  Number emit_load(const Expr* load);
  Binding* unrolled_beside(const Index& offset, const Binding& across);
  void for_each_of_run(const Binding& across, int64_t columns,
                       llvm::function_ref<void(int64_t, Number)> visit);
  bool emit_transposed(const Expr* load, Binding& across, const Index& stride);
  bool emit_interleaved(const Store& store);
  void emit_store(const Store& store, Number value);
  void write(int buffer, Number offset, Number value, Number mask);
  Number lane_offsets(const Index& stride, int64_t lanes);

  // Reductions and scans: emit_reduction.cpp.
  class Reduction;
  void emit_reduction(const Expr* reduction, const Loop* host = nullptr);
  Number emit_scan(const Expr* scan);
  void emit_team_scan(const Expr* scan, const ReductionLoops& loops);

  // What only a GPU has: emit_threads.cpp.
  using Merge = llvm::function_ref<Numbers(const Numbers&, const Numbers&)>;
  void enter_grid();
  Memory allocate(const KernelBuffer& buffer);
  Binding* side_by_side(int64_t buffer, const Index& offset, const Shape& guards, int64_t& count);
  bool emit_wide_load(const Expr* load);
  bool emit_wide_stores(const Store& store);
  Number exchange(Number x, int64_t distance) const;
  Numbers merge_team(Numbers totals, Team team, Merge merge, Numbers* before = nullptr);
  void claim_fault(Number failed, int64_t check, Number offender);
  Numbers read_registers(const Place& place, int64_t count);
  void write_registers(const Place& place, const Numbers& values);
  void emit(const Barrier& barrier);
  void emit(const Atomic& atomic);

  // A GPU's tiles and tensor cores: emit_tiles.cpp.
  void emit(const Copy& copy);
  void emit(const GroupCopies& group);
  void emit(const AwaitCopies& wait);
  void emit(const LoadMatrices& load);
  void emit(const PackMatrices& pack);
  void emit(const MultiplyMatrices& product);

  mlir::ImplicitLocOpBuilder& builder_;
  const ScheduledKernel& kernel_;
  const Formula& formula_;
  const Phase& phase_;
  const Backend& backend_;
  const Threads* threads_;
  std::vector<Memory> buffers_;
  /// Shared memory through which warps pass this many numbers a thread.
  std::map<size_t, Memory> mailboxes_;
  llvm::StringMap<Number> symbols_;
  std::deque<Binding> bindings_;
  std::vector<Frame> frames_;
  int serials_ = 0;
};

}  // namespace weft::codegen
