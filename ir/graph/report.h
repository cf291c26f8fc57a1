#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "weft/ir/graph/shape.h"

/// What the compiler tells its users.
namespace weft {

struct KernelReport {
  std::vector<std::string> ops;  ///< Without views and constants.
  std::vector<Shape> stored;     ///< The shape of each result.
  std::string reason;  ///< Why the first result is stored rather than fused into its users.
  std::string schedule;
};

struct Explanation {
  std::vector<KernelReport> kernels;
  SymInt arena_bytes;  ///< The memory for the values between kernels.
};

std::ostream& operator<<(std::ostream& out, const Explanation& explanation);

/// Counts since the process started.
struct CompileStats {
  int64_t programs_compiled;  ///< Graphs that went through the passes.
  int64_t kernels_compiled;   ///< Kernels that went through LLVM.
  int64_t programs_loaded;    ///< Programs found in the disk cache.
};

}  // namespace weft
