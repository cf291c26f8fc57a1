#pragma once

#include "weft/frontend/ops.h"
#include "weft/frontend/ops/normalization.h"
#include "weft/nn/module.h"

namespace weft::nn {

struct LocalResponseNormOptions {
  double alpha = 1e-4;
  double beta = 0.75;
  double k = 1;
};

namespace functional {

using weft::group_norm, weft::layer_norm, weft::rms_norm;

struct BatchNormOptions {
  Tensor weight{}, bias{};
  bool training = false;
  double momentum = 0.1;
  double eps = 1e-5;
};
Tensor batch_norm(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                  const BatchNormOptions& options = {});

struct InstanceNormOptions {
  Tensor running_mean{}, running_var{}, weight{}, bias{};
  bool use_input_stats = true;
  double momentum = 0.1;
  double eps = 1e-5;
};
Tensor instance_norm(const Tensor& input, const InstanceNormOptions& options = {});

Tensor local_response_norm(const Tensor& input, int64_t size,
                           const LocalResponseNormOptions& options = {});

struct NormalizeOptions {
  double p = 2;
  IntList dim = 1;
  double eps = 1e-12;
};
/// Divides by the norm along `dim`, or by `eps` if that is larger.
Tensor normalize(const Tensor& input, const NormalizeOptions& options = {});

}  // namespace functional

struct BatchNormOptions {
  double eps = 1e-5;
  /// Without one, the running statistics are the means over all batches.
  std::optional<double> momentum = 0.1;
  bool affine = true;
  bool track_running_stats = true;
};

struct InstanceNormOptions {
  double eps = 1e-5;
  std::optional<double> momentum = 0.1;
  bool affine = false;
  bool track_running_stats = false;
};

namespace detail {

/// The state that batch norm and instance norm have in common.
struct ChannelNorm : ModuleBase {
  ChannelNorm(int64_t num_features, const BatchNormOptions& options);

  std::string extra_repr() const override;

  int64_t num_features;
  BatchNormOptions options;
  Tensor weight, bias;
  Buffer running_mean, running_var, num_batches_tracked;
  WEFT_MEMBERS(weight, bias, running_mean, running_var, num_batches_tracked)

 protected:
  Tensor over_batch(int64_t rank, const Tensor& input) const;
  Tensor over_instances(int64_t rank, const Tensor& input) const;
};

}  // namespace detail

template <int Rank>
struct BatchNorm : Module<BatchNorm<Rank>, detail::ChannelNorm> {
  explicit BatchNorm(int64_t num_features, const BatchNormOptions& options = {})
      : BatchNorm::Module(num_features, options) {}

  Tensor forward(const Tensor& input) const { return this->over_batch(Rank, input); }
};
using BatchNorm1d = BatchNorm<1>;
using BatchNorm2d = BatchNorm<2>;
using BatchNorm3d = BatchNorm<3>;

template <int Rank>
struct InstanceNorm : Module<InstanceNorm<Rank>, detail::ChannelNorm> {
  explicit InstanceNorm(int64_t num_features, const InstanceNormOptions& given = {})
      : InstanceNorm::Module(num_features, BatchNormOptions{given.eps, given.momentum, given.affine,
                                                            given.track_running_stats}) {}

  Tensor forward(const Tensor& input) const { return this->over_instances(Rank, input); }
};
using InstanceNorm1d = InstanceNorm<1>;
using InstanceNorm2d = InstanceNorm<2>;
using InstanceNorm3d = InstanceNorm<3>;

struct LayerNormOptions {
  double eps = 1e-5;
  bool elementwise_affine = true;
  bool bias = true;
};

struct LayerNorm : Module<LayerNorm> {
  explicit LayerNorm(Shape shape, LayerNormOptions options = {});
  LayerNorm(std::initializer_list<int64_t> shape) : LayerNorm(Shape(IntList(shape))) {}

  Tensor forward(const Tensor& input) const {
    return layer_norm(input, normalized_shape, weight, bias, options.eps);
  }
  std::string extra_repr() const override;

  Shape normalized_shape;
  LayerNormOptions options;
  Tensor weight, bias;
  WEFT_MEMBERS(weight, bias)
};

struct RMSNormOptions {
  std::optional<double> eps{};
  bool elementwise_affine = true;
};

struct RMSNorm : Module<RMSNorm> {
  explicit RMSNorm(Shape shape, RMSNormOptions options = {});
  RMSNorm(std::initializer_list<int64_t> shape) : RMSNorm(Shape(IntList(shape))) {}

  Tensor forward(const Tensor& input) const {
    return rms_norm(input, normalized_shape, weight, options.eps);
  }
  std::string extra_repr() const override;

  Shape normalized_shape;
  RMSNormOptions options;
  Tensor weight;
  WEFT_MEMBERS(weight)
};

struct GroupNormOptions {
  double eps = 1e-5;
  bool affine = true;
};

struct GroupNorm : Module<GroupNorm> {
  GroupNorm(int64_t num_groups, int64_t num_channels, GroupNormOptions options = {});

  Tensor forward(const Tensor& input) const {
    return group_norm(input, num_groups, weight, bias, options.eps);
  }
  std::string extra_repr() const override;

  int64_t num_groups, num_channels;
  GroupNormOptions options;
  Tensor weight, bias;
  WEFT_MEMBERS(weight, bias)
};

struct LocalResponseNorm : Module<LocalResponseNorm> {
  explicit LocalResponseNorm(int64_t size, LocalResponseNormOptions options = {})
      : size(size), options(options) {}

  Tensor forward(const Tensor& input) const {
    return functional::local_response_norm(input, size, options);
  }

  int64_t size;
  LocalResponseNormOptions options;
};

}  // namespace weft::nn
