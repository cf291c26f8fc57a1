#pragma once

#include "weft/frontend/ops.h"
#include "weft/nn/module.h"

namespace weft::nn {

struct ReLU : Module<ReLU> {
  static Tensor forward(const Tensor& input) { return relu(input); }
};

}  // namespace weft::nn
