#include <filesystem>

#include <llvm/IR/Constants.h>

#include "weft/codegen/aot/header.h"
#include "weft/codegen/aot/link.h"
#include "weft/codegen/compiler.h"
#include "weft/codegen/cpu/target.h"
#include "weft/codegen/files.h"
#include "weft/codegen/float_mode.h"
#include "weft/codegen/lower.h"
#include "weft/codegen/platform.h"
#include "weft/runtime/check.h"
#include "weft/runtime/linalg/routines.h"

namespace weft::codegen {
namespace {

/// Folds and packs the weights, by running the prologue in this process.
std::vector<BufferRef> prepare_weights(const graph::Graph& graph, mlir::func::FuncOp prologue) {
  if (!prologue) return {};
  std::vector<Program::Input> inputs;
  std::vector<BufferRef> downloads;
  for (const graph::Graph::Entry& entry : graph.entries()) {
    if (!entry.is_argument()) continue;
    const BufferRef& buffer = entry.node->buffer;
    const bool is_on_gpu = buffer && buffer->device() == kCUDA;
    inputs.push_back(
        {is_on_gpu ? downloads.emplace_back(buffer->copy_to(kCPU))->data() : entry.node->data(),
         nullptr});
  }
  std::vector<BufferRef> weights(prologue.getNumResults());
  Platform::of(kCPU)
      .load(make_plan(prologue, Platform::of(kCPU).scheduler))
      ->run(inputs, weights, {});
  return weights;
}

/// An object with the symbols that `runtime/core/engine.h` expects. `ptx` is for a GPU, and holds
/// the code of each kernel that is no routine.
std::string data_object(const Plan& plan, const std::vector<BufferRef>& weights, DeviceType device,
                        llvm::ArrayRef<std::string> ptx) {
  const std::unique_ptr<llvm::TargetMachine> machine = cpu::Target::host().create_machine();
  llvm::LLVMContext context;
  llvm::Module module("data", context);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  llvm::IRBuilder<> types(context);

  const auto define = [&](const std::string& name, llvm::Constant* value) {
    llvm::GlobalVariable* global =
        module.getOrInsertGlobal("weft_artifact_" + name, value->getType());
    global->setInitializer(value);
    global->setConstant(true);
    global->setAlignment(llvm::Align(core::kAlignment));
    return global;
  };
  const auto define_table = [&](const std::string& name,
                                llvm::ArrayRef<llvm::Constant*> addresses) {
    define(name, llvm::ConstantArray::get(llvm::ArrayType::get(types.getPtrTy(), addresses.size()),
                                          addresses));
  };

  const auto external = [&](const std::string& name) {
    return module.getOrInsertGlobal(name, types.getInt8Ty());
  };
  const auto text = [&](const std::string& contents) {
    return types.CreateGlobalString(contents, "", 0, &module);
  };

  std::vector<llvm::Constant*> functions;
  std::vector<llvm::Constant*> modules;
  for (const auto& [name, kernel, is_routine] : plan.kernels) {
    const bool is_linked = device == kCPU || is_routine;
    llvm::Constant* code =
        is_linked ? llvm::Constant::getNullValue(types.getPtrTy()) : text(ptx.consume_front());
    for (size_t phase = 0; phase < kernel.phases.size(); ++phase) {
      const std::string symbol = phase_symbol(name, phase);
      functions.push_back(is_linked ? external(symbol) : text(symbol));
      modules.push_back(code);
    }
  }
  std::vector<llvm::Constant*> addresses;
  for (const BufferRef& weight : weights) {
    const llvm::ArrayRef bytes(reinterpret_cast<const uint8_t*>(weight->data()), weight->size());
    addresses.push_back(
        define(concat("weight", addresses.size()), llvm::ConstantDataArray::get(context, bytes)));
  }
  define("schedule", llvm::ConstantDataArray::get(context, plan.schedule));
  define("engine", external(device == kCPU ? "weft_cpu_engine" : "weft_cuda_engine"));
  define_table("functions", functions);
  define_table("modules", modules);
  define("function_count", types.getInt64(functions.size()));
  define_table("weights", addresses);
  define("weight_count", types.getInt64(weights.size()));
  define("cpu_level", types.getInt64(cpu::Target::host().level));
  return generate_code(module, *machine, llvm::CodeGenFileType::ObjectFile);
}

Platform platform_named(llvm::StringRef target) {
  if (target == "native") return Platform::of(kCPU);
  WEFT_CHECK(target.consume_front("cuda:"),
             "compile: the target must be native or cuda:sm_NN, not '", target.str(), "'");
  return Platform::gpu(target.str());
}

}  // namespace

struct Artifact::Parts {
  Plan plan;
  std::vector<std::string> objects;
  std::vector<aot::PortDescription> inputs, outputs;
};

Artifact::Artifact(const graph::Graph& graph, const std::vector<std::string>& input_names,
                   size_t result_count, const std::string& target)
    : parts_(std::make_unique<Parts>()) {
  const DefaultFloatMode mode;
  const auto describe = [&](const std::string& name, int32_t position) {
    const graph::Node& node = *graph.entries()[position].node;
    return aot::PortDescription{name, node.shape, node.dtype};
  };
  const std::span<const int32_t> results = graph.roots().last(result_count);
  for (const auto [name, position] : llvm::zip(input_names, graph.roots()))
    parts_->inputs.push_back(describe(name, position));
  for (const int32_t position : results)
    parts_->outputs.push_back(describe(concat(parts_->outputs.size()), position));

  const Platform platform = platform_named(target);
  const Optimized optimized(graph, results, true, platform.machine);
  parts_->plan = make_plan(optimized.main(), platform.scheduler, input_names);
  std::vector<const NamedKernel*> generated;
  for (const NamedKernel& kernel : parts_->plan.kernels) {
    if (!kernel.is_routine) generated.push_back(&kernel);
  }
  std::vector<std::string> code = platform.compile(generated);
  std::string data = data_object(parts_->plan, prepare_weights(graph, optimized.prologue()),
                                 platform.device, code);
  if (platform.device == kCPU) parts_->objects = std::move(code);
  parts_->objects.push_back(std::move(data));
}

Artifact::~Artifact() = default;

const Explanation& Artifact::explanation() const { return parts_->plan.explanation; }

void Artifact::save(const std::string& path) const {
  std::filesystem::path library(path);
  WEFT_CHECK(library.extension() == ".so",
             "save: the path of a compiled model must end in .so, but is '", path, "'");
  const std::string name = aot::identifier(library.stem());
  const auto& schedule = *reinterpret_cast<const core::Schedule*>(parts_->plan.schedule.data());
  const bool needs_openblas = llvm::any_of(parts_->plan.kernels, [](const NamedKernel& kernel) {
    return kernel.name.starts_with(lapack::kRoutinePrefix);
  });

  const auto write = [](const std::string& to, const std::string& contents) {
    llvm::Error error = write_file(to, contents);
    WEFT_CHECK(!error, "save: cannot write ", to, ": ", llvm::toString(std::move(error)));
  };
  write(library, aot::link_library(parts_->objects, name + "_model"));
  write(library.replace_extension(".h"),
        aot::write_header(name, parts_->inputs, parts_->outputs, schedule, needs_openblas));
}

}  // namespace weft::codegen
