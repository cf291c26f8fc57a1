#pragma once

#include "weft/frontend/ops.h"
#include "weft/nn/module.h"

namespace weft::nn {

struct LinearOptions {
  bool bias = true;
};

struct Linear : Module<Linear> {
  Linear(int64_t in_features, int64_t out_features, LinearOptions options = {})
      : weight(uniform_parameter({out_features, in_features}, in_features)),
        bias(options.bias ? uniform_parameter({out_features}, in_features) : Tensor()) {}

  Tensor forward(const Tensor& input) const { return linear(input, weight, bias); }

  Tensor weight, bias;
  WEFT_MEMBERS(weight, bias)
};

}  // namespace weft::nn
