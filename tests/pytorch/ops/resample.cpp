#include "pytorch/table.h"

namespace weft::test {
namespace {

Tensor upsample(In x, const Shape& size, const std::vector<double>& factors, std::string_view mode,
                std::optional<bool> align_corners, bool recompute, bool antialias) {
  return nn::Upsample({size, factors, std::string(mode), align_corners, recompute, antialias})(x);
}

Tensor sample(In x, In grid, std::string_view mode, std::string_view padding, bool align_corners) {
  return grid_sample(x, grid, {std::string(mode), std::string(padding), align_corners});
}

// clang-format off
OP(interpolate, &upsample)
OP(grid_sample, &sample)
FUNCTION(affine_grid)
// clang-format on

}  // namespace
}  // namespace weft::test
