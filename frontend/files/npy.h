#pragma once

#include <functional>

#include "weft/frontend/files/elements.h"

/// NumPy's .npy: a magic string, a version, a Python dictionary as the header, then the elements.
namespace weft::files {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Reads an array of `size` bytes in all. `read` fills its argument with the next ones, or throws.
Tensor read_npy(uint64_t size, const std::function<void(std::span<char>)>& read);
Tensor read_npy(std::string_view file);

/// Everything that precedes the elements.
std::string npy_header(const Entry& entry);

}  // namespace weft::files
