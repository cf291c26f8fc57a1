#pragma once

#include <optional>

#include "weft/frontend/tensor.h"

/// Normalisations, beside `layer_norm` of ops.h. An input is [batch, channels, ...], and any weight
/// or bias may be undefined.
namespace weft {

/// In training, this uses the batch's statistics, and moves the running ones, if they are defined,
/// toward them in place. The last argument is LibTorch's, and is not read.
Tensor batch_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                  const Tensor& running_mean, const Tensor& running_var, bool training,
                  const TensorOrScalar& momentum, double eps, bool cudnn_enabled = false);
/// The same, with statistics for each item of the batch.
Tensor instance_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                     const Tensor& running_mean, const Tensor& running_var, bool use_input_stats,
                     const TensorOrScalar& momentum, double eps, bool cudnn_enabled = false);
Tensor group_norm(const Tensor& input, int64_t num_groups, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5, bool cudnn_enabled = false);
/// By default, `eps` is that of the dtype that it computes in.
Tensor rms_norm(const Tensor& input, const Shape& normalized_shape, const Tensor& weight = {},
                std::optional<double> eps = {});
/// Divides by `(k + alpha * m) ^ beta`, where `m` is the mean square of `size` nearby channels.
Tensor local_response_norm(const Tensor& input, int64_t size, double alpha = 1e-4,
                           double beta = 0.75, double k = 1);

Tensor cosine_similarity(const Tensor& a, const Tensor& b, int64_t dim = 1, double eps = 1e-8);
/// The norm of `a - b + eps` along the last dimension.
Tensor pairwise_distance(const Tensor& a, const Tensor& b, double p = 2, double eps = 1e-6,
                         bool keepdim = false);

}  // namespace weft
