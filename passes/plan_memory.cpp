#include <deque>

#include "weft/passes/effects.h"
#include "weft/passes/kernel_formula.h"
#include "weft/passes/passes.h"
#include "weft/passes/size_bounds.h"
#include "weft/runtime/core/schedule.h"

namespace weft::passes {

#define GEN_PASS_DEF_PLANMEMORYPASS
#include "weft/generated/passes.h.inc"

namespace {

using mlir::Operation;
using mlir::Value;

/// The memory of one value, or of a series of values written over each other.
struct Allocation {
  int first_step, last_step;
  SymInt bytes;
  SymInt offset{};
  /// The caller's buffer that it is. Without one, it lies in the arena.
  std::optional<int64_t> port{};
  /// The last step that reads the latest value here.
  int busy_until = last_step;
  /// The argument of a loop's body that lives here, if one does.
  mlir::BlockArgument carried{};

  bool coexists_with(const Allocation& other) const {
    return first_step <= other.last_step && other.first_step <= last_step;
  }
};

/// First fit, largest first, at typical sizes. With symbolic sizes, that only decides which
/// allocations lie beneath which, and offsets follow from it. Returns the arena's size.
SymInt assign_offsets(std::deque<Allocation>& allocations) {
  struct Trial {
    Allocation* allocation;
    int64_t bytes;
    int64_t offset;
  };
  std::vector<Trial> by_size;
  for (Allocation& allocation : allocations) {
    if (!allocation.port) by_size.push_back({&allocation, sym::estimate(allocation.bytes), 0});
  }
  std::ranges::stable_sort(by_size, std::greater(), &Trial::bytes);

  std::vector<Trial> by_offset;
  for (Trial trial : by_size) {
    for (const Trial& placed : by_offset) {
      if (!placed.allocation->coexists_with(*trial.allocation)) continue;
      if (trial.offset + trial.bytes <= placed.offset) break;
      trial.offset = std::max(trial.offset, placed.offset + placed.bytes);
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, trial.offset, {}, &Trial::offset), trial);
  }

  SymInt arena_bytes;
  for (const auto [position, trial] : llvm::enumerate(by_offset)) {
    Allocation& allocation = *trial.allocation;
    for (const Trial& lower : llvm::ArrayRef(by_offset).take_front(position)) {
      const Allocation& beneath = *lower.allocation;
      if (beneath.coexists_with(allocation))
        allocation.offset = sym::envelope(allocation.offset, beneath.offset + beneath.bytes);
    }
    arena_bytes = sym::envelope(arena_bytes, allocation.offset + allocation.bytes);
  }
  return arena_bytes;
}

class Planner {
 public:
  explicit Planner(mlir::func::FuncOp function)
      : function_(function), builder_(function.getContext()), bounds_(function) {}

  void run() {
    number_steps(function_.front());
    for (const mlir::BlockArgument argument : function_.getArguments()) {
      if (is_reusable_argument(argument))
        (homes_[argument] = allocate(argument, 0))->port = argument.getArgNumber();
    }
    for (Operation* op : steps_) place_results(op);
    const SymInt arena_bytes = assign_offsets(allocations_);

    function_->setAttr(kArenaBytes, ir::IndicesAttr::get(builder_.getContext(), {arena_bytes}));
    for (Operation* op : steps_) {
      if (op->getNumResults() == 0) continue;
      const auto places =
          llvm::map_to_vector(op->getResults(), [&](Value value) -> mlir::Attribute {
            const Allocation& home = *homes_[value];
            if (home.port) return builder_.getI64IntegerAttr(*home.port);
            return ir::IndicesAttr::get(builder_.getContext(), {home.offset});
          });
      op->setAttr(kPlaces, builder_.getArrayAttr(places));
    }
  }

 private:
  /// What a loop reads or carries stays alive until its last step.
  void number_steps(mlir::Block& block) {
    for (Operation& op : block) {
      first_step_[&op] = static_cast<int>(steps_.size());
      steps_.push_back(&op);
      if (llvm::isa<ir::LoopOp>(op)) number_steps(op.getRegion(0).front());
      const int last = static_cast<int>(steps_.size()) - 1;
      for (const Value value : values_read(&op)) last_use_[value] = last;
      for (const Value value : op.getResults()) last_use_[value] = last;
      if (can_fail(&op)) last_check_ = last;
    }
  }

  std::optional<unsigned> result_position(Value value) {
    const mlir::OperandRange results = function_.front().getTerminator()->getOperands();
    const auto found = llvm::find(results, value);
    return found == results.end() ? std::nullopt : std::optional<unsigned>(found - results.begin());
  }

