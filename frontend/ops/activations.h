#pragma once

#include <string_view>

#include "weft/frontend/tensor.h"

/// Activations, beside `relu`, `gelu`, `sigmoid`, `tanh` and `softmax` of ops.h.
namespace weft {

/// `approximate` is "none" or "tanh".
Tensor gelu(const Tensor& x, std::string_view approximate);
Tensor silu(const Tensor& x);
Tensor mish(const Tensor& x);
Tensor softplus(const Tensor& x, double beta = 1, double threshold = 20);
Tensor log_sigmoid(const Tensor& x);

Tensor leaky_relu(const Tensor& x, double negative_slope = 0.01);
/// `weight` holds one slope, or one for each position along dimension 1.
Tensor prelu(const Tensor& x, const Tensor& weight);
/// The slope of each element is random in training, and otherwise midway.
Tensor rrelu(const Tensor& x, double lower = 1.0 / 8, double upper = 1.0 / 3,
             bool training = false);
Tensor elu(const Tensor& x, double alpha = 1, double scale = 1, double input_scale = 1);
Tensor selu(const Tensor& x);
Tensor celu(const Tensor& x, double alpha = 1);

Tensor hardtanh(const Tensor& x, Scalar min_val = -1, Scalar max_val = 1);
Tensor relu6(const Tensor& x);
Tensor hardsigmoid(const Tensor& x);
Tensor hardswish(const Tensor& x);

/// The first half along `dim`, times the sigmoid of the second.
Tensor glu(const Tensor& x, int64_t dim = -1);

/// `dropout` of whole channels, from [batch, channels, ...].
Tensor feature_dropout(const Tensor& input, double p, bool train);

inline Tensor& relu_(const Tensor& x) { return x.relu_(); }
inline Tensor& leaky_relu_(const Tensor& x, double negative_slope = 0.01) {
  return x.copy_(leaky_relu(x, negative_slope));
}
inline Tensor& elu_(const Tensor& x, double alpha = 1) { return x.copy_(elu(x, alpha)); }
inline Tensor& silu_(const Tensor& x) { return x.copy_(silu(x)); }

}  // namespace weft
