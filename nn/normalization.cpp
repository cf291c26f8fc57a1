#include "weft/nn/normalization.h"

#include "weft/frontend/eval.h"
#include "weft/frontend/expression.h"
#include "weft/runtime/check.h"

namespace weft::nn {

Tensor functional::batch_norm(const Tensor& input, const Tensor& running_mean,
                              const Tensor& running_var, const BatchNormOptions& options) {
  return weft::batch_norm(input, options.weight, options.bias, running_mean, running_var,
                          options.training, options.momentum, options.eps);
}

Tensor functional::instance_norm(const Tensor& input, const InstanceNormOptions& options) {
  return weft::instance_norm(input, options.weight, options.bias, options.running_mean,
                             options.running_var, options.use_input_stats, options.momentum,
                             options.eps);
}

Tensor functional::local_response_norm(const Tensor& input, int64_t size,
                                       const LocalResponseNormOptions& options) {
  return weft::local_response_norm(input, size, options.alpha, options.beta, options.k);
}

Tensor functional::normalize(const Tensor& input, const NormalizeOptions& options) {
  return input / clamp_min(norm(input, options.p, options.dim, true), options.eps);
}

namespace detail {

ChannelNorm::ChannelNorm(int64_t num_features, const BatchNormOptions& options)
    : num_features(num_features), options(options) {
  if (options.affine) {
    weight = parameter(ones({num_features}));
    bias = parameter(zeros({num_features}));
  }
  if (options.track_running_stats) {
    running_mean = zeros({num_features});
    running_var = ones({num_features});
    num_batches_tracked = zeros({}, kInt64);
    for (const Tensor& buffer : {running_mean, running_var, num_batches_tracked})
      weft::eval(buffer);
  }
}

std::string ChannelNorm::extra_repr() const {
  return concat(num_features, ", eps=", options.eps, weight.defined() ? "" : ", affine=false",
                running_mean.defined() ? "" : ", track_running_stats=false");
}

Tensor ChannelNorm::over_batch(int64_t rank, const Tensor& input) const {
  WEFT_CHECK(input.dim() == rank + 2 || (rank == 1 && input.dim() == 2), type_name(), ": expected ",
             rank == 1 ? "2 or " : "", rank + 2, " dimensions, got shape ", input.sym_sizes());
  const bool training = is_training();
  const bool tracks = training && options.track_running_stats && num_batches_tracked.defined();
  TensorOrScalar momentum = options.momentum.value_or(0);
  if (tracks && !options.momentum)
    momentum =
        reciprocal((num_batches_tracked + literal(1)).to(compute_dtype(running_mean.dtype())));

  // Turning the option off later freezes the statistics, as in PyTorch.
  const bool passes_statistics = tracks || !training;
  Tensor result = batch_norm(input, weight, bias, passes_statistics ? running_mean : Buffer(),
                             passes_statistics ? running_var : Buffer(),
                             training || !running_mean.defined(), momentum, options.eps);
  if (tracks) num_batches_tracked.add_(literal(1));
  return result;
}

Tensor ChannelNorm::over_instances(int64_t rank, const Tensor& input) const {
  if (input.dim() == rank + 1) return over_instances(rank, input.unsqueeze(0)).squeeze(0);
  WEFT_CHECK(input.dim() == rank + 2, type_name(), ": expected ", rank + 1, " or ", rank + 2,
             " dimensions, got shape ", input.sym_sizes());
  return instance_norm(input, weight, bias, running_mean, running_var,
                       is_training() || !options.track_running_stats, options.momentum.value_or(0),
                       options.eps);
}

}  // namespace detail

LayerNorm::LayerNorm(Shape shape, LayerNormOptions options)
    : normalized_shape(std::move(shape)), options(options) {
  if (!options.elementwise_affine) return;
  weight = parameter(ones(normalized_shape));
  if (options.bias) bias = parameter(zeros(normalized_shape));
}

std::string LayerNorm::extra_repr() const {
  return concat(normalized_shape, ", eps=", options.eps);
}

RMSNorm::RMSNorm(Shape shape, RMSNormOptions options)
    : normalized_shape(std::move(shape)), options(options) {
  if (options.elementwise_affine) weight = parameter(ones(normalized_shape));
}

std::string RMSNorm::extra_repr() const { return concat(normalized_shape); }

GroupNorm::GroupNorm(int64_t num_groups, int64_t num_channels, GroupNormOptions options)
    : num_groups(num_groups), num_channels(num_channels), options(options) {
  WEFT_CHECK(num_groups >= 1 && num_channels % num_groups == 0, "GroupNorm: ", num_channels,
             " channels cannot be divided into ", num_groups, " groups");
  if (!options.affine) return;
  weight = parameter(ones({num_channels}));
  bias = parameter(zeros({num_channels}));
}

std::string GroupNorm::extra_repr() const {
  return concat(num_groups, ", ", num_channels, ", eps=", options.eps);
}

}  // namespace weft::nn
