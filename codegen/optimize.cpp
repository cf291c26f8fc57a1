#include <atomic>

#include <mlir/IR/Verifier.h>
#include <mlir/Pass/PassManager.h>

#include "weft/codegen/dump.h"
#include "weft/codegen/plan.h"
#include "weft/ir/dialect/import.h"
#include "weft/passes/passes.h"

namespace weft::codegen {

Optimized::Optimized(const graph::Graph& graph, std::span<const int32_t> results,
                     std::optional<size_t> first_weight, const passes::Machine& machine)
    : module_(ir::import_graph(context_, graph, results, first_weight)) {
  static std::atomic<int> programs = 0;
  const std::string name = concat("program", programs++);
  const auto print = [&](llvm::raw_ostream& out) { module_->print(out); };
  dump(name + ".imported.mlir", print);

  std::string complaint;
  const mlir::ScopedDiagnosticHandler handler(
      &context_, [&](mlir::Diagnostic& diagnostic) { complaint = diagnostic.str(); });
  mlir::PassManager manager(&context_);
  manager.enableVerifier(settings().verify);
  passes::build_pipeline(manager, machine);
  const bool is_valid = !settings().verify || mlir::succeeded(mlir::verify(*module_));
  WEFT_CHECK(is_valid && mlir::succeeded(manager.run(*module_)),
             "internal error in Weft: ", complaint);
  dump(name + ".planned.mlir", print);
}

mlir::func::FuncOp Optimized::main() const {
  return module_.get().lookupSymbol<mlir::func::FuncOp>(ir::kMainFunction);
}

mlir::func::FuncOp Optimized::prologue() const {
  return module_.get().lookupSymbol<mlir::func::FuncOp>(passes::kPrologueFunction);
}

}  // namespace weft::codegen
