#pragma once

#include "weft/frontend/ops.h"
#include "weft/nn/module.h"

namespace weft::nn {

namespace functional {
using weft::linear;
}

struct LinearOptions {
  bool bias = true;
};

struct Linear : Module<Linear> {
  Linear(int64_t in_features, int64_t out_features, LinearOptions options = {});

  Tensor forward(const Tensor& input) const { return linear(input, weight, bias); }
  std::string extra_repr() const override;

  Tensor weight, bias;
  WEFT_MEMBERS(weight, bias)
};

}  // namespace weft::nn
