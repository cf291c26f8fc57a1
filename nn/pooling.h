#pragma once

#include "weft/frontend/ops.h"
#include "weft/nn/module.h"

namespace weft::nn {

struct MaxPoolOptions {
  IntList stride{};  ///< The kernel's size, if not given.
  IntList padding = 0;
  IntList dilation = 1;
};

struct MaxPool2d : Module<MaxPool2d> {
  explicit MaxPool2d(IntList kernel_size, MaxPoolOptions options = {})
      : kernel_size(std::move(kernel_size)), options(std::move(options)) {}

  Tensor forward(const Tensor& input) const {
    return max_pool2d(input, kernel_size, options.stride, options.padding, options.dilation);
  }

  IntList kernel_size;
  MaxPoolOptions options;
};

}  // namespace weft::nn
