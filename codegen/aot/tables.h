#pragma once

#include <llvm/ADT/StringMap.h>

#include "weft/codegen/aot/contents.h"

namespace weft::codegen::aot {

/// An object that defines `weft_artifact`. `ptx` has a GPU's kernels by name. Of the data, it has
/// only the identity.
std::string tables_object(const Contents& contents, const llvm::StringMap<std::string>& ptx,
                          const std::optional<std::string>& data_file);

}  // namespace weft::codegen::aot
