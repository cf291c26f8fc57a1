#include "weft/frontend/ops/normalization.h"

#include <cfloat>

#include "weft/frontend/ops.h"
#include "weft/frontend/ops/operands.h"
#include "weft/frontend/ops/widen.h"
#include "weft/frontend/ops/windows.h"
#include "weft/frontend/size_checks.h"
#include "weft/frontend/tape.h"

namespace weft {
namespace {

using detail::in_full_precision;
using detail::Value;

struct Moments {
  Moments(const Tensor& x, const IntList& dims, double eps)
      : mean(x.mean(dims, true)),
        variance(square(x - mean).mean(dims, true)),
        scale(rsqrt(variance + eps)) {}

  Tensor standardise(const Tensor& x) const { return (x - mean) * scale; }

  Tensor mean, variance, scale;
};

/// `x` with zero mean and unit variance along `dims`, and the moments that it had. Differentiating
/// the parts would take two passes of sums, where this gradient takes one.
std::pair<Tensor, Moments> standardised(const Tensor& x, const IntList& dims, double eps) {
  const Value input = x.value();
  const Tensor constant(Value{input.node});
  const Moments moments(constant, dims, eps);
  Value result = moments.standardise(constant).value();
  detail::record(result, input, [=](const Tensor& grad) -> Tensor {
    // A second derivative goes through the moments too.
    const Moments own = is_grad_enabled() ? Moments(Tensor(input), dims, eps) : moments;
    const Tensor y = own.standardise(Tensor(input));
    return (grad - mean(grad, dims, true) - y * mean(grad * y, dims, true)) * own.scale;
  });
  return {Tensor(std::move(result)), moments};
}

/// Checks tensors that hold a number for each channel. Those for 16-bit floats may be float32.
void check_channels(const char* op, const Tensor& input, std::initializer_list<Tensor> vectors) {
  detail::check_floating(op, input);
  WEFT_CHECK(input.dim() >= 2, op, ": expected at least 2 dimensions, got shape ",
             input.sym_sizes());
  for (const Tensor& vector : vectors) {
    if (!vector.defined()) continue;
    WEFT_CHECK(vector.sym_sizes() == Shape{input.sym_size(1)}, op, ": an input of shape ",
               input.sym_sizes(), " has ", input.sym_size(1),
               " channels, but a weight, bias or statistic has shape ", vector.sym_sizes());
    if (vector.dtype() != compute_dtype(input.dtype())) detail::check_same_dtype(op, input, vector);
  }
}

Tensor along_channels(const Tensor& vector, const Tensor& x) {
  return detail::with_trailing_axes(vector.to(x.dtype()), x.dim() - 2);
}

Tensor scale_and_shift(Tensor x, const Tensor& weight, const Tensor& bias) {
  if (weight.defined()) x = x * along_channels(weight, x);
  return bias.defined() ? Tensor(x + along_channels(bias, x)) : x;
}

/// What batch norm and instance norm share.
struct ChannelNorm {
  const char* op;
  const Tensor &weight, &bias, &running_mean, &running_var;
  const TensorOrScalar& momentum;
  double eps;

  /// With the statistics along `dims`, or without any, the running ones.
  Tensor operator()(const Tensor& input, bool uses_input, const IntList& dims) const {
    check_channels(op, input, {weight, bias, running_mean, running_var});
    WEFT_CHECK(uses_input || (running_mean.defined() && running_var.defined()), op,
               ": evaluation needs a running mean and a running variance");
    return in_full_precision(input, [&](const Tensor& x) {
      if (!uses_input) return with_running_statistics(x);
      SymInt count = 1;
      for (const int64_t dim : dims) count *= x.sym_size(dim);
      detail::check_differs(count, 1, op,
                            ": training needs more than one value for each channel, got shape ",
                            x.sym_sizes());
      const auto [result, moments] = standardised(x, dims, eps);
      if (element_count(x.sym_sizes()) != 0) {
        const Tensor unbias =
            detail::as_tensor(count, x.dtype()) / detail::as_tensor(count - 1, x.dtype());
        track(running_mean, moments.mean);
        track(running_var, moments.variance * unbias);
      }
      return scale_and_shift(result, weight, bias);
    });
  }

  /// One product and one sum for each element.
  Tensor with_running_statistics(const Tensor& x) const {
    const DType dtype = x.dtype();
    Tensor scale = rsqrt(running_var.detach().to(dtype) + eps);
    if (weight.defined()) scale = scale * weight.to(dtype);
    const Tensor offset = running_mean.detach().to(dtype) * scale;
    return scale_and_shift(x, scale, bias.defined() ? Tensor(bias.to(dtype) - offset) : -offset);
  }

