#pragma once

#include "weft/codegen/backend.h"

namespace weft::codegen::nvptx {

/// What the names in libdevice start with.
inline constexpr llvm::StringLiteral kLibraryPrefix = "__nv_";

const Backend& backend();

}  // namespace weft::codegen::nvptx
