#include "weft/frontend/ops/normalization.h"

#include "weft/frontend/onnx/ops/common.h"

namespace weft::onnx {
namespace {

double epsilon(const Call& call) { return call.real("epsilon", 1e-5); }

IntList axes_from(const Call& call) {
  const int64_t first = call.axis(-1);
  return axis_range(call[0].dim() - first, first);
}

struct Moments {
  Moments(const Tensor& x, const IntList& axes)
      : mean(x.mean(axes, true)), centred(x - mean), variance(centred.square().mean(axes, true)) {}

  Tensor mean, centred, variance;
};

Tensor scaled(const Tensor& x, const Tensor& weight) {
  const Tensors both = broadcastable({x, weight});
  return both[0] * both[1];
}

Tensors layer_normalization(const Call& call) {
  const Moments moments(widened(call[0]), axes_from(call));
  const Tensor factor = rsqrt(moments.variance + literal(epsilon(call)));
  Tensor result = scaled(moments.centred * factor, call[1]);
  if (call.has(2)) {
    const Tensors both = broadcastable({result, call[2]});
    result = both[0] + both[1];
  }
  const DType stashed = call.dtype("stash_type", kFloat32);
  return {result.type_as(call[0]), moments.mean.to(stashed), factor.to(stashed)};
}

Tensor rms_normalization(const Call& call) {
  const Tensor x = widened(call[0]);
  const Tensor factor = rsqrt(x.square().mean(axes_from(call), true) + literal(epsilon(call)));
  return scaled(x * factor, call[1]).type_as(call[1]);
}

Tensors batch_normalization(const Call& call) {
  const Tensor x = widened(call.of_rank(0, 2, kMaxRank));
  const auto per_channel = [&](int position) {
    const Tensor given = call[position].type_as(x);
    // Opset 7 may have a statistic for each pixel too.
    return given.dim() == 1 ? along_axis(given, 1, x.dim()) : given;
  };
  const auto normalised = [&](const Tensor& centred, const Tensor& variance) {
    const Tensor factor = per_channel(1) * rsqrt(variance + literal(epsilon(call)));
    return (centred * factor + per_channel(2)).type_as(call[0]);
  };
  if (!call.flag("training_mode")) return {normalised(x - per_channel(3), per_channel(4))};

  IntList axes = axis_range(x.dim());
  axes.erase(axes.begin() + 1);
  const Moments batch(x, axes);
  const auto running = [&](int position, const Tensor& current) {
    return lerp(current, per_channel(position), call.real("momentum", 0.9))
        .flatten()
        .type_as(call[position]);
  };
  return {normalised(batch.centred, batch.variance), running(3, batch.mean),
          running(4, batch.variance)};
}

Tensor instance_normalization(const Call& call) {
  return instance_norm(call[0], call[1], call[2], {}, {}, true, 0.0, epsilon(call));
}

Tensor group_normalization(const Call& call) {
  const Tensor& x = call.of_rank(0, 2, kMaxRank);
  const int64_t groups = call.count("num_groups");
  // Before opset 21, a group's channels share their scale and bias.
  const auto per_channel = [&](const Tensor& given) {
    return call.opset() >= 21 ? given : given.repeat_interleave(x.size(1) / groups);
  };
  return group_norm(x, groups, per_channel(call[1]), per_channel(call[2]), epsilon(call));
}

Tensor mean_variance_normalization(const Call& call) {
  const Moments moments(widened(call[0]),
                        call.has("axes") ? call.integers("axes") : IntList{0, 2, 3});
  return (moments.centred / (sqrt(moments.variance) + literal(call.real("epsilon", 1e-9))))
      .type_as(call[0]);
}

Tensor lp_normalization(const Call& call) {
  const Tensor x = widened(call[0]);
  const Tensor length = x.norm(call.count("p", 2), call.axis(-1), true);
  return where(length == literal(0), literal(0), x / length).type_as(call[0]);
}

/// A window of even size reaches further up than down, and PyTorch's the other way.
Tensor local_response(const Call& call) {
  return local_response_norm(call[0].flip(1), call.count("size"), call.real("alpha", 1e-4),
                             call.real("beta", 0.75), call.real("bias", 1))
      .flip(1);
}

}  // namespace

Operators normalization_operators() {
  return {
      {"BatchNormalization", batch_normalization},
      {"GroupNormalization", group_normalization},
      {"InstanceNormalization", instance_normalization},
      {"LRN", local_response},
      {"LayerNormalization", layer_normalization},
      {"LpNormalization", lp_normalization},
      {"MeanVarianceNormalization", mean_variance_normalization},
      {"RMSNormalization", rms_normalization},
  };
}

}  // namespace weft::onnx