  void track(const Tensor& running, const Tensor& observed) const {
    if (!running.defined()) return;
    const NoGradGuard no_grad;
    const Tensor rows = observed.flatten(1);
    const Tensor current = rows.sym_size(0) == 1 ? rows[0] : rows.mean(0);
    const Tensor share = detail::convert(momentum, current.dtype());
    running.copy_(current * share + running.to(current.dtype()) * (literal(1) - share));
  }
};

}  // namespace

Tensor batch_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                  const Tensor& running_mean, const Tensor& running_var, bool training,
                  const TensorOrScalar& momentum, double eps, bool /*cudnn_enabled*/) {
  IntList dims = axis_range(input.dim() - 2, 2);
  dims.insert(dims.begin(), 0);
  const ChannelNorm normalise{"batch_norm", weight, bias, running_mean, running_var, momentum, eps};
  return normalise(input, training, dims);
}

Tensor instance_norm(const Tensor& input, const Tensor& weight, const Tensor& bias,
                     const Tensor& running_mean, const Tensor& running_var, bool use_input_stats,
                     const TensorOrScalar& momentum, double eps, bool /*cudnn_enabled*/) {
  const ChannelNorm normalise{"instance_norm", weight,   bias, running_mean,
                              running_var,     momentum, eps};
  return normalise(input, use_input_stats, axis_range(input.dim() - 2, 2));
}

Tensor group_norm(const Tensor& input, int64_t num_groups, const Tensor& weight, const Tensor& bias,
                  double eps, bool /*cudnn_enabled*/) {
  check_channels("group_norm", input, {weight, bias});
  WEFT_CHECK(num_groups >= 1 && input.sym_size(1) % num_groups == 0,
             "group_norm: the channels of shape ", input.sym_sizes(), " cannot be divided into ",
             num_groups, " groups");
  return in_full_precision(input, [&](const Tensor& x) {
    const Tensor groups = x.unflatten(1, {num_groups, x.sym_size(1) / num_groups});
    const Tensor result = standardised(groups, axis_range(x.dim() - 1, 2), eps).first;
    return scale_and_shift(result.reshape_as(x), weight, bias);
  });
}

Tensor rms_norm(const Tensor& input, const Shape& normalized_shape, const Tensor& weight,
                std::optional<double> eps) {
  detail::check_floating("rms_norm", input);
  const int64_t rank = normalized_shape.ssize();
  WEFT_CHECK(rank >= 1 && rank <= input.dim() && input.sym_sizes().last(rank) == normalized_shape,
             "rms_norm: shape ", input.sym_sizes(), " does not end in the normalized shape ",
             normalized_shape);
  WEFT_CHECK(!weight.defined() || weight.sym_sizes() == normalized_shape,
             "rms_norm: the weight must have shape ", normalized_shape, ", not ",
             weight.sym_sizes());
  return in_full_precision(input, [&](const Tensor& x) {
    const double floor = eps.value_or(x.dtype() == kFloat64 ? DBL_EPSILON : FLT_EPSILON);
    const Tensor result = x * rsqrt(mean(square(x), axis_range(rank, -rank), true) + floor);
    return weight.defined() ? Tensor(result * weight) : result;
  });
}

Tensor local_response_norm(const Tensor& input, int64_t size, double alpha, double beta, double k) {
  const char* op = "local_response_norm";
  detail::check_floating(op, input);
  WEFT_CHECK(input.dim() >= 3, op, ": expected at least 3 dimensions, got shape ",
             input.sym_sizes());
  detail::per_axis(op, "size", size, 1, 1);
  if (element_count(input.sym_sizes()) == 0) return input.clone();
  return in_full_precision(input, [&](const Tensor& x) {
    const Value padded =
        detail::pad(square(x).value(), 1, size / 2, x.sym_size(1) + size - 1, literal(0));
    const Tensor nearby(detail::windows(padded, {1, size, 1}));
    return x / pow(mean(nearby, -1) * alpha + k, beta);
  });
}

Tensor cosine_similarity(const Tensor& a, const Tensor& b, int64_t dim, double eps) {
  const char* op = "cosine_similarity";
  const DType dtype = detail::common_dtype(op, a, b);
  WEFT_CHECK(is_floating(dtype), op, ": expected floating-point tensors, got ", a.dtype(), " and ",
             b.dtype());
  WEFT_CHECK(eps >= 0, op, ": eps must not be negative, but is ", eps);
  const Shape shape = detail::broadcast(op, a.sym_sizes(), b.sym_sizes());
  const int64_t axis = detail::wrap_axis(op, dim, shape);
  const auto direction = [&](const Tensor& given) -> Tensor {
    const Tensor x = given.to(compute_dtype(dtype)).expand(shape);
    // As in PyTorch, the gradient does not see the floor.
    return x / detail::with_gradient(
                   norm(x, 2, axis, true),
                   [&](const Tensor& length) { return maximum(length, eps); },
                   [](const Tensor& grad) { return grad; });
  };
  return sum(direction(a) * direction(b), axis).to(dtype);
}

Tensor pairwise_distance(const Tensor& a, const Tensor& b, double p, double eps, bool keepdim) {
  detail::broadcast("pairwise_distance", a.sym_sizes(), b.sym_sizes());
  return norm(a - b + eps, p, -1, keepdim);
}

}  // namespace weft
