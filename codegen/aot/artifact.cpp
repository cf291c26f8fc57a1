#include <filesystem>

#include <llvm/IR/Constants.h>

#include "weft/codegen/aot/header.h"
#include "weft/codegen/aot/link.h"
#include "weft/codegen/compiler.h"
#include "weft/codegen/cpu/target.h"
#include "weft/codegen/files.h"
#include "weft/codegen/float_mode.h"
#include "weft/codegen/host_program.h"
#include "weft/codegen/lower.h"
#include "weft/runtime/check.h"
#include "weft/runtime/linalg/routines.h"

namespace weft::codegen {
namespace {

/// Folds and packs the weights, by running the prologue in this process.
std::vector<BufferRef> prepare_weights(const graph::Graph& graph, mlir::func::FuncOp prologue) {
  if (!prologue) return {};
  std::vector<Program::Input> inputs;
  for (const graph::Graph::Entry& entry : graph.entries()) {
    if (entry.is_argument()) inputs.push_back({entry.node->data(), nullptr});
  }
  std::vector<BufferRef> weights(prologue.getNumResults());
  load_program(make_plan(prologue, host_scheduler()))->run(inputs, weights);
  return weights;
}

/// An object with the symbols that `runtime/core/artifact.cpp` expects.
std::string data_object(const Plan& plan, const std::vector<BufferRef>& weights) {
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

  std::vector<llvm::Constant*> functions;
  for (const auto& [name, kernel, is_routine] : plan.kernels) {
    for (size_t phase = 0; phase < kernel.phases.size(); ++phase) {
      functions.push_back(llvm::cast<llvm::Constant>(
          module.getOrInsertFunction(phase_symbol(name, phase), types.getVoidTy()).getCallee()));
    }
  }
  std::vector<llvm::Constant*> addresses;
  for (const BufferRef& weight : weights) {
    const llvm::ArrayRef bytes(reinterpret_cast<const uint8_t*>(weight->data()), weight->size());
    addresses.push_back(
        define(concat("weight", addresses.size()), llvm::ConstantDataArray::get(context, bytes)));
  }
  define("schedule", llvm::ConstantDataArray::get(context, plan.schedule));
  define_table("functions", functions);
  define_table("weights", addresses);
  define("weight_count", types.getInt64(weights.size()));
  define("cpu_level", types.getInt64(cpu::Target::host().level));
  return generate_code(module, *machine, llvm::CodeGenFileType::ObjectFile);
}

}  // namespace

struct Artifact::Parts {
  Plan plan;
  std::vector<std::string> objects;
  std::vector<aot::PortDescription> inputs, outputs;
};

Artifact::Artifact(const graph::Graph& graph, const std::vector<std::string>& input_names,
                   size_t result_count)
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

  const Optimized optimized(graph, results, true, cpu::Target::host().machine);
  parts_->plan = make_plan(optimized.main(), host_scheduler(), input_names);
  std::vector<const NamedKernel*> generated;
  for (const NamedKernel& kernel : parts_->plan.kernels) {
    if (!kernel.is_routine) generated.push_back(&kernel);
  }
  parts_->objects = compile_objects(generated);
  parts_->objects.push_back(
      data_object(parts_->plan, prepare_weights(graph, optimized.prologue())));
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
