#pragma once

#include <string>

#include "weft/codegen/plan.h"

namespace weft::codegen::nvptx {

/// Every phase runs on a one-dimensional grid of any number of blocks of this size.
inline constexpr int64_t kBlockThreads = 256;

passes::Machine machine();

/// `architecture` is a name such as "sm_90".
Scheduler scheduler(const std::string& architecture);

/// PTX with one entry for each phase. Its parameters are the kernel's buffers, then its symbols.
std::string compile(const NamedKernel& kernel, const std::string& architecture);

/// All the kernels of a plan in one module.
std::string compile(const Plan& plan, const std::string& architecture);

}  // namespace weft::codegen::nvptx
