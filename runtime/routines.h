#pragma once

#include <span>
#include <string_view>

#include "weft/runtime/core/schedule.h"

namespace weft {

/// A kernel that is written by hand. Its arguments are the addresses of its inputs, its result and
/// its workspace, then the integers that the graph gives it. An artifact links it by its name.
struct Routine {
  std::string_view name;
  core::KernelFunction function;
};

std::span<const Routine> routines();

}  // namespace weft
