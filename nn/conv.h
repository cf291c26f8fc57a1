#pragma once

#include "weft/frontend/ops.h"
#include "weft/nn/module.h"

namespace weft::nn {

struct ConvOptions {
  IntList stride = 1;
  IntList padding = 0;
  IntList dilation = 1;
  int64_t groups = 1;
  bool bias = true;
};

struct Conv2d : Module<Conv2d> {
  Conv2d(int64_t in_channels, int64_t out_channels, const IntList& kernel_size,
         ConvOptions given = {});

  Tensor forward(const Tensor& input) const {
    return conv2d(input, weight, bias, options.stride, options.padding, options.dilation,
                  options.groups);
  }

  ConvOptions options;
  Tensor weight, bias;
  WEFT_MEMBERS(weight, bias)
};

}  // namespace weft::nn
