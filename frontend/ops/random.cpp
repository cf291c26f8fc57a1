// Each draw takes the next key of the generator. An element's bits are a hash of that key and its
// position, so they can be computed in any order, on any device, and again for a gradient.

#include <atomic>
#include <cmath>
#include <numbers>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/live.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/range.h"
#include "weft/frontend/ops/zero_gradient.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/random_state.h"
#include "weft/frontend/recording.h"
#include "weft/frontend/trace.h"

namespace weft {
namespace {

using detail::significant_bits;

std::atomic<uint64_t> current_seed = 67280421310721;
std::atomic<int64_t> draws = 0;

/// Of the next draw.
Tensor next_key(const char* op) {
  using detail::express;
  const detail::Trace* trace = detail::Trace::current();
  const bool is_in_artifact = detail::is_compiling_state() && trace->scope() == 0;
  WEFT_CHECK(trace == nullptr || is_in_artifact, op,
             ": a compiled function or a loop's body would repeat one draw forever; call eval() on "
             "the model, pass the random numbers in, or compile with keeps_state");
  const Tensor seed(detail::scalar(detail::live([] { return current_seed.load(); }), kInt64));
  if (!is_in_artifact)
    return express<ScalarOp::kRandomBits>(seed, detail::live([] { return ++draws; }));
  return express<ScalarOp::kRandomBits>(
      seed, detail::Recording::current()->draw_count.add_(1) + draws.load());
}

Tensor random_bits(const char* op, const Shape& shape) {
  detail::check_sizes(op, shape);
  const Tensor key = next_key(op);
  return detail::express<ScalarOp::kRandomBits>(
      key, arange(element_count(shape), detail::unplaced()).reshape(shape));
}

/// In [0, 1), from the `count` bits above the lowest `skipped`.
Tensor unit_interval(const Tensor& bits, int skipped, int count, DType dtype) {
  const Tensor whole = detail::express<ScalarOp::kShiftRight>(bits, literal(skipped)) &
                       literal((int64_t{1} << count) - 1);
  return whole.to(count < 32 ? kInt32 : kInt64).to(dtype) * literal(std::ldexp(1.0, -count));
}

/// The upper half of the unsigned 128-bit product, which maps random bits onto [0, count).
Tensor scale_bits(const Tensor& bits, uint64_t count) {
  constexpr uint64_t kLowWord = 0xffff'ffff;
  const auto low = [](const Tensor& x) -> Tensor { return x & literal(kLowWord); };
  const auto high = [&](const Tensor& x) {
    return low(detail::express<ScalarOp::kShiftRight>(x, literal(32)));
  };
  const Tensor partial = high(bits) * (count & kLowWord) + high(low(bits) * (count & kLowWord));
  if (count <= kLowWord) return high(partial);
  const Tensor middle = low(bits) * (count >> 32) + low(partial);
  return high(bits) * (count >> 32) + high(partial) + high(middle);
}

DType float_dtype(const char* op, const TensorOptions& options) {
  const DType dtype = options.dtype();
  WEFT_CHECK(is_floating(dtype), op, ": expected a floating-point dtype, got ", dtype);
  return dtype;
}

Tensor uniform(const char* op, const Shape& shape, DType dtype) {
  return unit_interval(random_bits(op, shape), 0, significant_bits(dtype), dtype);
}

}  // namespace

void manual_seed(uint64_t seed) {
  current_seed = seed;
  draws = 0;
}

Tensor get_rng_state() { return tensor({static_cast<int64_t>(current_seed.load()), draws.load()}); }

void set_rng_state(const Tensor& state) {
  WEFT_CHECK(state.dtype() == kInt64 && state.sym_sizes() == Shape{2},
             "set_rng_state: expected the int64 [2] of get_rng_state, got ", state.dtype(), ' ',
             state.sym_sizes());
  const std::vector<int64_t> numbers = state.to_vector<int64_t>();
  current_seed = numbers[0];
  draws = numbers[1];
}

Tensor rand(const Shape& shape, TensorOptions options) {
  return options.apply_to(uniform("rand", shape, float_dtype("rand", options)).value());
}

Tensor randn(const Shape& shape, TensorOptions options) {
  const DType dtype = float_dtype("randn", options);
  const DType wide = compute_dtype(dtype);
  const int count = significant_bits(wide);
  // Box and Muller's transform. One draw has enough bits for both float32 inputs.
  const Tensor bits = random_bits("randn", shape);
  const Tensor radius = sqrt(log(literal(1) - unit_interval(bits, 0, count, wide)) * literal(-2));
  const Tensor turn =
      wide == kFloat64 ? uniform("randn", shape, wide) : unit_interval(bits, 32, count, wide);
  return options.apply_to((radius * cos(turn * literal(2 * std::numbers::pi))).to(dtype).value());
}

Tensor randint(int64_t high, const Shape& shape, TensorOptions options) {
  return randint(0, high, shape, options);
}

Tensor randint(int64_t low, int64_t high, const Shape& shape, TensorOptions options) {
  WEFT_CHECK(low < high, "randint: the range from ", low, " up to ", high, " is empty");
  const DType dtype = options.dtype_or(kInt64);
  const auto [lowest, highest] = detail::range_of(dtype);
  WEFT_CHECK(static_cast<double>(low) >= lowest && static_cast<double>(high - 1) <= highest,
             "randint: the range from ", low, " up to ", high, " does not fit in ", dtype);
  const uint64_t count = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  const Tensor values = scale_bits(random_bits("randint", shape), count) + low;
  return options.apply_to(values.to(dtype).value(), "randint");
}

Tensor rand_like(const Tensor& model, TensorOptions options) {
  return rand(model.sym_sizes(), options.with_default(model.options()));
}
Tensor randn_like(const Tensor& model, TensorOptions options) {
  return randn(model.sym_sizes(), options.with_default(model.options()));
}
Tensor randint_like(const Tensor& model, int64_t high, TensorOptions options) {
  return randint_like(model, 0, high, options);
}
Tensor randint_like(const Tensor& model, int64_t low, int64_t high, TensorOptions options) {
  return randint(low, high, model.sym_sizes(), options.with_default(model.options()));
}

Tensor bernoulli(const Tensor& probabilities) {
  detail::check_floating("bernoulli", probabilities);
  return detail::with_zero_gradient({probabilities}, [&] {
    const Tensor p = probabilities.to(compute_dtype(probabilities.dtype()));
    const Tensor drawn = (uniform("bernoulli", p.sym_sizes(), p.dtype()) < p).to(kInt64);
    const Tensor ok = (p >= literal(0)) & (p <= literal(1));
    return Tensor(detail::require(drawn.value(), ok.value(),
                                  "bernoulli: a probability does not lie between 0 and 1"))
        .type_as(probabilities);
  });
}

Tensor bernoulli(const Tensor& model, double p) {
  WEFT_CHECK(p >= 0 && p <= 1, "bernoulli: the probability must lie between 0 and 1, but is ", p);
  return model.options().apply_to(
      (uniform("bernoulli", model.sym_sizes(), kFloat32) < p).to(model.dtype()).value());
}

Tensor dropout(const Tensor& input, double p, bool train) {
  WEFT_CHECK(p >= 0 && p <= 1, "dropout: the probability must lie between 0 and 1, but is ", p);
  if (!train || p == 0) return input;
  if (p == 1) return input * zeros({}, detail::unplaced(input.dtype()));
  detail::check_floating("dropout", input);
  const Tensor keeps = uniform("dropout", input.sym_sizes(), kFloat32) >= p;
  return input * where(keeps, full({}, 1 / (1 - p), detail::unplaced(input.dtype())), literal(0));
}

}  // namespace weft
