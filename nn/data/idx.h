#pragma once

#include <string>

#include "weft/frontend/tensor.h"

namespace weft::data {

/// Reads a file in MNIST's IDX format, gzipped or not, as a tensor of the file's own dtype and
/// shape. A file that is missing or damaged is an error that names it and the cause.
Tensor load_idx(const std::string& path);

}  // namespace weft::data
