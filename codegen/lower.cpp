#include "weft/codegen/lower.h"

#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h>
#include <mlir/Conversion/LLVMCommon/ConversionTarget.h>
#include <mlir/Conversion/LLVMCommon/TypeConverter.h>
#include <mlir/Conversion/MathToLLVM/MathToLLVM.h>
#include <mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Conversion/UBToLLVM/UBToLLVM.h>
#include <mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlow.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>

#include "weft/codegen/emitter.h"
#include "weft/codegen/settings.h"
#include "weft/runtime/check.h"

namespace weft::codegen {
namespace {

/// Buffers are passed as bare pointers, which MLIR allows only for a static size.
constexpr int64_t kAnySize = int64_t{1} << 46;

}  // namespace

std::string phase_symbol(const std::string& kernel_name, size_t phase) {
  return phase == 0 ? kernel_name : concat(kernel_name, '_', phase);
}

mlir::OwningOpRef<mlir::ModuleOp> emit_kernel(mlir::MLIRContext& context,
                                              const ScheduledKernel& kernel,
                                              const std::string& name, const Backend& backend) {
  context.loadDialect<mlir::arith::ArithDialect, mlir::func::FuncDialect, mlir::math::MathDialect,
                      mlir::memref::MemRefDialect, mlir::scf::SCFDialect,
                      mlir::vector::VectorDialect, mlir::LLVM::LLVMDialect>();
  mlir::ImplicitLocOpBuilder builder(mlir::UnknownLoc::get(&context), &context);
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(builder.getLoc());

  llvm::SmallVector<mlir::Type> types;
  for (const KernelBuffer& buffer : kernel.formula.buffers) {
    if (!buffer.is_argument()) continue;
    const int64_t size = buffer.elements.is_constant() ? buffer.elements.constant() : kAnySize;
    types.push_back(mlir::MemRefType::get({size}, Memory::element_type(&context, buffer.dtype)));
  }
  types.append(kernel.symbols.size() + (backend.threads() != nullptr ? 0 : 2),
               builder.getI64Type());

  for (const auto [position, phase] : llvm::enumerate(kernel.phases)) {
    builder.setInsertionPointToEnd(module->getBody());
    auto function = mlir::func::FuncOp::create(builder, phase_symbol(name, position),
                                               builder.getFunctionType(types, {}));
    builder.setInsertionPointToEnd(function.addEntryBlock());
    Emitter(builder, kernel, phase, backend, function.getArguments()).emit(phase.body);
    mlir::func::ReturnOp::create(builder);
  }
  if (settings().verify) WEFT_ASSERT(mlir::succeeded(mlir::verify(*module)));
  return module;
}

std::unique_ptr<llvm::Module> lower_to_llvm(mlir::ModuleOp module, llvm::LLVMContext& llvm_context,
                                            const llvm::TargetMachine& machine) {
  mlir::MLIRContext& context = *module.getContext();
  context.loadDialect<mlir::cf::ControlFlowDialect, mlir::LLVM::LLVMDialect>();
  mlir::registerBuiltinDialectTranslation(context);
  mlir::registerLLVMDialectTranslation(context);

  mlir::LowerToLLVMOptions options(&context);
  options.useBarePtrCallConv = true;
  const mlir::LLVMTypeConverter converter(&context, options);
  mlir::RewritePatternSet patterns(&context);
  mlir::populateSCFToControlFlowConversionPatterns(patterns);
  mlir::arith::populateArithToLLVMConversionPatterns(converter, patterns);
  mlir::cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  mlir::populateFuncToLLVMConversionPatterns(converter, patterns);
  mlir::populateMathToLLVMConversionPatterns(converter, patterns);
  mlir::populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  mlir::populateVectorToLLVMConversionPatterns(converter, patterns);
  mlir::ub::populateUBToLLVMConversionPatterns(converter, patterns);
  WEFT_ASSERT(mlir::succeeded(mlir::applyPartialConversion(
      module, mlir::LLVMConversionTarget(context), std::move(patterns))));

  llvm::SmallVector<mlir::UnrealizedConversionCastOp> casts;
  module.walk([&](mlir::UnrealizedConversionCastOp cast) { casts.push_back(cast); });
  mlir::reconcileUnrealizedCasts(casts);

  std::unique_ptr<llvm::Module> result =
      mlir::translateModuleToLLVMIR(module, llvm_context, "weft", !settings().verify);
  WEFT_ASSERT(result != nullptr);
  result->setTargetTriple(machine.getTargetTriple());
  result->setDataLayout(machine.createDataLayout());
  return result;
}

}  // namespace weft::codegen
