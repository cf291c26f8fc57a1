#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "weft/frontend/tensor.h"

/// Convolutions and pools. An input is [batch,
/// channels, ...] or [channels, ...]. A list with one number stands for that number on each spatial
/// axis, and a pool with no `stride` moves by its kernel's size.
namespace weft {

/// Numbers; "valid", which is zero; or "same", which keeps the size of the input.
struct ConvPadding : IntList {
  // NOLINTBEGIN(google-explicit-constructor)
  ConvPadding(std::initializer_list<int64_t> sizes) : IntList(sizes) {}
  template <class Given>
    requires std::convertible_to<Given, IntList> || std::convertible_to<Given, std::string_view>
  ConvPadding(const Given& given) {
    if constexpr (std::convertible_to<Given, std::string_view>) {
      parse(given);
    } else {
      IntList::operator=(given);
    }
  }
  // NOLINTEND(google-explicit-constructor)

  bool is_same = false;

 private:
  void parse(std::string_view name);
};

namespace detail {

// What the functions below share. `rank` counts the spatial axes.

struct ConvSettings {
  IntList stride;
  ConvPadding padding;
  IntList dilation;
  int64_t groups;
  /// What lies beyond the edges: "zeros", or a mode of `pad`.
  std::string_view padding_mode = "zeros";
};
Tensor conv(int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
            const ConvSettings& settings);
Tensor conv_transpose(int64_t rank, const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const ConvSettings& settings, const IntList& output_padding);

struct PoolSettings {
  IntList kernel_size, stride, padding, dilation;
  bool ceil_mode;
};
Tensor max_pool(int64_t rank, const Tensor& input, const PoolSettings& settings);
TensorPair max_pool_with_indices(int64_t rank, const Tensor& input, const PoolSettings& settings);
Tensor avg_pool(int64_t rank, const Tensor& input, const PoolSettings& settings,
                bool count_include_pad, std::optional<int64_t> divisor_override);
Tensor adaptive_avg_pool(int64_t rank, const Tensor& input, const Shape& output_size);
TensorPair adaptive_max_pool(int64_t rank, const Tensor& input, const Shape& output_size);

}  // namespace detail

inline Tensor conv1d(const Tensor& input, const Tensor& weight, const Tensor& bias = {},
                     const IntList& stride = 1, const ConvPadding& padding = 0,
                     const IntList& dilation = 1, int64_t groups = 1) {
  return detail::conv(1, input, weight, bias, {stride, padding, dilation, groups});
}
inline Tensor conv2d(const Tensor& input, const Tensor& weight, const Tensor& bias = {},
                     const IntList& stride = 1, const ConvPadding& padding = 0,
                     const IntList& dilation = 1, int64_t groups = 1) {
  return detail::conv(2, input, weight, bias, {stride, padding, dilation, groups});
}
inline Tensor conv3d(const Tensor& input, const Tensor& weight, const Tensor& bias = {},
                     const IntList& stride = 1, const ConvPadding& padding = 0,
                     const IntList& dilation = 1, int64_t groups = 1) {
  return detail::conv(3, input, weight, bias, {stride, padding, dilation, groups});
}

inline Tensor max_pool1d(const Tensor& input, const IntList& kernel_size,
                         const IntList& stride = {}, const IntList& padding = 0,
                         const IntList& dilation = 1, bool ceil_mode = false) {
  return detail::max_pool(1, input, {kernel_size, stride, padding, dilation, ceil_mode});
}
inline Tensor max_pool2d(const Tensor& input, const IntList& kernel_size,
                         const IntList& stride = {}, const IntList& padding = 0,
                         const IntList& dilation = 1, bool ceil_mode = false) {
  return detail::max_pool(2, input, {kernel_size, stride, padding, dilation, ceil_mode});
}
inline Tensor max_pool3d(const Tensor& input, const IntList& kernel_size,
                         const IntList& stride = {}, const IntList& padding = 0,
                         const IntList& dilation = 1, bool ceil_mode = false) {
  return detail::max_pool(3, input, {kernel_size, stride, padding, dilation, ceil_mode});
}

// The indices of maxima count the pixels of one channel, in row-major order.
#define WEFT_SPATIAL_OPS(rank)                                                                    \
  inline Tensor conv_transpose##rank##d(                                                          \
      const Tensor& input, const Tensor& weight, const Tensor& bias = {},                         \
      const IntList& stride = 1, const IntList& padding = 0, const IntList& output_padding = 0,   \
      int64_t groups = 1, const IntList& dilation = 1) {                                          \
    return detail::conv_transpose(rank, input, weight, bias, {stride, padding, dilation, groups}, \
                                  output_padding);                                                \
  }                                                                                               \
  inline TensorPair max_pool##rank##d_with_indices(                                               \
      const Tensor& input, const IntList& kernel_size, const IntList& stride = {},                \
      const IntList& padding = 0, const IntList& dilation = 1, bool ceil_mode = false) {          \
    return detail::max_pool_with_indices(rank, input,                                             \
                                         {kernel_size, stride, padding, dilation, ceil_mode});    \
  }                                                                                               \
  inline Tensor avg_pool##rank##d(const Tensor& input, const IntList& kernel_size,                \
                                  const IntList& stride = {}, const IntList& padding = 0,         \
                                  bool ceil_mode = false, bool count_include_pad = true,          \
                                  std::optional<int64_t> divisor_override = {}) {                 \
    return detail::avg_pool(rank, input, {kernel_size, stride, padding, 1, ceil_mode},            \
                            count_include_pad, divisor_override);                                 \
  }                                                                                               \
  inline Tensor adaptive_avg_pool##rank##d(const Tensor& input, const Shape& output_size) {       \
    return detail::adaptive_avg_pool(rank, input, output_size);                                   \
  }                                                                                               \
  inline TensorPair adaptive_max_pool##rank##d(const Tensor& input, const Shape& output_size) {   \
    return detail::adaptive_max_pool(rank, input, output_size);                                   \
  }
WEFT_SPATIAL_OPS(1)
WEFT_SPATIAL_OPS(2)
WEFT_SPATIAL_OPS(3)
#undef WEFT_SPATIAL_OPS

/// [..., c * r * r, h, w] becomes [..., c, h * r, w * r], and back.
Tensor pixel_shuffle(const Tensor& input, int64_t upscale_factor);
Tensor pixel_unshuffle(const Tensor& input, int64_t downscale_factor);

}  // namespace weft
