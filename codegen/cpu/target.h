#pragma once

#include <string>

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>
#include <mlir/IR/MLIRContext.h>

#include "weft/codegen/backend.h"
#include "weft/codegen/loops.h"
#include "weft/codegen/output.h"
#include "weft/passes/machine.h"

namespace weft::codegen::cpu {

/// A CPU to generate code for.
struct Target {
  static constexpr int kAArch64 = 0;

  /// That, or a level of the x86-64 psABI: 2 has SSE4.2, 3 has AVX2 and FMA, 4 has AVX-512.
  int level;
  std::string tuned_for;
  passes::Machine machine;

  static const Target& host();
  /// Any CPU of the level.
  static Target generic(int level);

  /// Everything about the target that the generated code depends on.
  std::string key() const;
  std::unique_ptr<llvm::TargetMachine> create_machine() const;
};

const Backend& backend_for(const Target& target);

std::vector<Phase> schedule(Formula& formula, const passes::Machine& machine);

/// Compiles kernels to relocatable objects, one at a time. Each phase is a `core::KernelFunction`.
class KernelCompiler {
 public:
  explicit KernelCompiler(const Target& target);
  std::string compile(const ScheduledKernel& kernel, const std::string& name,
                      Output output = Output::kCode);

 private:
  const Target& target_;
  mlir::MLIRContext context_{mlir::MLIRContext::Threading::DISABLED};
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace weft::codegen::cpu
