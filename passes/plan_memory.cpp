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

/// A stretch of the arena that one value, or a series of values written over each other, holds.
struct Allocation {
  int first_step, last_step;
  SymInt bytes;
  SymInt offset{};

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
  for (Allocation& allocation : allocations)
    by_size.push_back({&allocation, sym::estimate(allocation.bytes), 0});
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
    for (Operation* op : steps_) place_results(op);
    const SymInt arena_bytes = assign_offsets(allocations_);

    function_->setAttr(kArenaBytes, ir::IndicesAttr::get(builder_.getContext(), {arena_bytes}));
    for (Operation* op : steps_) {
      if (op->getNumResults() == 0) continue;
      const auto places =
          llvm::map_to_vector(op->getResults(), [&](Value value) -> mlir::Attribute {
            if (ports_.contains(value)) return builder_.getI64IntegerAttr(ports_[value]);
            return ir::IndicesAttr::get(builder_.getContext(), {arena_[value]->offset});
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

  void place_results(Operation* op) {
    const int step = first_step_[op];
    auto kernel = llvm::dyn_cast<ir::KernelOp>(op);
    const std::vector<Overwrite> overwrites =
        kernel ? find_overwrites(kernel) : std::vector<Overwrite>();
    llvm::SmallDenseSet<Value> taken;
    const auto take_operand = [&](mlir::OpResult result, auto is_suitable) -> Value {
      for (const Overwrite& overwrite : overwrites) {
        const Value operand = op->getOperand(overwrite.operand);
        if (overwrite.result == result.getResultNumber() && last_use_[operand] == step &&
            is_suitable(operand) && llvm::count(op->getOperands(), operand) == 1 &&
            taken.insert(operand).second) {
          return operand;
        }
      }
      return nullptr;
    };

    for (const mlir::OpResult result : op->getResults()) {
      if (const std::optional<unsigned> position = result_position(result)) {
        ports_[result] = function_.getNumArguments() + *position;
        if (step <= last_check_) continue;
        if (const Value argument = take_operand(result, is_reusable_argument)) {
          function_.setResultAttr(
              *position, kReuses,
              builder_.getI64IntegerAttr(llvm::cast<mlir::BlockArgument>(argument).getArgNumber()));
        }
      } else if (const Value operand =
                     take_operand(result, [&](Value value) { return arena_.contains(value); })) {
        Allocation* shared = arena_[operand];
        shared->last_step = last_use_[result];
        arena_[result] = shared;
      } else {
        const SymInt bytes =
            sym::round_up(bounds_.reserve(ir::type_of(result).bytes()), core::kAlignment);
        arena_[result] = &allocations_.emplace_back(Allocation{step, last_use_[result], bytes});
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
  llvm::DenseMap<Value, Allocation*> arena_;
  llvm::DenseMap<Value, int64_t> ports_;
};

struct PlanMemoryPass : impl::PlanMemoryPassBase<PlanMemoryPass> {
  void runOnOperation() override {
    if (!getOperation().empty()) Planner(getOperation()).run();
  }
};

}  // namespace
}  // namespace weft::passes
