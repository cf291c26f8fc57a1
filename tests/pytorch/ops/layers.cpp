#include "pytorch/table.h"

namespace weft::test {
namespace {

template <class Layer>
Tensor through(Layer layer, In x, In weight, In bias) {
  CHECK(layer.weight.sizes() == weight.sizes());
  CHECK(layer.bias.defined() == bias.defined());
  layer.weight = weight;
  layer.bias = bias;
  return layer(x);
}

Tensor linear_layer(In x, In weight, In bias) {
  return through(nn::Linear(weight.size(1), weight.size(0), {.bias = bias.defined()}), x, weight,
                 bias);
}

Tensor conv_layer(In x, In weight, In bias, Ints stride, Ints padding, Ints dilation,
                  int64_t groups) {
  return through(
      nn::Conv2d(weight.size(1) * groups, weight.size(0), {weight.size(2), weight.size(3)},
                 {stride, padding, dilation, groups, bias.defined()}),
      x, weight, bias);
}

Tensor sequential(In x) {
  nn::Sequential layers(nn::ReLU(), nn::MaxPool2d(2), nn::Dropout(), nn::Flatten());
  layers.eval();
  return layers(x);
}

// clang-format off
OP(Linear, &linear_layer)
OP(Conv2d, &conv_layer)
OP(MaxPool2d, [](In x, Ints size, Ints stride, Ints padding, Ints dilation) { return nn::MaxPool2d(size, {stride, padding, dilation})(x); })
OP(Flatten, [](In x, int64_t start, int64_t end) { return nn::Flatten({start, end})(x); })
OP(Sequential, &sequential)
// clang-format on

}  // namespace
}  // namespace weft::test
