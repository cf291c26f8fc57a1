#include "pytorch/layers.h"

namespace weft::test {
namespace {

template <class Padding>
Tensor conv(In x, In weight, In bias, Ints stride, Padding padding, Ints dilation, int64_t groups,
            std::string_view mode) {
  return with_rank(weight.dim() - 2, [&](auto rank) {
    nn::Conv<rank> layer(weight.size(1) * groups, weight.size(0), weight.sizes().slice(2),
                         {stride, padding, dilation, groups, bias.defined(), std::string(mode)});
    replace(layer.weight, weight);
    replace(layer.bias, bias);
    return layer(x);
  });
}

Tensor conv_transpose(In x, In weight, In bias, Ints stride, Ints padding, Ints extra,
                      int64_t groups, Ints dilation, const Shape& output_size) {
  return with_rank(weight.dim() - 2, [&](auto rank) {
    nn::ConvTranspose<rank> layer(weight.size(0), weight.size(1) * groups, weight.sizes().slice(2),
                                  {stride, padding, extra, groups, bias.defined(), dilation});
    replace(layer.weight, weight);
    replace(layer.bias, bias);
    return layer(x, output_size);
  });
}

TensorPair max_pool(int64_t axes, In x, Ints size, Ints stride, Ints padding, Ints dilation,
                    bool ceil_mode) {
  return with_rank(axes, [&](auto rank) {
    return nn::MaxPool<rank>(size, {stride, padding, dilation, ceil_mode}).forward_with_indices(x);
  });
}

Tensor avg_pool(int64_t axes, In x, Ints size, Ints stride, Ints padding, bool ceil_mode,
                bool count_include_pad, std::optional<int64_t> divisor) {
  return with_rank(axes, [&](auto rank) {
    return nn::AvgPool<rank>(size, {stride, padding, ceil_mode, count_include_pad, divisor})(x);
  });
}

// clang-format off
OP(Conv, &conv<IntList>)
OP(Conv_named_padding, &conv<std::string_view>)
OP(ConvTranspose, &conv_transpose)
OP(MaxPool_with_indices, &max_pool)
OP(AvgPool, &avg_pool)
OP(AdaptiveAvgPool, [](int64_t axes, In x, const Shape& size) { return with_rank(axes, [&](auto rank) { return nn::AdaptiveAvgPool<rank>(size)(x); }); })
OP(AdaptiveMaxPool, [](int64_t axes, In x, const Shape& size) { return with_rank(axes, [&](auto rank) { return nn::AdaptiveMaxPool<rank>(size).forward_with_indices(x); }); })
OP(PixelShuffle, [](In x, int64_t factor) { return nn::PixelShuffle(factor)(x); })
OP(PixelUnshuffle, [](In x, int64_t factor) { return nn::PixelUnshuffle(factor)(x); })
// clang-format on

}  // namespace
}  // namespace weft::test
