#include "weft/codegen/nvptx/target.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/MemoryBuffer.h>
#include <mlir/Dialect/LLVMIR/NVVMDialect.h>
#include <mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h>

#include "weft/codegen/lower.h"
#include "weft/codegen/settings.h"
#include "weft/runtime/check.h"

namespace weft::codegen::nvptx {
namespace {

constexpr const char* kTriple = "nvptx64-nvidia-cuda";
constexpr llvm::StringLiteral kLibraryPrefix = "__nv_";

class GpuBackend : public Backend {
 public:
  std::string library_prefix() const override { return kLibraryPrefix.str(); }

  Number exchange(Number x, int distance) const override {
    const mlir::Value every_thread = x.like(-1).value();
    const mlir::Value last_lane = x.like(kWarpSize - 1).value();
    return {x.builder(),
            mlir::NVVM::ShflOp::create(x.builder(), x.value().getType(), every_thread, x.value(),
                                       x.like(distance).value(), last_lane,
                                       mlir::NVVM::ShflKind::bfly, mlir::UnitAttr()),
            kInt32};
  }
};

/// Makes a phase a kernel entry, with each thread of the grid as a worker.
void add_entry(llvm::Function* phase) {
  llvm::FunctionType* old_type = phase->getFunctionType();
  auto* type =
      llvm::FunctionType::get(old_type->getReturnType(), old_type->params().drop_back(2), false);
  llvm::Function* entry =
      wrap(phase, type, [](llvm::IRBuilderBase& builder, llvm::Function* wrapper) {
        const auto read = [&](llvm::Intrinsic::ID id) {
          return builder.CreateZExt(builder.CreateIntrinsic(id, {}), builder.getInt64Ty());
        };
        llvm::SmallVector<llvm::Value*> arguments(llvm::make_pointer_range(wrapper->args()));
        llvm::Value* block_size = read(llvm::Intrinsic::nvvm_read_ptx_sreg_ntid_x);
        llvm::Value* block_start =
            builder.CreateMul(read(llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x), block_size);
        arguments.push_back(
            builder.CreateAdd(block_start, read(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x)));
        arguments.push_back(
            builder.CreateMul(read(llvm::Intrinsic::nvvm_read_ptx_sreg_nctaid_x), block_size));
        return arguments;
      });
  entry->setCallingConv(llvm::CallingConv::PTX_Kernel);
  entry->setConvergent();
}

void link_libdevice(llvm::Module& module) {
  const auto needed = llvm::find_if(module, [](const llvm::Function& function) {
    return function.getName().starts_with(kLibraryPrefix);
  });
  if (needed == module.end()) return;
  const std::string path =
      environment("CUDA_HOME").value_or("/usr/local/cuda") + "/nvvm/libdevice/libdevice.10.bc";
  const auto file = llvm::MemoryBuffer::getFile(path);
  WEFT_CHECK(file, needed->getName().drop_front(kLibraryPrefix.size()).str(),
             " on a GPU needs the CUDA Toolkit's ", path, ": ", file.getError().message(),
             "; set CUDA_HOME");
  auto library = llvm::getLazyBitcodeModule(**file, module.getContext());
  WEFT_CHECK(library, "cannot read ", path, ": ", llvm::toString(library.takeError()));
  (*library)->setTargetTriple(module.getTargetTriple());
  (*library)->setDataLayout(module.getDataLayout());
  WEFT_ASSERT(
      !llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded));
  for (llvm::Function& function : module) {
    if (function.getName().starts_with(kLibraryPrefix))
      function.setLinkage(llvm::Function::InternalLinkage);
  }
}

std::string compile_all(llvm::ArrayRef<const NamedKernel*> kernels,
                        const std::string& architecture) {
  WEFT_CHECK(
      create_target_machine(kTriple, "", "")->getMCSubtargetInfo()->isCPUStringValid(architecture),
      "'", architecture, "' is no GPU architecture; try sm_80 or sm_90");
  const std::unique_ptr<llvm::TargetMachine> machine =
      create_target_machine(kTriple, architecture, "");
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<mlir::NVVM::NVVMDialect>();
  mlir::registerNVVMDialectTranslation(context);

  llvm::LLVMContext llvm_context;
  llvm::Module all("weft", llvm_context);
  all.setTargetTriple(machine->getTargetTriple());
  all.setDataLayout(machine->createDataLayout());
  for (const NamedKernel* named : kernels) {
    const auto& [name, kernel, is_routine] = *named;
    WEFT_CHECK(!is_routine, "emit_ptx: ", name, " runs only on the CPU");
    std::unique_ptr<llvm::Module> module =
        lower_to_llvm(*emit_kernel(context, kernel, name, GpuBackend()), llvm_context, *machine);
    for (size_t phase = 0; phase < kernel.phases.size(); ++phase)
      add_entry(module->getFunction(phase_symbol(name, phase)));
    WEFT_ASSERT(!llvm::Linker::linkModules(all, std::move(module)));
  }
  link_libdevice(all);
  return generate_code(all, *machine, llvm::CodeGenFileType::AssemblyFile);
}

}  // namespace

std::string compile(const NamedKernel& kernel, const std::string& architecture) {
  return compile_all({&kernel}, architecture);
}

std::string compile(const Plan& plan, const std::string& architecture) {
  return compile_all(llvm::to_vector(llvm::make_pointer_range(plan.kernels)), architecture);
}

}  // namespace weft::codegen::nvptx
