#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "weft/frontend/tensor.h"

/// Reading images, which are [batch, channels, ...], between their pixels.
namespace weft {

/// One number for each spatial axis, or one for all.
struct ScaleFactors : std::vector<double> {
  ScaleFactors() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  ScaleFactors(double factor) : vector{factor} {}
  ScaleFactors(std::initializer_list<double> factors) : vector(factors) {}
  ScaleFactors(const std::vector<double>& factors) : vector(factors) {}
  // NOLINTEND(google-explicit-constructor)
};

struct InterpolateOptions {
  // Give one of these two.
  Shape size{};
  ScaleFactors scale_factor{};
  /// "nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear" or "bicubic".
  std::string mode = "nearest";
  std::optional<bool> align_corners{};
  bool recompute_scale_factor = false;
  /// For "bilinear" and "bicubic": averages as Pillow does when it shrinks an image.
  bool antialias = false;
};
Tensor interpolate(const Tensor& input, const InterpolateOptions& options);

Tensor upsample_nearest2d(const Tensor& input, const Shape& size);
Tensor upsample_bilinear2d(const Tensor& input, const Shape& size, bool align_corners);
Tensor upsample_bicubic2d(const Tensor& input, const Shape& size, bool align_corners);

struct GridSampleOptions {
  std::string mode = "bilinear";       ///< Or "nearest" or "bicubic".
  std::string padding_mode = "zeros";  ///< Or "border" or "reflection".
  bool align_corners = false;
};
/// `grid` is [batch, height, width, 2] or [batch, depth, height, width, 3]. It holds x, y and z,
/// which span the input from -1 to 1.
Tensor grid_sample(const Tensor& input, const Tensor& grid, const GridSampleOptions& options = {});
/// The same, with the modes numbered in the order above.
Tensor grid_sampler(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                    int64_t padding_mode, bool align_corners);

/// The grid for an output of `size`, from matrices that are [batch, 2, 3] or [batch, 3, 4].
Tensor affine_grid(const Tensor& theta, const Shape& size, bool align_corners = false);
inline Tensor affine_grid_generator(const Tensor& theta, const Shape& size, bool align_corners) {
  return affine_grid(theta, size, align_corners);
}

}  // namespace weft
