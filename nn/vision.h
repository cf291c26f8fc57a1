#pragma once

#include "weft/frontend/ops.h"
#include "weft/frontend/ops/resample.h"
#include "weft/frontend/ops/spatial.h"
#include "weft/nn/module.h"

namespace weft::nn {

namespace functional {
using weft::affine_grid, weft::grid_sample, weft::interpolate, weft::pad, weft::pixel_shuffle,
    weft::pixel_unshuffle;
}  // namespace functional

struct Upsample : Module<Upsample> {
  explicit Upsample(InterpolateOptions options) : options(std::move(options)) {}

  Tensor forward(const Tensor& input) const { return interpolate(input, options); }

  InterpolateOptions options;
};

struct PixelShuffle : Module<PixelShuffle> {
  explicit PixelShuffle(int64_t upscale_factor) : upscale_factor(upscale_factor) {}

  Tensor forward(const Tensor& input) const { return pixel_shuffle(input, upscale_factor); }

  int64_t upscale_factor;
};

struct PixelUnshuffle : Module<PixelUnshuffle> {
  explicit PixelUnshuffle(int64_t downscale_factor) : downscale_factor(downscale_factor) {}

  Tensor forward(const Tensor& input) const { return pixel_unshuffle(input, downscale_factor); }

  int64_t downscale_factor;
};

}  // namespace weft::nn
