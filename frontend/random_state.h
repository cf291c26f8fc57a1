#pragma once

#include "weft/frontend/tensor.h"

namespace weft {

/// The generator's seed and its count of draws, as two int64s. They serve every device.
Tensor get_rng_state();
void set_rng_state(const Tensor& state);

}  // namespace weft
