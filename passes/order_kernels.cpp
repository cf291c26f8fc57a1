#include <set>

#include <llvm/ADT/StringMap.h>

#include "weft/passes/effects.h"
#include "weft/passes/kernel_formula.h"
#include "weft/passes/passes.h"

namespace weft::passes {

#define GEN_PASS_DEF_ORDERKERNELSPASS
#include "weft/generated/passes.h.inc"

namespace {

using mlir::Operation;
using mlir::Value;

/// Looking this far along the ready kernels keeps ordering linear in the size of the program.
constexpr size_t kLookahead = 64;

/// List scheduling. Of the ready kernels it takes the first that frees as much as it allocates, or
/// else the first. One that could overwrite an argument waits for the other readers and for every
/// check, because a failed program must leave its arguments alone.
class Orderer {
 public:
  explicit Orderer(mlir::Block& block) : block_(block) {
    llvm::StringMap<size_t> symbol_sources;
    llvm::DenseMap<Operation*, size_t> positions;
    for (Operation& op : block.without_terminator()) {
      const size_t position = tasks_.size();
      positions[&op] = position;
      tasks_.push_back({&op, values_read(&op), overwritten_arguments(&op), can_fail(&op)});
      pending_checks_ += tasks_.back().can_fail ? 1 : 0;

      std::set<size_t> sources;
      for (const Value value : tasks_.back().reads) {
        ++pending_readers_[value];
        if (positions.contains(value.getDefiningOp()))
          sources.insert(positions[value.getDefiningOp()]);
      }
      if (!symbol_sources.empty()) {
        ir::for_each_symbol(&op, [&](const std::string& name) {
          if (symbol_sources.contains(name)) sources.insert(symbol_sources[name]);
        });
      }
      if (auto size = llvm::dyn_cast<ir::ReadSizeOp>(op))
        symbol_sources[size.getSymbol()] = position;
      for (const size_t source : sources) tasks_[source].dependents.push_back(position);
      tasks_.back().waiting_for = sources.size();
      if (sources.empty()) ready_.insert(position);
    }
    for (const Value value : block.getTerminator()->getOperands()) ++pending_readers_[value];
  }

  void run() {
    while (!ready_.empty()) {
      const Task& task = tasks_[ready_.extract(choose()).value()];
      task.op->moveBefore(block_.getTerminator());
      pending_checks_ -= task.can_fail ? 1 : 0;
      for (const Value value : task.reads) --pending_readers_[value];
      for (const size_t dependent : task.dependents) {
        if (--tasks_[dependent].waiting_for == 0) ready_.insert(dependent);
      }
    }
  }

 private:
  struct Task {
    Operation* op;
    llvm::SetVector<Value> reads;
    llvm::SetVector<Value> overwrites;
    bool can_fail;
    size_t waiting_for = 0;
    std::vector<size_t> dependents{};
  };

  static bool is_returned(Value value) {
    return llvm::any_of(value.getUsers(), llvm::IsaPred<mlir::func::ReturnOp>);
  }

  static llvm::SetVector<Value> overwritten_arguments(Operation* op) {
    llvm::SetVector<Value> arguments;
    auto kernel = llvm::dyn_cast<ir::KernelOp>(op);
    if (!kernel || llvm::none_of(op->getOperands(), is_reusable_argument)) return arguments;
    for (const auto [result, operand, only_copies] : find_overwrites(kernel)) {
      if ((only_copies || is_returned(op->getResult(result))) &&
          is_reusable_argument(op->getOperand(operand))) {
        arguments.insert(op->getOperand(operand));
      }
    }
    return arguments;
  }

  bool would_rather_wait(const Task& task) const {
    return llvm::any_of(task.overwrites, [&](Value value) {
      return pending_checks_ > 0 || pending_readers_.lookup(value) > 1;
    });
  }

  bool pays_for_itself(const Task& task) const {
    const auto bytes = [](Value value) { return sym::estimate(ir::type_of(value).bytes()); };
    int64_t balance = 0;
    for (const Value value : task.reads) {
      if (pending_readers_.lookup(value) == 1 && value.getDefiningOp() != nullptr)
        balance += bytes(value);
    }
    for (const Value value : task.op->getResults()) {
      if (!is_returned(value)) balance -= bytes(value);  // Results are allocated in any case.
    }
    return balance >= 0;
  }

  size_t choose() const {
    std::optional<size_t> first_willing;
    for (size_t seen = 0; const size_t position : ready_) {
      if (first_willing && ++seen > kLookahead) break;
      if (would_rather_wait(tasks_[position])) continue;
      if (pays_for_itself(tasks_[position])) return position;
      if (!first_willing) first_willing = position;
    }
    return first_willing.value_or(*ready_.begin());
  }

  mlir::Block& block_;
  std::vector<Task> tasks_;
  std::set<size_t> ready_;
  llvm::DenseMap<Value, int> pending_readers_;
  int pending_checks_ = 0;
};

struct OrderKernelsPass : impl::OrderKernelsPassBase<OrderKernelsPass> {
  void runOnOperation() override {
    if (!getOperation().empty()) Orderer(getOperation().front()).run();
  }
};

}  // namespace
}  // namespace weft::passes
