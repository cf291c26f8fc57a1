// Distributions that are a transform of uniform, normal or whole random numbers.

#include <cmath>
#include <numbers>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/range.h"
#include "weft/frontend/ops/zero_gradient.h"
#include "weft/frontend/primitives.h"

namespace weft {
namespace {

/// In (0, 1), so that a logarithm or a tangent of it is finite and not zero.
Tensor open_unit_like(const Tensor& model) {
  const DType dtype = model.dtype() == kFloat64 ? kFloat64 : kFloat32;
  const double half_step = std::ldexp(0.5, -detail::significant_bits(dtype));
  return maximum(rand_like(model, dtype), literal(half_step));
}

void check_deviation(const char* op, double deviation) {
  WEFT_CHECK(deviation >= 0, op, ": the standard deviation is negative: ", deviation);
}

Tensor normal_like(const char* op, const Tensor& model, double mean, double deviation) {
  detail::check_floating(op, model);
  check_deviation(op, deviation);
  return randn_like(model, compute_dtype(model.dtype())) * deviation + mean;
}

}  // namespace

Tensor normal(double mean, double deviation, const Shape& shape, TensorOptions options) {
  const Tensor model = empty(shape, options.requires_grad(false));
  return options.apply_to(normal_like("normal", model, mean, deviation).type_as(model).value(),
                          "normal");
}

Tensor normal(const Tensor& mean, double deviation) {
  return detail::with_zero_gradient(
      {mean}, [&] { return (normal_like("normal", mean, 0, deviation) + mean).type_as(mean); });
}

Tensor normal(double mean, const Tensor& deviation) {
  detail::check_floating("normal", deviation);
  return normal(deviation.new_full({}, mean), deviation);
}

Tensor normal(const Tensor& mean, const Tensor& deviation) {
  detail::check_floating("normal", mean);
  const Shape shape = detail::broadcast("normal", mean.sym_sizes(), deviation.sym_sizes());
  return detail::with_zero_gradient({mean, deviation}, [&] {
    const Tensor one(detail::require(ones_like(deviation, kInt64).value(),
                                     (deviation >= literal(0)).value(),
                                     "normal: a standard deviation is negative"));
    return (randn(shape, detail::unplaced(compute_dtype(mean.dtype()))) * (deviation * one) + mean)
        .type_as(mean);
  });
}

Tensor& Tensor::uniform_(double from, double to) const {
  detail::check_floating("uniform_", *this);
  WEFT_CHECK(from <= to, "uniform_: the range from ", from, " up to ", to, " is empty");
  return copy_(rand_like(*this) * (to - from) + from);
}

Tensor& Tensor::normal_(double mean, double deviation) const {
  return copy_(normal_like("normal_", *this, mean, deviation));
}

Tensor& Tensor::log_normal_(double mean, double deviation) const {
  WEFT_CHECK(deviation > 0, "log_normal_: the standard deviation must be positive, but is ",
             deviation);
  return copy_(normal_like("log_normal_", *this, mean, deviation).exp());
}

Tensor& Tensor::exponential_(double rate) const {
  detail::check_floating("exponential_", *this);
  WEFT_CHECK(rate > 0, "exponential_: the rate must be positive, but is ", rate);
  return copy_(open_unit_like(*this).log() / -rate);
}

Tensor& Tensor::cauchy_(double median, double scale) const {
  detail::check_floating("cauchy_", *this);
  WEFT_CHECK(scale > 0, "cauchy_: the scale must be positive, but is ", scale);
  const Tensor angle = (open_unit_like(*this) - literal(0.5)) * literal(std::numbers::pi);
  return copy_(angle.tan() * scale + median);
}

Tensor& Tensor::geometric_(double p) const {
  WEFT_CHECK(p > 0 && p < 1, "geometric_: the probability must lie strictly between 0 and 1, ",
             "but is ", p);
  return copy_((open_unit_like(*this).log() / std::log1p(-p)).ceil());
}

Tensor& Tensor::bernoulli_(const Tensor& probabilities) const {
  return copy_(probabilities.detach().expand_as(*this).bernoulli());
}

Tensor& Tensor::random_(int64_t from, std::optional<int64_t> to) const {
  if (!to) {
    const int bits = is_floating_point() ? detail::significant_bits(dtype()) : 0;
    const double last = bits > 0 ? std::ldexp(1, bits) : detail::range_of(dtype()).highest;
    to = Scalar(last + 1).integer();
  }
  return copy_(randint_like(*this, from, *to));
}

}  // namespace weft
