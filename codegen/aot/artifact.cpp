#include <filesystem>

#include <llvm/ADT/StringSet.h>

#include "weft/codegen/aot/embedded.h"
#include "weft/codegen/aot/header.h"
#include "weft/codegen/aot/link.h"
#include "weft/codegen/aot/tables.h"
#include "weft/codegen/files.h"
#include "weft/codegen/float_mode.h"
#include "weft/ir/graph/sym_algebra.h"
#include "weft/runtime/check.h"

namespace weft::codegen {
namespace {

/// Folds and packs the weights, by running the prologue in this process.
std::vector<BufferRef> prepare_weights(const graph::Graph& graph, size_t states,
                                       mlir::func::FuncOp prologue) {
  if (!prologue) return {};
  std::vector<Program::Input> inputs;
  std::vector<BufferRef> downloads;
  for (size_t arguments = 0; const graph::Graph::Entry& entry : graph.entries()) {
    if (!entry.is_argument() || ++arguments <= states) continue;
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

std::vector<Platform> platforms_of(llvm::StringRef target) {
  const auto generic = [](int level) { return Platform::for_cpu(cpu::Target::generic(level)); };
  if (target == "native") return {Platform::of(kCPU)};
  if (target == "x86-64") return {generic(4), generic(3), generic(2)};
  if (target == "x86-64-v2" || target == "x86-64-v3" || target == "x86-64-v4")
    return {generic(target.back() - '0')};
  if (target == "aarch64") {
    WEFT_CHECK(
        !aot::core_object(/*is_aarch64=*/true).empty(),
        "compile: the target aarch64 needs a Weft that was built with aarch64-linux-gnu-g++");
    return {generic(cpu::Target::kAArch64)};
  }
  WEFT_CHECK(
      target.consume_front("cuda:"), "compile: there is no target '", target.str(),
      "'; there are x86-64, x86-64-v2, x86-64-v3, x86-64-v4, native, aarch64 and cuda:sm_NN");
  return {Platform::gpu(target.str())};
}

/// Adds the named dimensions of `inputs` to `all`, which has those of other entry points.
void add_dimensions(std::vector<std::string>& all, llvm::ArrayRef<aot::PortDescription> inputs,
                    mlir::func::FuncOp function) {
  llvm::StringSet own;
  for (const aot::PortDescription& input : inputs) {
    for (const SymInt& size : input.shape) {
      const sym::Atom* atom = sym::as_atom(size);
      if (atom == nullptr || atom->kind != sym::Atom::Kind::kSymbol) continue;
      own.insert(atom->name);
      if (!llvm::is_contained(all, atom->name)) all.push_back(atom->name);
    }
  }
  ir::for_each_symbol(function, [&](const std::string& name) {
    WEFT_CHECK(own.contains(name) || !llvm::is_contained(all, name), "the dimension '", name,
               "' is the size of no input");
  });
}

/// Those that code is generated for, once each.
std::vector<const NamedKernel*> kernels_of(const aot::Contents& contents, size_t platform) {
  std::vector<const NamedKernel*> kernels;
  llvm::StringSet seen;
  for (const aot::CompiledEntry& entry : contents.entries) {
    for (const NamedKernel& kernel : entry.plans[platform].kernels) {
      if (!kernel.is_routine && seen.insert(kernel.name).second) kernels.push_back(&kernel);
    }
  }
  return kernels;
}

}  // namespace

struct Artifact::Parts {
  aot::Contents contents;
  Explanation explanation;
  std::string mlir;
};

Artifact::Artifact(const std::string& target, const std::vector<BufferRef>& initial_states)
    : parts_(std::make_unique<Parts>()) {
  aot::Contents& contents = parts_->contents;
  contents.platforms = platforms_of(target);
  for (const BufferRef& state : initial_states)
    contents.states.append_range(std::array{contents.data.add(state), state->size()});
}

Artifact::~Artifact() = default;

void Artifact::add(const EntryPoint& entry, const graph::Graph& graph) {
  const DefaultFloatMode mode;
  aot::Contents& contents = parts_->contents;
  const auto describe = [&](const std::vector<std::string>& names, std::span<const int32_t> roots) {
    std::vector<aot::PortDescription> ports;
    for (const auto [name, root] : llvm::zip(names, roots)) {
      const graph::Node& node = *graph.entries()[root].node;
      WEFT_CHECK(node.rank() <= WEFT_MAX_RANK, "compile: '", name, "' has ", node.rank(),
                 " dimensions, and the limit is ", int{WEFT_MAX_RANK});
      ports.push_back({name, node.shape, node.dtype});
    }
    return ports;
  };
  aot::CompiledEntry& compiled = contents.entries.emplace_back(
      entry.name, describe(entry.inputs, graph.roots()),
      describe(entry.outputs, graph.roots().last(entry.outputs.size())), entry.read, entry.written);

  const Optimized optimized(graph, graph.roots().last(entry.written.size() + entry.outputs.size()),
                            entry.inputs.size() + entry.read.size(), contents.platforms[0].machine);
  add_dimensions(contents.dimensions, compiled.inputs, optimized.main());
  for (const Platform& platform : contents.platforms) {
    compiled.plans.push_back(
        make_plan(optimized.main(), platform.scheduler,
                  {entry.inputs, entry.outputs, contents.dimensions, entry.conditions}));
  }
  for (const BufferRef& weight : prepare_weights(graph, entry.read.size(), optimized.prologue()))
    compiled.weights.push_back(contents.data.add(weight));

  const Explanation& own = compiled.plans[0].explanation;
  parts_->explanation.kernels.append_range(own.kernels);
  parts_->explanation.arena_bytes = sym::envelope(parts_->explanation.arena_bytes, own.arena_bytes);
  llvm::raw_string_ostream out(parts_->mlir);
  optimized.main()->getParentOp()->print(out, mlir::OpPrintingFlags().assumeVerified());
}

const Explanation& Artifact::explanation() const { return parts_->explanation; }

std::string Artifact::emit(const std::string& form) const {
  if (form == "mlir") return parts_->mlir;
  const Platform& platform = parts_->contents.platforms[0];
  WEFT_CHECK(form == "llvm" || form == "asm" || form == "ptx", "emit: there is no form '", form,
             "'; there are mlir, llvm, asm and ptx");
  WEFT_CHECK(form != "ptx" || platform.device == kCUDA,
             "emit: ptx needs a target such as cuda:sm_90");
  return platform.print(kernels_of(parts_->contents, 0),
                        form == "llvm" ? Output::kLlvm : Output::kAssembly);
}

void Artifact::save(const std::string& path, bool embeds_weights) const {
  const aot::Contents& contents = parts_->contents;
  const std::filesystem::path library(path);
  const auto beside = [&](const char* extension) {
    return std::filesystem::path(library).replace_extension(extension);
  };
  const bool is_static = library.extension() == ".a";
  WEFT_CHECK(is_static || library.extension() == ".so",
             "save: the path of a compiled model must end in .so or .a, but is '", path, "'");
  WEFT_CHECK(embeds_weights || !is_static, "save: a static library must embed its weights");
  const std::string name = aot::identifier(library.stem());
  WEFT_CHECK(name != "weft" && name != "weft_artifact", "save: the name '", name,
             "' is Weft's own; choose another for the model");
  WEFT_CHECK(aot::may_replace_header(beside(".h")), "save: the model's header would replace '",
             beside(".h").string(), "', which Weft did not write");

  std::vector<std::string> objects;
  llvm::StringMap<std::string> ptx;
  for (const auto [position, platform] : llvm::enumerate(contents.platforms)) {
    const std::vector<const NamedKernel*> kernels = kernels_of(contents, position);
    for (auto [kernel, code] : llvm::zip(kernels, platform.compile(kernels)))
      (platform.device == kCUDA ? ptx[kernel->name] : objects.emplace_back()) = std::move(code);
  }
  objects.push_back(aot::tables_object(
      contents, ptx,
      embeds_weights ? std::nullopt : std::optional(beside(".weights").filename().string())));

  const bool is_aarch64 = contents.platforms[0].target.level == cpu::Target::kAArch64;
  const Pieces data = contents.data.pieces();
  const aot::Library linked = aot::link_library(
      objects, {name + "_model", is_aarch64, is_static, embeds_weights ? data : Pieces{data[0]}});
  const std::string header = aot::write_header(name, contents);
  std::vector<FileContents> files{{library, linked.pieces}, {beside(".h"), {header}}};
  if (!embeds_weights) files.push_back({beside(".weights"), data});
  llvm::Error error = write_files(files);
  WEFT_CHECK(!error, "save: cannot write ", llvm::toString(std::move(error)));
}

}  // namespace weft::codegen
