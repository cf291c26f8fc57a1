#include "weft/codegen/nvptx/target.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/MemoryBuffer.h>
#include <mlir/Dialect/LLVMIR/NVVMDialect.h>
#include <mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h>

#include "weft/codegen/dump.h"
#include "weft/codegen/lower.h"
#include "weft/codegen/nvptx/backend.h"
#include "weft/codegen/settings.h"
#include "weft/runtime/check.h"

namespace weft::codegen::nvptx {
namespace {

constexpr const char* kTriple = "nvptx64-nvidia-cuda";

void make_entry(llvm::Function* phase) {
  phase->setCallingConv(llvm::CallingConv::PTX_Kernel);
  phase->setConvergent();
  // MLIR allocates a count of elements, and LLVM moves only a single array into registers.
  for (llvm::Instruction& instruction : phase->getEntryBlock()) {
    auto* buffer = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (buffer == nullptr) continue;
    auto* count = llvm::cast<llvm::ConstantInt>(buffer->getArraySize());
    buffer->setAllocatedType(
        llvm::ArrayType::get(buffer->getAllocatedType(), count->getZExtValue()));
    buffer->setOperand(0, llvm::ConstantInt::get(count->getType(), 1));
  }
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

}  // namespace

void check_architecture(const std::string& name) {
  const bool is_known =
      create_target_machine(kTriple, "", "")->getMCSubtargetInfo()->isCPUStringValid(name);
  WEFT_CHECK(is_known && std::stoi(name.substr(3)) >= 80, "'", name,
             "' is no GPU architecture that Weft supports; try sm_80 or sm_90");
}

std::string compile(llvm::ArrayRef<const NamedKernel*> kernels, const std::string& architecture,
                    Output output) {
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
    dump(name + ".txt", [&](llvm::raw_ostream& out) {
      for (const Phase& phase : kernel.phases) out << phase.summary << '\n';
    });
    WEFT_CHECK(!is_routine, "emit_ptx: ", name, " runs only on the CPU");
    std::unique_ptr<llvm::Module> module =
        lower_to_llvm(*emit_kernel(context, kernel, name, backend()), llvm_context, *machine);
    for (size_t phase = 0; phase < kernel.phases.size(); ++phase)
      make_entry(module->getFunction(phase_symbol(name, phase)));
    WEFT_ASSERT(!llvm::Linker::linkModules(all, std::move(module)));
  }
  link_libdevice(all);
  std::string ptx = generate_code(all, *machine, output);
  if (!kernels.empty())
    dump(kernels[0]->name + ".ptx", [&](llvm::raw_ostream& out) { out << ptx; });
  return ptx;
}

}  // namespace weft::codegen::nvptx
