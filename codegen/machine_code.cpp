#include <mutex>

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Scalar/DCE.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/InstSimplifyPass.h>
#include <llvm/Transforms/Scalar/LICM.h>
#include <llvm/Transforms/Scalar/LoopRotation.h>
#include <llvm/Transforms/Scalar/LowerExpectIntrinsic.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>

#include "weft/codegen/lower.h"
#include "weft/runtime/check.h"

namespace weft::codegen {
namespace {

/// Without FMA instructions, `llvm.fma` would call the C library for every lane.
void allow_unfused_fma(llvm::Module& module) {
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (function.getIntrinsicID() != llvm::Intrinsic::fma) continue;
    function.replaceAllUsesWith(llvm::Intrinsic::getOrInsertDeclaration(
        &module, llvm::Intrinsic::fmuladd, {function.getReturnType()}));
    function.eraseFromParent();
  }
}

/// Strength reduction rebuilds addresses from their formulas, and will not move one out of a loop
/// if it contains a division by a variable, as every worker's share does. `freeze` hides the
/// division.
void hide_divisions(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (instruction.getOpcode() != llvm::Instruction::UDiv ||
        llvm::isa<llvm::Constant>(instruction.getOperand(1)))
      continue;
    llvm::Value* frozen = llvm::IRBuilder<>(instruction.getNextNode()).CreateFreeze(&instruction);
    instruction.replaceUsesWithIf(frozen,
                                  [&](const llvm::Use& use) { return use.getUser() != frozen; });
  }
}

void optimize(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loop_analyses;
  llvm::FunctionAnalysisManager function_analyses;
  llvm::CGSCCAnalysisManager call_graph_analyses;
  llvm::ModuleAnalysisManager module_analyses;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(module_analyses);
  builder.registerFunctionAnalyses(function_analyses);
  builder.registerLoopAnalyses(loop_analyses);
  builder.crossRegisterProxies(loop_analyses, function_analyses, call_graph_analyses,
                               module_analyses);

  llvm::LoopPassManager loops;
  loops.addPass(llvm::LoopRotatePass());
  loops.addPass(llvm::LICMPass(llvm::LICMOptions()));

  llvm::FunctionPassManager passes;
  passes.addPass(llvm::LowerExpectIntrinsicPass());
  passes.addPass(llvm::EarlyCSEPass());
  if (machine.getTargetTriple().isNVPTX()) {
    // Buffers of registers become values once nothing is left of their memref descriptors.
    passes.addPass(llvm::DCEPass());
    passes.addPass(llvm::SROAPass(llvm::SROAOptions::ModifyCFG));
    passes.addPass(llvm::EarlyCSEPass());
  }
  passes.addPass(llvm::createFunctionToLoopPassAdaptor(std::move(loops), /*UseMemorySSA=*/true));
  passes.addPass(llvm::InstSimplifyPass());
  passes.addPass(llvm::SimplifyCFGPass());
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    passes.run(function, function_analyses);
    hide_divisions(function);
  }
}

}  // namespace

llvm::Function* wrap(
    llvm::Function* function, llvm::FunctionType* type,
    llvm::function_ref<llvm::SmallVector<llvm::Value*>(llvm::IRBuilderBase&, llvm::Function*)>
        arguments) {
  auto* wrapper =
      llvm::Function::Create(type, llvm::Function::ExternalLinkage, "", function->getParent());
  wrapper->takeName(function);
  wrapper->setDoesNotThrow();
  wrapper->splice(wrapper->end(), function);
  llvm::IRBuilder<> builder(&wrapper->front().front());
  for (auto [old_argument, value] :
       llvm::zip_equal(function->args(), arguments(builder, wrapper))) {
    old_argument.replaceAllUsesWith(value);
  }
  function->eraseFromParent();
  return wrapper;
}

std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine, Output output) {
  allow_unfused_fma(module);
  optimize(module, machine);

  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  if (output == Output::kLlvm) {
    stream << module;
    return std::string(code);
  }
  const bool is_text = output == Output::kAssembly || machine.getTargetTriple().isNVPTX();
  const auto type =
      is_text ? llvm::CodeGenFileType::AssemblyFile : llvm::CodeGenFileType::ObjectFile;
  llvm::legacy::PassManager passes;
  WEFT_ASSERT(!machine.addPassesToEmitFile(passes, stream, nullptr, type));
  passes.run(module);
  return std::string(code);
}

void register_targets() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
}

std::unique_ptr<llvm::TargetMachine> create_target_machine(const std::string& triple,
                                                           const std::string& cpu,
                                                           const std::string& features) {
  register_targets();
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), error);
  WEFT_CHECK(target != nullptr, "cannot generate code for ", triple, ": ", error);
  return std::unique_ptr<llvm::TargetMachine>(
      target->createTargetMachine(llvm::Triple(triple), cpu, features, {}, llvm::Reloc::PIC_));
}

}  // namespace weft::codegen
