#pragma once

#include "weft/frontend/ops.h"
#include "weft/nn/module.h"

namespace weft::nn {

struct Dropout : Module<Dropout> {
  explicit Dropout(double p = 0.5) : p(p) {}

  Tensor forward(const Tensor& input) const { return dropout(input, p, is_training()); }

  double p;
};

}  // namespace weft::nn
