#pragma once

#include "weft/codegen/aot/contents.h"

namespace weft::codegen::aot {

/// `text` as a C identifier.
std::string identifier(const std::string& text);

/// The C header of the model `name`, which is an identifier.
std::string write_header(const std::string& name, const Contents& contents);

}  // namespace weft::codegen::aot