  Allocation* allocate(Value value, int step) {
    const SymInt bytes =
        sym::round_up(bounds_.reserve(ir::type_of(value).bytes()), core::kAlignment);
    return &allocations_.emplace_back(Allocation{step, last_use_[value], bytes});
  }

  /// Carried values are written back one by one, so none may wait in the place of another.
  static bool may_hold(const Allocation& home, Value value) {
    return !home.carried || llvm::none_of(value.getUses(), [&](mlir::OpOperand& use) {
      return use.getOwner() == home.carried.getOwner()->getTerminator() &&
             use.getOperandNumber() != home.carried.getArgNumber();
    });
  }

  /// The place of the carried value that `result` becomes, if that is free by now.
  Allocation* next_home(Value result, int step) {
    for (mlir::OpOperand& use : result.getUses()) {
      mlir::Block* body = result.getParentBlock();
      if (use.getOwner() != body->getTerminator() || !llvm::isa<ir::LoopOp>(body->getParentOp()))
        continue;
      Allocation* home = homes_[body->getArgument(use.getOperandNumber())];
      if (home->busy_until < step && may_hold(*home, result)) return home;
    }
    return nullptr;
  }

  Allocation* take_operand(mlir::OpResult result, llvm::ArrayRef<Overwrite> overwrites, int step) {
    Operation* op = result.getOwner();
    for (const Overwrite& overwrite : overwrites) {
      const Value operand = op->getOperand(overwrite.operand);
      Allocation* home = homes_.lookup(operand);
      if (overwrite.result != result.getResultNumber() || home == nullptr ||
          last_use_[operand] != step || llvm::count(op->getOperands(), operand) != 1 ||
          !may_hold(*home, result))
        continue;
      // A failed program must leave its arguments alone.
      if ((home->port && !home->carried && step <= last_check_) ||
          !overwritten_.insert(operand).second)
        continue;
      if (overwrite.only_copies) op->setAttr(kSkipsCopy, builder_.getUnitAttr());
      return home;
    }
    return nullptr;
  }

  /// A value that only starts a loop can be carried where it lies.
  Allocation* take_initial(Value initial, ir::LoopOp loop) {
    Allocation* home = homes_.lookup(initial);
    const bool is_free = home != nullptr && !home->port && !home->carried && initial.hasOneUse() &&
                         initial.getParentBlock() == loop->getBlock();
    return is_free ? home : nullptr;
  }

  void place_results(Operation* op) {
    const int step = first_step_[op];
    auto kernel = llvm::dyn_cast<ir::KernelOp>(op);
    auto loop = llvm::dyn_cast<ir::LoopOp>(op);
    const std::vector<Overwrite> overwrites =
        kernel ? find_overwrites(kernel) : std::vector<Overwrite>();
    for (const mlir::OpResult result : op->getResults()) {
      Allocation* home = loop ? take_initial(loop.getInitial()[result.getResultNumber()], loop)
                              : take_operand(result, overwrites, step);
      if (home == nullptr && !loop) home = next_home(result, step);
      if (home == nullptr) home = allocate(result, step);
      homes_[result] = home;
      home->busy_until = last_use_[result];
      home->last_step = std::max(home->last_step, home->busy_until);

      if (const std::optional<unsigned> position = result_position(result)) {
        if (home->port)
          function_.setResultAttr(*position, kReuses, builder_.getI64IntegerAttr(*home->port));
        home->port = function_.getNumArguments() + *position;
      }
      if (loop) {
        home->carried = loop.getBody().getArgument(result.getResultNumber());
        home->busy_until = last_use_[home->carried];
        homes_[home->carried] = home;
      }
    }
  }

  mlir::func::FuncOp function_;
  mlir::Builder builder_;
  SizeBounds bounds_;
  std::vector<Operation*> steps_;
  llvm::DenseMap<Operation*, int> first_step_;
  llvm::DenseMap<Value, int> last_use_;
  int last_check_ = -1;

  std::deque<Allocation> allocations_;
  llvm::DenseMap<Value, Allocation*> homes_;
  llvm::DenseSet<Value> overwritten_;
};

struct PlanMemoryPass : impl::PlanMemoryPassBase<PlanMemoryPass> {
  void runOnOperation() override {
    if (!getOperation().empty()) Planner(getOperation()).run();
  }
};

}  // namespace
}  // namespace weft::passes
