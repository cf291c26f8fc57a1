#pragma once

#include "weft/codegen/aot/contents.h"

namespace weft::codegen::aot {

/// `text` as a C identifier.
std::string identifier(const std::string& text);

/// The C header of the model `name`, which is an identifier.
std::string write_header(const std::string& name, const Contents& contents);

/// False if the file holds something that `write_header` did not give.
bool may_replace_header(const std::string& path);

}  // namespace weft::codegen::aot
