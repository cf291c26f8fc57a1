#include "weft/codegen/cpu/target.h"

#include <unistd.h>

#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include "weft/codegen/access.h"
#include "weft/codegen/attention_match.h"
#include "weft/codegen/cpu/block.h"
#include "weft/codegen/cpu/winograd.h"
#include "weft/codegen/dump.h"
#include "weft/codegen/lower.h"
#include "weft/runtime/check.h"
#include "weft/runtime/core/cpu_level.h"

namespace weft::codegen::cpu {
namespace {

/// Enough for any machine's threads, and few enough that adding them up takes no time.
constexpr int64_t kMostPartialResults = 64;

Target detect_host() {
  int level = core::cpu_level();
  if (const std::optional<std::string>& name = settings().cpu) {
    WEFT_CHECK(*name == "x86-64-v2" || *name == "x86-64-v3" || *name == "x86-64-v4",
               "WEFT_CPU must be x86-64-v2, x86-64-v3 or x86-64-v4, not '", *name, "'");
    level = std::min(level, name->back() - '0');
  }
  WEFT_CHECK(level >= 2, "Weft needs a CPU with SSE4.2");
  Target host = Target::generic(level);
  host.tuned_for = llvm::sys::getHostCPUName();
  host.machine.l2_bytes = std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), int64_t{256} << 10);
  return host;
}

/// Gives a phase the signature of `core::KernelFunction`.
void add_entry(llvm::Function* phase, const Target& target, bool streams) {
  llvm::IRBuilder<> types(phase->getContext());
  auto* type = llvm::FunctionType::get(
      types.getVoidTy(), {types.getPtrTy(), types.getInt64Ty(), types.getInt64Ty()}, false);
  llvm::Function* entry =
      wrap(phase, type, [&](llvm::IRBuilderBase& builder, llvm::Function* wrapper) {
        llvm::SmallVector<llvm::Value*> arguments;
        for (const llvm::Argument& argument : llvm::drop_end(phase->args(), 2)) {
          llvm::Value* slot = builder.CreateConstGEP1_64(builder.getInt64Ty(), wrapper->getArg(0),
                                                         argument.getArgNo());
          arguments.push_back(builder.CreateLoad(argument.getType(), slot));
        }
        arguments.append({wrapper->getArg(1), wrapper->getArg(2)});
        return arguments;
      });
  if (streams && target.level != Target::kAArch64) {
    // Streamed stores are not ordered with the release that ends the worker's share.
    for (llvm::BasicBlock& block : *entry) {
      if (llvm::isa<llvm::ReturnInst>(block.getTerminator()))
        llvm::IRBuilder<>(block.getTerminator())
            .CreateIntrinsic(llvm::Intrinsic::x86_sse_sfence, {});
    }
  }
  entry->addFnAttr("tune-cpu", target.tuned_for);
  entry->addFnAttr("prefer-vector-width", std::to_string(8 * target.machine.vector_bytes));
}

}  // namespace

const Target& Target::host() {
  static const Target& target = *new Target(detect_host());
  return target;
}

Target Target::generic(int level) {
  if (level == kAArch64) return {level, "generic", {16, 32, int64_t{512} << 10}};
  const bool has_avx512 = level == 4;
  return {level,
          "generic",
          {int64_t{4} << level, has_avx512 ? 32 : 16, int64_t{has_avx512 ? 1024 : 512} << 10}};
}

std::string Target::key() const {
  return concat("level ", level, ' ', tuned_for, ' ', machine.l2_bytes);
}

std::unique_ptr<llvm::TargetMachine> Target::create_machine() const {
  if (level == kAArch64)
    return create_target_machine("aarch64-unknown-linux-gnu", "generic", "+neon");
  return create_target_machine("x86_64-unknown-linux-gnu", concat("x86-64-v", level),
                               level >= 3 ? "+prfchw" : "");
}

std::vector<Phase> schedule(Formula& formula, const passes::Machine& machine) {
  if (!has_attention(formula)) {
    split_at_guards(formula);
    split_long_reductions(formula, kMostPartialResults);
  }
  std::vector<Phase> phases;
  for (const Nest& nest : formula.nests) {
    if (std::vector<Phase> fast = schedule_winograd(formula, machine, nest); !fast.empty()) {
      phases.append_range(std::views::as_rvalue(fast));
      continue;
    }
    Phase& phase = phases.emplace_back();
    const Context context{formula, phase, machine};
    std::optional<Statements> special = schedule_attention(context, nest);
    if (!special) special = schedule_product(context, nest);
    phase.body = special ? *std::move(special) : schedule_shared_block(context, whole_block(nest));
  }
  return phases;
}

KernelCompiler::KernelCompiler(const Target& target)
    : target_(target), machine_(target.create_machine()) {
  context_.loadDialect<mlir::LLVM::LLVMDialect>();
}

std::string KernelCompiler::compile(const ScheduledKernel& kernel, const std::string& name,
                                    Output output) {
  const mlir::OwningOpRef<mlir::ModuleOp> loops =
      emit_kernel(context_, kernel, name, backend_for(target_));
  dump(name + ".mlir", [&](llvm::raw_ostream& out) { loops.get().print(out); });

  llvm::LLVMContext llvm_context;
  llvm_context.setDiscardValueNames(true);
  const std::unique_ptr<llvm::Module> module = lower_to_llvm(*loops, llvm_context, *machine_);
  for (size_t phase = 0; phase < kernel.phases.size(); ++phase)
    add_entry(module->getFunction(phase_symbol(name, phase)), target_,
              !kernel.phases[phase].streamed.empty());
  dump(name + ".s", [&](llvm::raw_ostream& out) {
    out << generate_code(*llvm::CloneModule(*module), *machine_, Output::kAssembly);
  });
  return generate_code(*module, *machine_, output);
}

}  // namespace weft::codegen::cpu
