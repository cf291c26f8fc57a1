#pragma once

#include <string>

#include "weft/codegen/plan.h"
#include "weft/runtime/core/schedule.h"

namespace weft::codegen::nvptx {

using core::kBlockThreads;

passes::Machine machine();

/// `architecture` is a name such as "sm_90".
Scheduler scheduler(const std::string& architecture);

inline bool overlaps_kernels(const std::string& architecture) { return architecture == "sm_90a"; }

/// PTX with one entry for each phase. Its parameters are the kernel's buffers, its symbols and, if
/// kernels overlap, whether it is `Overlap::kWaiting`.
std::string compile(const NamedKernel& kernel, const std::string& architecture);

/// All the kernels of a plan in one module.
std::string compile(const Plan& plan, const std::string& architecture);

}  // namespace weft::codegen::nvptx
