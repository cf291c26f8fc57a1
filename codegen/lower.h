#pragma once

#include <memory>
#include <string>

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/OwningOpRef.h>

#include "weft/codegen/backend.h"
#include "weft/codegen/loops.h"
#include "weft/codegen/output.h"

/// From a scheduled kernel down to LLVM, for any target.
namespace weft::codegen {

/// The function that runs one phase of a kernel.
std::string phase_symbol(const std::string& kernel_name, size_t phase);

/// A function in `scf`, `vector` and `memref` for each phase. It takes the buffers, the symbols
/// and, on a CPU, the worker and the number of workers.
mlir::OwningOpRef<mlir::ModuleOp> emit_kernel(mlir::MLIRContext& context,
                                              const ScheduledKernel& kernel,
                                              const std::string& name, const Backend& backend);

std::unique_ptr<llvm::Module> lower_to_llvm(mlir::ModuleOp module, llvm::LLVMContext& context,
                                            const llvm::TargetMachine& machine);

/// Replaces `function` with one of the same name and of `type`. That computes the old arguments
/// with `arguments`, and then runs the old body.
llvm::Function* wrap(
    llvm::Function* function, llvm::FunctionType* type,
    llvm::function_ref<llvm::SmallVector<llvm::Value*>(llvm::IRBuilderBase&, llvm::Function*)>
        arguments);

/// Runs a short pipeline, since the loops are already scheduled, and then the code generator.
std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine, Output output);

void register_targets();
std::unique_ptr<llvm::TargetMachine> create_target_machine(const std::string& triple,
                                                           const std::string& cpu,
                                                           const std::string& features);

}  // namespace weft::codegen
