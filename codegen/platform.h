#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weft/codegen/cpu/target.h"
#include "weft/codegen/plan.h"
#include "weft/runtime/program.h"

namespace weft::codegen {

/// What code is generated for: a kind of CPU, or one architecture of GPU.
class Platform {
 public:
  /// This process's own CPU or GPU.
  static const Platform& of(DeviceType device);
  static Platform for_cpu(const cpu::Target& target);
  /// `architecture` is a name such as "sm_90". Compiling for it needs no GPU.
  static Platform gpu(const std::string& architecture);

  DeviceType device;
  /// For a GPU, that of its host.
  cpu::Target target;
  std::string architecture;
  passes::Machine machine;
  Scheduler scheduler;

  /// A relocatable object, or PTX, for each kernel, from the disk cache or compiled in parallel.
  std::vector<std::string> compile(llvm::ArrayRef<const NamedKernel*> kernels) const;
  /// The kernels as text.
  std::string print(llvm::ArrayRef<const NamedKernel*> kernels, Output output) const;

  std::shared_ptr<const Program> load(const Plan& plan) const;
  /// Null unless the program that `save_program` stored, and all its kernels, are in the disk
  /// cache.
  std::shared_ptr<const Program> find_saved(const std::string& key) const;
};

void save_program(const std::string& key, const Plan& plan);

int64_t kernels_compiled();

}  // namespace weft::codegen
