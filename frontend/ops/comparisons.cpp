// Elementwise ops that compare, or choose by comparing.

#include <cmath>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/operands.h"
#include "weft/frontend/ops/range.h"
#include "weft/frontend/tape.h"

namespace weft {
namespace {

using detail::Value;

Tensor clamp_by_numbers(const Tensor& x, std::optional<Scalar> min, std::optional<Scalar> max) {
  const Value input = x.value();
  Tensor clamped = Tensor(Value{input.node})
                       .to(detail::promote(result_type(x, min.value_or(false)),
                                           result_type(x, max.value_or(false))));
  WEFT_CHECK(clamped.dtype() != kBool, "clamp: bool tensors are not supported, got shape ",
             x.sym_sizes());
  if (!clamped.is_floating_point()) {  // A limit that no element can pass must not wrap.
    const auto [lowest, highest] = detail::range_of(clamped.dtype());
    if (min && min->real() < lowest) min.reset();
    if (max && max->real() > highest) max.reset();
    WEFT_CHECK(!max || max->real() >= lowest, "clamp: ", max->real(), " does not fit in ",
               clamped.dtype());
  }
  for (const std::optional<Scalar>& limit : {min, max})
    detail::check_fits("clamp", limit.value_or(0), clamped.dtype());
  if (min) clamped = maximum(*min, clamped);
  if (max) clamped = minimum(*max, clamped);

  // Unlike `maximum`, this gives no gradient to an element at a limit, or to a NaN.
  Value result = clamped.value();
  detail::record(result, input, [=](const Tensor& grad) -> Tensor {
    const Tensor v(input);
    const Tensor above = min ? where(v > *min, grad, literal(0)) : grad;
    return max ? where(v < *max, above, literal(0)) : above;
  });
  return Tensor(std::move(result));
}

Tensor clamp_by_tensors(const Tensor& x, const Limit& min, const Limit& max) {
  const TensorOrScalar low = min.value_or(false);
  const TensorOrScalar high = max.value_or(false);
  const DType dtype = detail::common_dtype(std::array{detail::signature_of_operand(x),
                                                      detail::signature_of_operand(low),
                                                      detail::signature_of_operand(high)});
  Tensor clamped = x.to(dtype);
  if (min) {
    detail::common_dtype("clamp", clamped, low);
    clamped = maximum(clamped, detail::convert(low, dtype));
  }
  if (max) {
    detail::common_dtype("clamp", clamped, high);
    clamped = minimum(clamped, detail::convert(high, dtype));
  }
  return clamped;
}

/// `result`, but one operand wherever the other is NaN.
Tensor unless_nan(const Tensor& a, const Tensor& b, const Tensor& result) {
  return where(isnan(b), a.type_as(result), where(isnan(a), b.type_as(result), result));
}

Tensor closeness(const char* op, const Tensor& a, const Tensor& b, double rtol, double atol,
                 bool equal_nan) {
  detail::check_same_dtype(op, a, b);
  detail::broadcast(op, a.sym_sizes(), b.sym_sizes());
  WEFT_CHECK(rtol >= 0 && atol >= 0, op, ": the tolerances must not be negative, but are ", rtol,
             " and ", atol);
  const NoGradGuard no_grad;
  const DType dtype = a.is_floating_point() ? a.dtype() : kFloat64;
  const Tensor error = abs(a.to(dtype) - b.to(dtype));
  const Tensor close = (a == b) | ((error < INFINITY) & (error <= abs(b.to(dtype)) * rtol + atol));
  return equal_nan ? Tensor(close | (isnan(a) & isnan(b))) : close;
}

}  // namespace

Tensor clamp(const Tensor& x, const Limit& min, const Limit& max) {
  WEFT_CHECK(min || max, "clamp: needs a minimum or a maximum");
  const auto number = [](const Limit& limit) -> std::optional<Scalar> {
    if (!limit || std::holds_alternative<Tensor>(*limit)) return std::nullopt;
    return std::get<Scalar>(*limit);
  };
  const bool has_tensor = (min && !number(min)) || (max && !number(max));
  return has_tensor ? clamp_by_tensors(x, min, max) : clamp_by_numbers(x, number(min), number(max));
}

Tensor clamp_min(const Tensor& x, const TensorOrScalar& min) { return clamp(x, min); }
Tensor clamp_max(const Tensor& x, const TensorOrScalar& max) { return clamp(x, {}, max); }

Tensor fmax(const Tensor& a, const Tensor& b) { return unless_nan(a, b, maximum(a, b)); }
Tensor fmin(const Tensor& a, const Tensor& b) { return unless_nan(a, b, minimum(a, b)); }

Tensor masked_fill(const Tensor& x, const Tensor& mask, const TensorOrScalar& value) {
  WEFT_CHECK(mask.dtype() == kBool, "masked_fill: the mask must be bool, got ", mask.dtype(), ' ',
             mask.sym_sizes());
  detail::broadcast("masked_fill", x.sym_sizes(), mask.sym_sizes());
  if (const Scalar* number = std::get_if<Scalar>(&value))
    detail::check_fits("masked_fill", *number, x.dtype());
  const Tensor fill = detail::convert(value, x.dtype());
  WEFT_CHECK(fill.dim() == 0, "masked_fill: the value must be 0-d, but has shape ",
             fill.sym_sizes());
  return where(mask, fill, x);
}

Tensor isnan(const Tensor& x) { return x != x; }  // NOLINT(misc-redundant-expression)
Tensor isinf(const Tensor& x) { return isposinf(x.is_floating_point() ? x.abs() : x); }
Tensor isposinf(const Tensor& x) {
  return x.is_floating_point() ? Tensor(x == literal(INFINITY)) : zeros_like(x, kBool);
}
Tensor isneginf(const Tensor& x) {
  return x.is_floating_point() ? Tensor(x == literal(-INFINITY)) : zeros_like(x, kBool);
}
Tensor isfinite(const Tensor& x) {
  return x.is_floating_point() ? Tensor(abs(x) < literal(INFINITY)) : ones_like(x, kBool);
}

Tensor signbit(const Tensor& x) {
  return (x.is_floating_point() ? copysign(ones_like(x), x.detach()) : x) < literal(0);
}

Tensor isclose(const Tensor& a, const Tensor& b, double rtol, double atol, bool equal_nan) {
  return closeness("isclose", a, b, rtol, atol, equal_nan);
}

bool allclose(const Tensor& a, const Tensor& b, double rtol, double atol, bool equal_nan) {
  return all(closeness("allclose", a, b, rtol, atol, equal_nan)).item<bool>();
}

bool equal(const Tensor& a, const Tensor& b) {
  return a.sym_sizes() == b.sym_sizes() && all(a == b).item<bool>();
}

}  // namespace weft
