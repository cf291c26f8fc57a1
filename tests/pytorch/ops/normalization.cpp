#include "pytorch/layers.h"

namespace weft::test {
namespace {

/// On the device of `x`.
template <class Layer>
Layer with_parameters(Layer layer, In x, In weight, In bias) {
  layer.to(x.device(), x.dtype() == kFloat64 ? kFloat64 : kFloat32);
  replace(layer.weight, weight);
  replace(layer.bias, bias);
  return layer;
}

/// Two batches in training and one in evaluation, and then the buffers.
template <template <int> class Norm>
Tensors tracked(int64_t axes, In x, In weight, In bias, std::optional<double> momentum,
                bool tracks) {
  return with_rank(axes, [&](auto rank) {
    auto layer =
        with_parameters(Norm<rank>(3, {1e-3, momentum, weight.defined(), tracks}), x, weight, bias);
    Tensors results{layer(x)};
    layer(x.detach() * 2 + 1);
    layer.eval();
    results.push_back(layer(x));
    for (const Tensor& buffer : layer.buffers()) results.push_back(buffer);
    return results;
  });
}

Tensor group_layer(In x, int64_t groups, In weight, In bias) {
  const int64_t channels = weight.defined() ? weight.size(0) : x.size(1);
  return with_parameters(nn::GroupNorm(groups, channels, {1e-3, bias.defined()}), x, weight,
                         bias)(x);
}

Tensor layer_layer(In x, const Shape& shape, In weight, In bias) {
  return with_parameters(nn::LayerNorm(shape, {1e-3, weight.defined(), bias.defined()}), x, weight,
                         bias)(x);
}

Tensor rms_layer(In x, const Shape& shape, In weight, std::optional<double> eps) {
  nn::RMSNorm layer(shape, {eps, weight.defined()});
  replace(layer.weight, weight);
  return layer(x);
}

// clang-format off
OP(BatchNorm, &tracked<nn::BatchNorm>)
OP(InstanceNorm, &tracked<nn::InstanceNorm>)
OP(GroupNorm, &group_layer)
OP(LayerNorm, &layer_layer)
OP(RMSNorm, &rms_layer)
OP(LocalResponseNorm, [](In x, int64_t size, double alpha, double beta, double k) { return nn::LocalResponseNorm(size, {alpha, beta, k})(x); })
OP(normalize, [](In x, double p, Ints dims, double eps) { return nn::functional::normalize(x, {p, dims, eps}); })
OP(CosineSimilarity, [](In a, In b, int64_t dim, double eps) { return nn::CosineSimilarity({dim, eps})(a, b); })
OP(PairwiseDistance, [](In a, In b, double p, double eps, bool keepdim) { return nn::PairwiseDistance({p, eps, keepdim})(a, b); })
// clang-format on

}  // namespace
}  // namespace weft::test
