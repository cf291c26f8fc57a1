#pragma once

#include <string>
#include <vector>

#include "weft/codegen/plan.h"

namespace weft::codegen::nvptx {

/// Phases for a one-dimensional grid of any size whose blocks hold whole warps.
std::vector<Phase> schedule(Formula& formula);

/// PTX with one entry for each phase. Its parameters are the kernel's buffers, then its symbols.
std::string compile(const Plan& plan, const std::string& architecture);

}  // namespace weft::codegen::nvptx
