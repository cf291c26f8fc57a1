#pragma once

#include "simulator/api.h"

namespace weft::simulator {

#define WEFT_DECLARE(name, symbol, ...) extern "C" Result symbol(__VA_ARGS__);
// NOLINTNEXTLINE(readability-identifier-naming): the names are NVIDIA's
WEFT_DRIVER_FUNCTIONS(WEFT_DECLARE)
#undef WEFT_DECLARE

}  // namespace weft::simulator
