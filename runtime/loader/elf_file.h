#pragma once

#include <cstdint>
#include <string>

namespace weft::runtime {

/// The offset of a library's entry point. It throws for a file that the system's loader could not
/// map whole, since that would end the process.
uint64_t read_entry_point(const std::string& path);

}  // namespace weft::runtime
