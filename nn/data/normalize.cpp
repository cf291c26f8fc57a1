#include "weft/nn/data/normalize.h"

#include <algorithm>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"

namespace weft::data {

Normalize::Normalize(std::vector<double> mean, std::vector<double> deviation, TensorOptions options)
    : mean_(std::move(mean)), deviation_(std::move(deviation)), options_(options) {
  const auto [fewer, more] = std::minmax({mean_.size(), deviation_.size()});
  WEFT_CHECK(fewer > 0 && (fewer == more || fewer == 1),
             "Normalize: expected a mean and a deviation for each channel, got ", mean_.size(),
             " and ", deviation_.size());
  WEFT_CHECK(std::ranges::count(deviation_, 0) == 0, "Normalize: a deviation is zero");
  WEFT_CHECK(is_floating(options.dtype()), "Normalize: expected a floating-point dtype, got ",
             options.dtype());
  weft::detail::check_available("Normalize", options.device());
}

Tensor Normalize::forward(const Tensor& images) const {
  const auto channels = static_cast<int64_t>(std::max(mean_.size(), deviation_.size()));
  WEFT_CHECK(images.dim() >= 3 && (channels == 1 || images.sym_size(-3) == channels),
             "Normalize: expected images of shape [..., ", channels, ", height, width], got ",
             images.sym_sizes());
  const Tensor x = images.to(options_.with_default(images.options()));
  weft::detail::check_floating("Normalize", x);
  const auto by_channel = [&](const std::vector<double>& numbers) {
    return tensor(numbers, weft::detail::unplaced(x.dtype())).view({-1, 1, 1});
  };
  return (x - by_channel(mean_)) / by_channel(deviation_);
}

}  // namespace weft::data
