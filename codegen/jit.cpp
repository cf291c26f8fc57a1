#include "weft/codegen/jit.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include "weft/codegen/lower.h"
#include "weft/codegen/maths/library.h"
#include "weft/runtime/check.h"
#include "weft/runtime/cuda/program.h"
#include "weft/runtime/process_mutex.h"
#include "weft/runtime/routines.h"

namespace weft::codegen {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
  WEFT_CHECK(!error, "cannot load a kernel: ", llvm::toString(std::move(error)));
}

template <class T>
T check(llvm::Expected<T> value) {
  check(value.takeError());
  return std::forward<T>(*value);
}

struct Jit {
  /// Never destroyed: tensors may be read during exit.
  static Jit& instance() {
    static Jit& jit = *new Jit;
    return jit;
  }

  Jit() {
    register_targets();
    orc::LLJITBuilder builder;
    builder.setJITTargetMachineBuilder(
        orc::JITTargetMachineBuilder(llvm::Triple(LLVM_HOST_TRIPLE)));
    linker = check(builder.setPlatformSetUp(orc::setUpInactivePlatform).create());
    linker->getProcessSymbolsJITDylib()->addGenerator(
        check(orc::DynamicLibrarySearchGenerator::Load(maths::kVectorLibrary, '\0')));
  }

  std::unique_ptr<orc::LLJIT> linker;
  llvm::StringMap<std::weak_ptr<const LoadedKernel>> loaded;
  uint64_t libraries = 0;
};

/// Each kernel is a library of its own, so that it can be unloaded alone.
struct Library : LoadedKernel {
  explicit Library(std::string kernel_name) : name(std::move(kernel_name)) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  ~Library() {
    Jit& jit = Jit::instance();
    const std::scoped_lock lock(process_mutex<Jit>());
    if (dylib != nullptr)
      llvm::consumeError(jit.linker->getExecutionSession().removeJITDylib(*dylib));
    if (jit.loaded.lookup(name).expired()) jit.loaded.erase(name);
  }

  std::string name;
  orc::JITDylib* dylib = nullptr;
  std::optional<gpu::Module> module;
};

}  // namespace

LoadedKernelRef find_loaded_kernel(const std::string& name) {
  if (const std::optional<size_t> routine = find_by_name<size_t>(routines(), name))
    return std::make_shared<LoadedKernel>(
        LoadedKernel{{reinterpret_cast<void*>(routines()[*routine].function)}});
  const Jit& jit = Jit::instance();
  const std::scoped_lock lock(process_mutex<Jit>());
  return jit.loaded.lookup(name).lock();
}

LoadedKernelRef load_kernel(DeviceType device, const std::string& name, size_t phase_count,
                            const std::string& object) {
  Jit& jit = Jit::instance();
  auto library = std::make_shared<Library>(name);
  std::vector<std::string> entries(phase_count);
  for (size_t phase = 0; phase < phase_count; ++phase) entries[phase] = phase_symbol(name, phase);
  if (device == kCUDA) library->phases = library->module.emplace(object, entries).functions();
  const std::scoped_lock lock(process_mutex<Jit>());
  if (device == kCPU) {
    library->dylib = &check(jit.linker->createJITDylib(concat(name, '.', jit.libraries++)));
    check(jit.linker->addObjectFile(*library->dylib,
                                    llvm::MemoryBuffer::getMemBufferCopy(object, name)));
    for (const std::string& entry : entries) {
      library->phases.push_back(check(jit.linker->lookup(*library->dylib, entry)).toPtr<void*>());
    }
  }
  jit.loaded[name] = library;
  return library;
}

}  // namespace weft::codegen
