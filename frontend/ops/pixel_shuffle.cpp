#include "weft/frontend/ops/spatial.h"
#include "weft/frontend/primitives.h"
#include "weft/runtime/check.h"

namespace weft {
namespace {

constexpr int64_t kLargestFactor = int64_t{1} << 30;

/// The channels, the height and the width.
Shape image_shape(const char* op, const Tensor& input, int64_t factor) {
  WEFT_CHECK(input.dim() >= 3, op, ": expected at least 3 dimensions, got shape ",
             input.sym_sizes());
  WEFT_CHECK(factor >= 1 && factor <= kLargestFactor, op, ": the factor must be positive, but is ",
             factor);
  return input.sym_sizes().last(3);
}

/// Splits the last three axes into `parts`, reorders those, and merges them into `merged`.
Tensor regroup(const Tensor& input, const Shape& parts, const IntList& order, const Shape& merged) {
  const Shape batch = input.sym_sizes().first(input.dim() - 3);
  IntList axes = axis_range(batch.ssize());
  for (const int64_t part : order) axes.push_back(batch.ssize() + part);
  const detail::Value split = detail::reshape(input.value(), followed_by(batch, parts));
  return Tensor(detail::reshape(detail::permute(split, axes), followed_by(batch, merged))).clone();
}

}  // namespace

Tensor pixel_shuffle(const Tensor& input, int64_t upscale_factor) {
  const int64_t r = upscale_factor;
  const Shape image = image_shape("pixel_shuffle", input, r);
  WEFT_CHECK(image[0] % (r * r) == 0, "pixel_shuffle: the channels of shape ", input.sym_sizes(),
             " are no multiple of the square of ", r);
  const SymInt channels = image[0] / (r * r);
  return regroup(input, {channels, r, r, image[1], image[2]}, {0, 3, 1, 4, 2},
                 {channels, image[1] * r, image[2] * r});
}

Tensor pixel_unshuffle(const Tensor& input, int64_t downscale_factor) {
  const int64_t r = downscale_factor;
  const Shape image = image_shape("pixel_unshuffle", input, r);
  WEFT_CHECK(image[1] % r == 0 && image[2] % r == 0,
             "pixel_unshuffle: the height and width of shape ", input.sym_sizes(),
             " are no multiples of ", r);
  return regroup(input, {image[0], image[1] / r, r, image[2] / r, r}, {0, 2, 4, 1, 3},
                 {image[0] * r * r, image[1] / r, image[2] / r});
}

}  // namespace weft
