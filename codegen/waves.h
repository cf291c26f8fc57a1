#pragma once

#include <span>
#include <vector>

#include "weft/runtime/core/schedule.h"

namespace weft::codegen {

/// Bytes of a port, of the arena or of the workspace that a step touches.
struct Touch {
  int64_t base;
  bool writes;
  int64_t begin = 0, end = INT64_MAX;
};
using Footprint = std::vector<Touch>;

/// Reorders each run of launches into waves whose kernels can all work at once, and marks them so.
/// Steps with no footprint stay where they are.
void order_in_waves(std::span<core::Step> steps, std::span<const Footprint> footprints);

}  // namespace weft::codegen
