#pragma once

#include <memory>
#include <string>
#include <vector>

#include "weft/codegen/plan.h"
#include "weft/runtime/program.h"

/// From a plan to code for this machine, through the disk cache.
namespace weft::codegen {

const Scheduler& host_scheduler();

/// A relocatable object for each kernel. Those not in the cache are compiled in parallel.
std::vector<std::string> compile_objects(llvm::ArrayRef<const NamedKernel*> kernels);
int64_t kernels_compiled();

std::shared_ptr<const Program> load_program(const Plan& plan);

void save_program(const std::string& key, const Plan& plan);
/// Null unless the program and all its kernels are in the cache.
std::shared_ptr<const Program> find_saved_program(const std::string& key);

}  // namespace weft::codegen
