#pragma once

#include <string>
#include <vector>

namespace weft::codegen::aot {

/// Links `objects` with the runtime's core, and returns a shared library that exports the model as
/// `entry` and nothing else. It needs no system toolchain.
std::string link_library(const std::vector<std::string>& objects, const std::string& entry);

}  // namespace weft::codegen::aot
