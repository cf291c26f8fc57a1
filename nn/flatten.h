#pragma once

#include "weft/frontend/ops.h"
#include "weft/nn/module.h"

namespace weft::nn {

struct FlattenOptions {
  int64_t start_dim = 1;
  int64_t end_dim = -1;
};

struct Flatten : Module<Flatten> {
  Flatten() = default;
  explicit Flatten(FlattenOptions options) : options(options) {}

  Tensor forward(const Tensor& input) const {
    return flatten(input, options.start_dim, options.end_dim);
  }

  FlattenOptions options;
};

struct Unflatten : Module<Unflatten> {
  Unflatten(int64_t dim, Shape sizes) : dim(dim), sizes(std::move(sizes)) {}

  Tensor forward(const Tensor& input) const { return unflatten(input, dim, sizes); }

  int64_t dim;
  Shape sizes;
};

}  // namespace weft::nn
