#include "weft/frontend/ops/activations.h"

#include <numbers>

#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/widen.h"
#include "weft/frontend/ops/windows.h"
#include "weft/frontend/tape.h"

namespace weft {
namespace {

using detail::Value;
using In = const Tensor&;

/// `formula(x)`, with the derivative `slope(x)`. The gradient keeps the input alone, and does not
/// meet the infinities of a branch that was not taken.
template <class Formula, class Slope>
Tensor activation(const char* op, In x, Formula formula, Slope slope) {
  detail::check_floating(op, x);
  return detail::in_full_precision(x, [&](In wide) {
    const Value input = wide.value();
    Value result = Tensor(formula(Tensor(Value{input.node}))).value();
    detail::record(result, input,
                   [input, slope](In grad) -> Tensor { return grad * slope(Tensor(input)); });
    return Tensor(std::move(result));
  });
}

Tensor times_sigmoid(In x, In gate) { return x / (exp(-gate) + literal(1)); }

/// The derivative of that, where `x_by_slope` is `x` times the gate's own.
Tensor times_sigmoid_slope(In gate, In x_by_slope) {
  const Tensor open = sigmoid(gate);
  return open * ((literal(1) - open) * x_by_slope + literal(1));
}

Tensor stable_softplus(In x) { return relu(x) + log1p(exp(-abs(x))); }

Tensor sixths(In x) { return minimum(relu(x + literal(3)), literal(6)); }

}  // namespace

Tensor gelu(In x, std::string_view approximate) {
  if (approximate == "none") return gelu(x);
  WEFT_CHECK(approximate == "tanh", "gelu: approximate must be none or tanh, not ", approximate);
  // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel.
  const auto cubic = [](In v, double weight) -> Tensor {
    constexpr double kScale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return v * (v * v * literal(kScale * 0.044715 * weight) + literal(kScale));
  };
  return activation(
      "gelu", x, [=](In v) { return times_sigmoid(v, cubic(v, 1)); },
      [=](In v) { return times_sigmoid_slope(cubic(v, 1), cubic(v, 3)); });
}

Tensor silu(In x) {
  return activation(
      "silu", x, [](In v) { return times_sigmoid(v, v); },
      [](In v) { return times_sigmoid_slope(v, v); });
}

Tensor mish(In x) {
  return activation(
      "mish", x, [](In v) { return v * tanh(log1p(exp(v))); },
      [](In v) -> Tensor {
        const Tensor gate = tanh(stable_softplus(v));
        return gate + v * sigmoid(v) * (literal(1) - gate * gate);
      });
}

Tensor softplus(In x, double beta, double threshold) {
  return activation(
      "softplus", x,
      [=](In v) { return where(v * beta > threshold, v, log1p(exp(v * beta)) / beta); },
      [=](In v) { return where(v * beta > threshold, literal(1), sigmoid(v * beta)); });
}

Tensor log_sigmoid(In x) {
  return activation(
      "log_sigmoid", x, [](In v) { return minimum(v, literal(0)) - log1p(exp(-abs(v))); },
      [](In v) { return sigmoid(-v); });
}

Tensor leaky_relu(In x, double negative_slope) {
  detail::check_floating("leaky_relu", x);
  return where(x > literal(0), x, x * negative_slope);
}

Tensor prelu(In x, In weight) {
  detail::check_floating("prelu", x);
  detail::check_same_dtype("prelu", x, weight);
  const bool is_single = element_count(weight.sym_sizes()) == 1;
  WEFT_CHECK(
      weight.dim() <= 1 && (is_single || (x.dim() >= 2 && weight.sym_size(0) == x.sym_size(1))),
      "prelu: a weight of shape ", weight.sym_sizes(),
      " has neither one slope nor one for each channel of shape ", x.sym_sizes());
  const Tensor slopes =
      is_single ? weight.reshape({}) : detail::with_trailing_axes(weight, x.dim() - 2);
  const Tensor is_positive = x > literal(0);
  return where(is_positive, x, where(is_positive, literal(0), x) * slopes);
}

Tensor rrelu(In x, double lower, double upper, bool training) {
  detail::check_floating("rrelu", x);
  WEFT_CHECK(lower <= upper, "rrelu: the lower slope ", lower, " is above the upper one, ", upper);
  if (!training) return leaky_relu(x, (lower + upper) / 2);
  return where(x > literal(0), x, x * (rand_like(x) * (upper - lower) + lower));
}

Tensor elu(In x, double alpha, double scale, double input_scale) {
  return activation(
      "elu", x,
      [=](In v) {
        return where(v > literal(0), v * scale, expm1(v * input_scale) * (alpha * scale));
      },
      [=](In v) {
        return where(v > literal(0), scale, exp(v * input_scale) * (alpha * scale * input_scale));
      });
}

Tensor selu(In x) { return elu(x, 1.6732632423543772, 1.0507009873554805); }

Tensor celu(In x, double alpha) {
  WEFT_CHECK(alpha != 0, "celu: alpha must not be zero");
  return elu(x, alpha, 1, 1 / alpha);
}

Tensor hardtanh(In x, Scalar min_val, Scalar max_val) {
  WEFT_CHECK(x.dtype() != kBool, "hardtanh: bool tensors are not supported");
  const Tensor low(detail::scalar(min_val, x.dtype()));
  const Tensor high(detail::scalar(max_val, x.dtype()));
  // Unlike `clamp`, this has no gradient on a limit.
  return where((x <= low) | (x >= high), clamp(x.detach(), low, high), x);
}

Tensor relu6(In x) { return hardtanh(x, literal(0), literal(6)); }

Tensor hardsigmoid(In x) {
  return activation(
      "hardsigmoid", x, [](In v) { return sixths(v) / literal(6); },
      [](In v) { return (abs(v) < literal(3)).to(v.dtype()) / literal(6); });
}

Tensor hardswish(In x) {
  return activation(
      "hardswish", x, [](In v) { return v * sixths(v) / literal(6); },
      [](In v) {
        return where(v <= literal(-3), literal(0),
                     where(v >= literal(3), literal(1), v / literal(3) + literal(0.5)));
      });
}

Tensor glu(In x, int64_t dim) {
  detail::check_floating("glu", x);
  const int64_t axis = detail::wrap_axis("glu", dim, x.sym_sizes());
  WEFT_CHECK(x.dim() > 0 && x.sym_size(axis) % 2 == 0, "glu: cannot halve dimension ", dim,
             " of shape ", x.sym_sizes());
  return detail::in_full_precision(x, [&](In v) {
    const Tensor halves = v.unflatten(axis, {2, v.sym_size(axis) / 2});
    return halves.select(axis, 0) * sigmoid(halves.select(axis, 1));
  });
}

Tensor feature_dropout(In input, double p, bool train) {
  if (!train || p == 0) return dropout(input, p, train);
  WEFT_CHECK(input.dim() >= 2, "feature_dropout: expected at least 2 dimensions, got shape ",
             input.sym_sizes());
  const Tensor kept = dropout(input.new_ones(input.sym_sizes().first(2)), p, train);
  return input * detail::with_trailing_axes(kept, input.dim() - 2);
}

}  // namespace weft
