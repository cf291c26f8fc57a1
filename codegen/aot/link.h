#pragma once

#include <string>
#include <vector>

#include <llvm/Support/MemoryBuffer.h>

#include "weft/codegen/files.h"

namespace weft::codegen::aot {

inline constexpr llvm::StringLiteral kDataSection = ".weft_data";

struct LinkOptions {
  /// The one symbol that the library shows.
  std::string entry;
  bool is_aarch64, is_static;
  /// What `kDataSection` is to hold, of which the objects have the first piece.
  Pieces data;
};

struct Library {
  Pieces pieces;
  /// Holds those that are not the data's.
  std::unique_ptr<llvm::MemoryBuffer> linked;
};

/// A library made of `objects` and the runtime's core.
Library link_library(const std::vector<std::string>& objects, const LinkOptions& options);

}  // namespace weft::codegen::aot
