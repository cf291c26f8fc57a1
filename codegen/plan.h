#pragma once

#include <deque>
#include <string>
#include <vector>

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

#include "weft/codegen/loops.h"
#include "weft/ir/dialect/dialect.h"
#include "weft/ir/graph/graph.h"
#include "weft/ir/graph/report.h"
#include "weft/ir/graph/size_condition.h"
#include "weft/passes/machine.h"

namespace weft::codegen {

/// A graph after all the passes.
class Optimized {
 public:
  Optimized(const graph::Graph& graph, std::span<const int32_t> results,
            std::optional<size_t> first_weight, const passes::Machine& machine);

  mlir::func::FuncOp main() const;
  /// Null unless the graph has weights.
  mlir::func::FuncOp prologue() const;

 private:
  mlir::MLIRContext context_{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module_;
};

struct NamedKernel {
  /// A hash of the kernel, the target and this build of Weft.
  std::string name;
  ScheduledKernel scheduled;
  /// A routine has its own name, one empty phase, and no code to generate.
  bool is_routine = false;
};

/// One function, ready for code generation. It no longer refers to MLIR.
struct Plan {
  /// A `core::Schedule`. Its functions are the phases of `kernels`, in order.
  std::vector<int64_t> schedule;
  /// Equal kernels appear once.
  std::deque<NamedKernel> kernels;
  Explanation explanation;

  /// Makes one more input, of the one at `input`.
  struct Packing {
    size_t input;
    std::string name;
    std::shared_ptr<const Plan> plan;
  };
  std::vector<Packing> packings;
};

struct Scheduler {
  std::string target_key;
  std::function<std::vector<Phase>(Formula&)> schedule;
  /// Optional: phases that do the work of a routine on the formula's buffers, which are its
  /// operands and its result. With none, the routine itself is called.
  std::function<std::vector<Phase>(Formula&, llvm::StringRef routine, const Shape& integers)>
      generate_routine{};
};

/// What the caller of an artifact's function sees of it.
struct Interface {
  /// What messages call the first arguments, and the last results.
  llvm::ArrayRef<std::string> inputs{}, outputs{};
  /// These come first among the symbols that a caller sets.
  llvm::ArrayRef<std::string> dimensions{};
  llvm::ArrayRef<graph::SizeCondition> conditions{};
};

Plan make_plan(mlir::func::FuncOp function, const Scheduler& scheduler,
               const Interface& interface = {});

}  // namespace weft::codegen
