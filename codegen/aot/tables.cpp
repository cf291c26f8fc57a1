// Each function here gives the words of the struct of its name in runtime/core/artifact.h or abi.h.

#include "weft/codegen/aot/tables.h"

#include <llvm/IR/Constants.h>

#include "weft/codegen/aot/link.h"
#include "weft/codegen/lower.h"
#include "weft/runtime/check.h"
#include "weft/runtime/core/artifact.h"

namespace weft::codegen::aot {
namespace {

using Word = llvm::Constant*;
using Words = std::vector<Word>;

class TableWriter {
 public:
  TableWriter(const Contents& contents, const llvm::StringMap<std::string>& ptx)
      : contents_(contents), ptx_(ptx) {}

  std::string write(const std::optional<std::string>& data_file) && {
    const bool is_for_gpu = contents_.platforms[0].device == kCUDA;
    llvm::GlobalVariable* data = define(
        llvm::ConstantDataArray::getString(context_, contents_.data.identity(), /*AddNull=*/false),
        core::kAlignment);
    data->setSection(kDataSection);
    const Words artifact{
        count(contents_.entries),
        count(contents_.dimensions),
        table(contents_.entries, [&](const CompiledEntry& each) { return entry(each); }),
        table(contents_.dimensions, [&](const std::string& name) { return Words{text(name)}; }),
        external(is_for_gpu ? "weft_make_cuda_engine" : "weft_make_cpu_engine"),
        table(llvm::seq(contents_.platforms.size()), [&](size_t i) { return variant(i); }),
        count(contents_.platforms),
        table(contents_.entries, [&](const CompiledEntry& each) { return bindings(each); }),
        integers(contents_.states),
        integer(std::ssize(contents_.states) / 2),
        data,
        integer(contents_.data.size()),
        data_file ? text(*data_file) : integer(0)};
    WEFT_ASSERT(artifact.size() * sizeof(int64_t) == sizeof(core::Artifact));
    llvm::GlobalVariable* root = define(llvm::ConstantStruct::getAnon(artifact));
    root->setName("weft_artifact");
    root->setLinkage(llvm::GlobalValue::ExternalLinkage);

    const std::unique_ptr<llvm::TargetMachine> machine =
        contents_.platforms[0].target.create_machine();
    module_.setTargetTriple(machine->getTargetTriple());
    module_.setDataLayout(machine->createDataLayout());
    return generate_code(module_, *machine, Output::kCode);
  }

 private:
  llvm::GlobalVariable* define(llvm::Constant* value, int64_t alignment = sizeof(int64_t)) {
    auto* global = new llvm::GlobalVariable(module_, value->getType(), /*isConstant=*/true,
                                            llvm::GlobalValue::PrivateLinkage, value);
    global->setAlignment(llvm::Align(alignment));
    return global;
  }

  Word integer(int64_t value) { return types_.getInt64(value); }
  Word count(const auto& range) { return integer(std::ssize(range)); }
  Word integers(llvm::ArrayRef<int64_t> values) {
    return define(llvm::ConstantDataArray::get(context_, values));
  }
  Word text(const std::string& contents) {
    return define(llvm::ConstantDataArray::getString(context_, contents), 1);
  }
  Word external(const std::string& name) {
    return module_.getOrInsertGlobal(name, types_.getInt8Ty());
  }
  Word table(const Words& words) { return define(llvm::ConstantStruct::getAnon(context_, words)); }
  Word table(const auto& items, auto words_of) {
    Words all;
    for (const auto& item : items) llvm::append_range(all, words_of(item));
    return table(all);
  }

  Words input(const PortDescription& port) {
    const auto shape = llvm::map_to_vector(port.shape, [&](const SymInt& size) -> int64_t {
      if (size.is_constant()) return size.constant();
      const auto& names = contents_.dimensions;
      const auto name = llvm::find(names, concat(size));
      return name == names.end() ? INT64_MIN : -1 - (name - names.begin());
    });
    return {text(port.name), integer(static_cast<int64_t>(port.dtype)), count(shape),
            integers(shape)};
  }

  Words entry(const CompiledEntry& entry) {
    return {
        text(entry.name), count(entry.inputs), count(entry.outputs),
        table(entry.inputs, [&](const PortDescription& port) { return input(port); }),
        table(entry.outputs, [&](const PortDescription& port) { return Words{text(port.name)}; })};
  }

  Words bindings(const CompiledEntry& entry) {
    return {integers(entry.read), count(entry.read),       integers(entry.written),
            count(entry.written), integers(entry.weights), count(entry.weights)};
  }

  Words code(const Plan& plan) {
    Words functions;
    Words modules;
    for (const auto& [name, kernel, is_routine] : plan.kernels) {
      const bool is_ptx = ptx_.contains(name);
      Word module = is_ptx ? text(ptx_.at(name)) : integer(0);
      for (size_t phase = 0; phase < kernel.phases.size(); ++phase) {
        const std::string symbol = phase_symbol(name, phase);
        functions.push_back(is_ptx ? text(symbol) : external(symbol));
        modules.push_back(module);
      }
    }
    return {integers(plan.schedule), table(functions), count(functions), table(modules)};
  }

  Words variant(size_t platform) {
    return {integer(contents_.platforms[platform].target.level),
            table(contents_.entries,
                  [&](const CompiledEntry& entry) { return code(entry.plans[platform]); })};
  }

  const Contents& contents_;
  const llvm::StringMap<std::string>& ptx_;
  llvm::LLVMContext context_;
  llvm::Module module_{"tables", context_};
  llvm::IRBuilder<> types_{context_};
};

}  // namespace

std::string tables_object(const Contents& contents, const llvm::StringMap<std::string>& ptx,
                          const std::optional<std::string>& data_file) {
  return TableWriter(contents, ptx).write(data_file);
}

}  // namespace weft::codegen::aot
