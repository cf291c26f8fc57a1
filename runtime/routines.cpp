#include "weft/runtime/routines.h"

#include <array>

#include "weft/runtime/core/sort.h"

namespace weft {

std::span<const Routine> routines() {
  static constexpr std::array kRoutines{Routine{"weft_sort_order", core::weft_sort_order}};
  return kRoutines;
}

}  // namespace weft
