#include "weft/nn/init.h"

#include <cmath>
#include <numbers>

#include "weft/frontend/checks.h"
#include "weft/frontend/eval.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"

namespace weft::nn::init {
namespace {

using std::numbers::sqrt2;
using std::numbers::sqrt3;
using weft::detail::check_floating;

template <class Write>
Tensor fill(const Tensor& tensor, Write write) {
  const NoGradGuard no_grad;
  write();
  eval(tensor);
  return tensor;
}

struct Fans {
  double in, out;
};

Fans fans_of(const char* op, const Tensor& weight) {
  WEFT_CHECK(weight.dim() >= 2, op, ": expected at least 2 dimensions, got shape ",
             weight.sym_sizes());
  check_floating(op, weight);
  if (weight.numel() == 0) return {1, 1};
  const auto count = static_cast<double>(weight.numel());
  return {count / static_cast<double>(weight.size(0)), count / static_cast<double>(weight.size(1))};
}

double xavier_deviation(const char* op, const Tensor& weight, double gain) {
  const Fans fans = fans_of(op, weight);
  return gain * std::sqrt(2 / (fans.in + fans.out));
}

double kaiming_deviation(const char* op, const Tensor& weight, const KaimingOptions& options) {
  WEFT_CHECK(options.mode == "fan_in" || options.mode == "fan_out", op,
             ": the mode must be fan_in or fan_out, not ", options.mode);
  const Fans fans = fans_of(op, weight);
  return calculate_gain(options.nonlinearity, options.a) /
         std::sqrt(options.mode == "fan_in" ? fans.in : fans.out);
}

Tensor uniform_with_deviation(const Tensor& weight, double deviation) {
  return uniform_(weight, -sqrt3 * deviation, sqrt3 * deviation);
}

/// Standard normal numbers in [low, high], by rejection. The proposals are uniform over the part
/// of the range where the density is at least 1e-16 of its peak, so at least 1 in 40 is kept.
Tensor truncated_normal(const Tensor& model, double low, double high) {
  const double peak = std::clamp(0.0, low, high);
  const double reach = std::sqrt((peak * peak) + (2 * std::log(1e16)));
  low = std::max(low, -reach);
  high = std::min(high, reach);
  Tensor result = full_like(model, NAN, kFloat64);
  do {
    const Tensor proposal = rand_like(result) * (high - low) + low;
    const Tensor is_kept = rand_like(result) < exp((peak - proposal) * (peak + proposal) * 0.5);
    result = where(isnan(result) & is_kept, proposal, result);
    eval(result);
  } while (isnan(result).any().item<bool>());
  return result;
}

}  // namespace

double calculate_gain(std::string_view nonlinearity, std::optional<double> param) {
  if (nonlinearity == "tanh") return 5.0 / 3;
  if (nonlinearity == "relu") return sqrt2;
  if (nonlinearity == "leaky_relu") return sqrt2 / std::hypot(1.0, param.value_or(0.01));
  if (nonlinearity == "selu") return 0.75;
  for (const char* linear : {"linear", "sigmoid", "conv1d", "conv2d", "conv3d", "conv_transpose1d",
                             "conv_transpose2d", "conv_transpose3d"}) {
    if (nonlinearity == linear) return 1;
  }
  fail("calculate_gain: the nonlinearity ", nonlinearity, " is not known");
}

Tensor constant_(const Tensor& tensor, Scalar value) {
  return fill(tensor, [&] { tensor.fill_(value); });
}
Tensor zeros_(const Tensor& tensor) { return constant_(tensor, 0); }
Tensor ones_(const Tensor& tensor) { return constant_(tensor, 1); }

Tensor eye_(const Tensor& matrix) {
  WEFT_CHECK(matrix.dim() == 2, "eye_: expected a matrix, got shape ", matrix.sym_sizes());
  return fill(matrix, [&] { matrix.copy_(eye(matrix.size(0), matrix.size(1), matrix.options())); });
}

Tensor dirac_(const Tensor& weight, int64_t groups) {
  WEFT_CHECK(weight.dim() >= 3 && weight.dim() <= 5 && groups >= 1 && weight.size(0) % groups == 0,
             "dirac_: shape ", weight.sym_sizes(), " is not that of a convolution's weight in ",
             groups, " groups");
  return fill(weight, [&] {
    Tensor centre = weight.zero_();
    while (centre.dim() > 2) centre = centre.select(2, centre.size(2) / 2);
    centre.copy_(
        eye(weight.size(0) / groups, weight.size(1), weight.options()).repeat({groups, 1}));
  });
}

Tensor uniform_(const Tensor& tensor, double low, double high) {
  return fill(tensor, [&] { tensor.uniform_(low, high); });
}

Tensor normal_(const Tensor& tensor, double mean, double deviation) {
  return fill(tensor, [&] { tensor.normal_(mean, deviation); });
}

Tensor trunc_normal_(const Tensor& tensor, double mean, double deviation, double low, double high) {
  check_floating("trunc_normal_", tensor);
  const double from = (low - mean) / deviation;
  const double to = (high - mean) / deviation;
  WEFT_CHECK(deviation > 0 && from <= to && std::isfinite(std::pow(std::clamp(0.0, from, to), 2)),
             "trunc_normal_: cannot draw between ", low, " and ", high, " with mean ", mean,
             " and deviation ", deviation);
  return fill(tensor, [&] {
    tensor.copy_(clamp(truncated_normal(tensor, from, to) * deviation + mean, low, high));
  });
}

Tensor xavier_uniform_(const Tensor& weight, double gain) {
  return uniform_with_deviation(weight, xavier_deviation("xavier_uniform_", weight, gain));
}
Tensor xavier_normal_(const Tensor& weight, double gain) {
  return normal_(weight, 0, xavier_deviation("xavier_normal_", weight, gain));
}
Tensor kaiming_uniform_(const Tensor& weight, const KaimingOptions& options) {
  return uniform_with_deviation(weight, kaiming_deviation("kaiming_uniform_", weight, options));
}
Tensor kaiming_normal_(const Tensor& weight, const KaimingOptions& options) {
  return normal_(weight, 0, kaiming_deviation("kaiming_normal_", weight, options));
}

Tensor orthogonal_(const Tensor& weight, double gain) {
  const auto columns = static_cast<int64_t>(fans_of("orthogonal_", weight).in);
  if (weight.numel() == 0) return weight;
  const int64_t rows = weight.size(0);
  return fill(weight, [&] {
    const auto [q, r] = linalg_qr(
        randn({std::max(rows, columns), std::min(rows, columns)}, compute_dtype(weight.dtype())));
    // With these signs, every orthogonal matrix is as likely.
    const Tensor tall = q * sign(r.diagonal()) * gain;
    weight.copy_((rows < columns ? tall.t() : tall).reshape_as(weight).to(weight.device()));
  });
}

}  // namespace weft::nn::init
