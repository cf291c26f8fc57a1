// Random positions, by sorting or searching with uniform draws.

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"

namespace weft {
namespace {

/// Each draw falls into one weight's share of the running total.
Tensor draw_independently(const Tensor& weights, int64_t count) {
  const Tensor totals = weights.to(kFloat64).cumsum(-1);
  Shape shape = weights.sym_sizes();
  shape.back() = count;
  return searchsorted(totals, rand(shape, detail::unplaced(kFloat64)) * totals.slice(-1, -1),
                      /*out_int32=*/false,
                      /*right=*/true);
}

/// A race: each position arrives after an exponential wait whose rate is its weight.
Tensor draw_distinct(const Tensor& weights, int64_t count) {
  const Tensor rates = weights.to(compute_dtype(weights.dtype()));
  const Tensor speeds = where(rates > literal(0), rates / -log(rand_like(rates)), literal(-1));
  return std::get<1>(topk(speeds, count));
}

}  // namespace

Tensor randperm(int64_t count, TensorOptions options) {
  detail::check_sizes("randperm", {count});
  const Tensor order = argsort(rand({count}, detail::unplaced(kFloat64)));
  return options.apply_to(order.to(options.dtype_or(kInt64)).value());
}

Tensor multinomial(const Tensor& weights, int64_t num_samples, bool replacement) {
  detail::check_floating("multinomial", weights);
  WEFT_CHECK(weights.dim() == 1 || weights.dim() == 2,
             "multinomial: expected a vector or a matrix, got shape ", weights.sym_sizes());
  const int64_t choices = detail::known_size("multinomial", weights.sym_size(-1));
  WEFT_CHECK(num_samples > 0 && choices > 0 && (replacement || num_samples <= choices),
             "multinomial: cannot draw ", num_samples, replacement ? "" : " distinct",
             " samples from shape ", weights.sym_sizes());
  const Tensor p = weights.detach();
  const Tensor drawn = replacement || num_samples == 1 ? draw_independently(p, num_samples)
                                                       : draw_distinct(p, num_samples);
  const Tensor largest = p.amax(-1, true);
  const Tensor ok = (p.amin(-1, true) >= literal(0)) & (largest > literal(0)) & isfinite(largest);
  return Tensor(detail::require(
      drawn.value(), ok.expand_as(drawn).value(),
      "multinomial: the weights must be finite and not negative, and not all zero"));
}

}  // namespace weft
