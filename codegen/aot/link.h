#pragma once

#include <string>
#include <vector>

namespace weft::codegen::aot {

struct LinkOptions {
  /// The one symbol that the library shows.
  std::string entry;
  bool is_aarch64, is_static;
};

/// The bytes of a library made of `objects` and the runtime's core.
std::string link_library(std::vector<std::string> objects, const LinkOptions& options);

}  // namespace weft::codegen::aot
