#include <mlir/Pass/PassManager.h>
#include <mlir/Transforms/Passes.h>

#include "weft/passes/passes.h"

namespace weft::passes {
namespace {
#define GEN_PASS_REGISTRATION
#include "weft/generated/passes.h.inc"
}  // namespace

void build_pipeline(mlir::OpPassManager& manager, const Machine& machine) {
  const auto [vector_bytes, vector_registers, l2_bytes] = machine;

  mlir::OpPassManager& graph = manager.nest<mlir::func::FuncOp>();
  graph.addPass(createSimplifyPass());
  graph.addPass(createFoldConstantsPass());
  graph.addPass(createSimplifyPass());
  graph.addPass(createWriteInPlacePass());
  graph.addPass(mlir::createCSEPass());
  graph.addPass(createStreamSoftmaxPass());
  if (machine.packs_operands()) graph.addPass(createFramePadsPass());
  graph.addPass(createPackWeightsPass({vector_bytes, vector_registers, l2_bytes}));
  graph.addPass(mlir::createCSEPass());

  manager.addPass(createExtractPackingPass());

  mlir::OpPassManager& fusion = manager.nest<mlir::func::FuncOp>();
  fusion.addPass(createFusePass({vector_bytes, vector_registers, l2_bytes}));
  fusion.addPass(createChooseLayoutsPass());

  manager.addPass(createExtractProloguePass());

  mlir::OpPassManager& kernels = manager.nest<mlir::func::FuncOp>();
  kernels.addPass(createOrderKernelsPass());
  kernels.addPass(createPlanMemoryPass());
}

void register_passes() {
  registerWeftPasses();
  mlir::registerPass([] { return mlir::createCSEPass(); });
  const mlir::PassPipelineRegistration<> pipeline(
      "weft-pipeline", "Run all of Weft's passes in order",
      [](mlir::OpPassManager& manager) { build_pipeline(manager, {}); });
}

}  // namespace weft::passes
