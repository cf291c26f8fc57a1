#pragma once

#include "weft/frontend/files/disk.h"
#include "weft/frontend/files/elements.h"

/// NumPy's .npz: a zip archive with a .npy member for each name.
namespace weft::files {

bool looks_like_zip(std::string_view file);

TensorMap read_npz(std::string_view file);

/// Stores the arrays without compression, as `numpy.savez` does.
void write_npz(const std::vector<Entry>& entries, Replacement& file);

}  // namespace weft::files
