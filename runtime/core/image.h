#pragma once

#include "weft/runtime/core/abi.h"

/// The artifact as it lies in this process.
namespace weft::core {

/// Finds the artifact's data, which the first call maps if it is a file, and brings that and the
/// code into memory.
weft_status load_image(const char*& data, char* message);

}  // namespace weft::core
