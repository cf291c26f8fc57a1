#pragma once

#include <filesystem>

#include "weft/frontend/onnx/model.h"

namespace weft::onnx {

/// Decodes a file and its external data. Errors give only the cause.
Model parse_model(const std::filesystem::path& path);

}  // namespace weft::onnx
