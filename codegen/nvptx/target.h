#pragma once

#include <string>

#include "weft/codegen/output.h"
#include "weft/codegen/plan.h"
#include "weft/runtime/core/schedule.h"

namespace weft::codegen::nvptx {

using core::kBlockThreads;

passes::Machine machine();

/// Throws unless `name` is one such as "sm_90".
void check_architecture(const std::string& name);

Scheduler scheduler(const std::string& architecture);

/// PTX with one entry for each phase. Its parameters are the kernel's buffers, then its symbols.
std::string compile(llvm::ArrayRef<const NamedKernel*> kernels, const std::string& architecture,
                    Output output = Output::kCode);

}  // namespace weft::codegen::nvptx
