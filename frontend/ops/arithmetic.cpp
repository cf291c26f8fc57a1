#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/zero_gradient.h"

namespace weft {
namespace {

using detail::express;
using detail::Value;

detail::Signature signature_of(const TensorOrScalar& operand) {
  if (const Tensor* x = std::get_if<Tensor>(&operand)) return {&x->sym_sizes(), x->dtype()};
  return detail::signature_of(std::get<Scalar>(operand));
}

Tensor convert(const TensorOrScalar& operand, DType dtype) {
  if (const Tensor* x = std::get_if<Tensor>(&operand)) return x->to(dtype);
  return Tensor(detail::scalar(std::get<Scalar>(operand), dtype));
}

template <ScalarOp Op>
Tensor binary(const Tensor& a, const TensorOrScalar& b) {
  return std::visit([&](const auto& other) -> Tensor { return express<Op>(a, other); }, b);
}

template <ScalarOp Op>
Tensor with_scaled(const Tensor& a, const TensorOrScalar& b, Scalar alpha) {
  if (alpha.category() == kInt64 && alpha.integer() == 1) return binary<Op>(a, b);
  const DType dtype = detail::check(Op, {signature_of(a), signature_of(b)}).dtype;
  WEFT_CHECK(alpha.category() == kBool ? dtype == kBool
                                       : is_floating(dtype) || !is_floating(alpha.category()),
             info(Op).name, ": an alpha of ", alpha.category(), " cannot scale ", dtype);
  const DType wide = compute_dtype(dtype);
  return express<Op>(a.to(dtype).to(wide), convert(b, dtype).to(wide) * alpha).to(dtype);
}

/// `formula(a, b)` in their common dtype, with an integer divisor checked for zeros.
Tensor divide(const char* op, const TensorOrScalar& a, const TensorOrScalar& b,
              Tensor (*formula)(const Tensor&, const Tensor&)) {
  const detail::Signature left = signature_of(a);
  const detail::Signature right = signature_of(b);
  WEFT_CHECK(!left.shape || !right.shape || detail::broadcast(*left.shape, *right.shape), op,
             ": the shapes ", *left.shape, " and ", *right.shape, " do not broadcast");
  const DType dtype = detail::check(ScalarOp::kMul, {left, right}).dtype;
  WEFT_CHECK(dtype != kBool, op, ": bool operands are not supported");
  const DType wide = compute_dtype(dtype);
  Tensor divisor = convert(b, dtype).to(wide);
  if (!is_floating(dtype)) {
    divisor = Tensor(detail::require(divisor.to(kInt64).value(), (divisor != literal(0)).value(),
                                     concat(op, ": integer division by zero")))
                  .to(dtype);
  }
  return formula(convert(a, dtype).to(wide), divisor).to(dtype);
}

Tensor truncated_quotient(const Tensor& a, const Tensor& b) {
  if (!a.is_floating_point()) return express<ScalarOp::kQuotient>(a, b);
  return detail::with_zero_gradient({a, b}, [&] { return trunc(a / b); });
}

Tensor truncated_remainder(const Tensor& a, const Tensor& b) {
  if (a.is_floating_point()) return express<ScalarOp::kFmod>(a, b);
  return a - truncated_quotient(a, b) * b;
}

/// Where the truncated quotient, which left `rest`, is one above the floored one.
Tensor was_rounded_up(const Tensor& rest, const Tensor& b) {
  return (rest != literal(0)) & ((rest < literal(0)) != (b < literal(0)));
}

Tensor floored_quotient(const Tensor& a, const Tensor& b) {
  return detail::with_zero_gradient({a, b}, [&]() -> Tensor {
    const Tensor rest = truncated_remainder(a, b);
    const Tensor excess = was_rounded_up(rest, b).type_as(a);
    if (!a.is_floating_point()) return truncated_quotient(a, b) - excess;
    // `floor(a / b)` is wrong where the division rounds up to a whole number.
    const Tensor nearly_whole = (a - rest) / b - excess;
    const Tensor below = floor(nearly_whole);
    const Tensor whole = where(nearly_whole - below > literal(0.5), below + literal(1), below);
    const Tensor ratio = a / b;
    const Tensor signed_zero = ratio * literal(0);
    return where(b == literal(0), ratio, where(nearly_whole == literal(0), signed_zero, whole));
  });
}

Tensor floored_remainder(const Tensor& a, const Tensor& b) {
  const Tensor divisor = b.detach();
  const Tensor rest = truncated_remainder(a, divisor);
  Value result = where(was_rounded_up(rest, divisor), rest + divisor, rest).value();
  // The gradient of `fmod` would use the rounded quotient, which may be one too many.
  detail::record(result, b.value(), [x = a.value(), y = b.value()](const Tensor& grad) {
    return Tensor(
        detail::sum_to((-grad * floored_quotient(Tensor(x), Tensor(y))).value(), y.shape()));
  });
  return Tensor(std::move(result));
}

}  // namespace

Tensor add(const Tensor& a, const TensorOrScalar& b, Scalar alpha) {
  return with_scaled<ScalarOp::kAdd>(a, b, alpha);
}
Tensor sub(const Tensor& a, const TensorOrScalar& b, Scalar alpha) {
  return with_scaled<ScalarOp::kSub>(a, b, alpha);
}
Tensor mul(const Tensor& a, const TensorOrScalar& b) { return binary<ScalarOp::kMul>(a, b); }
Tensor eq(const Tensor& a, const TensorOrScalar& b) { return binary<ScalarOp::kEq>(a, b); }
Tensor ne(const Tensor& a, const TensorOrScalar& b) { return binary<ScalarOp::kNe>(a, b); }
Tensor lt(const Tensor& a, const TensorOrScalar& b) { return binary<ScalarOp::kLt>(a, b); }
Tensor le(const Tensor& a, const TensorOrScalar& b) { return binary<ScalarOp::kLe>(a, b); }
Tensor gt(const Tensor& a, const TensorOrScalar& b) { return binary<ScalarOp::kGt>(a, b); }
Tensor ge(const Tensor& a, const TensorOrScalar& b) { return binary<ScalarOp::kGe>(a, b); }
Tensor bitwise_and(const Tensor& a, const TensorOrScalar& b) {
  return binary<ScalarOp::kAnd>(a, b);
}
Tensor bitwise_or(const Tensor& a, const TensorOrScalar& b) { return binary<ScalarOp::kOr>(a, b); }
Tensor bitwise_xor(const Tensor& a, const TensorOrScalar& b) {
  return binary<ScalarOp::kXor>(a, b);
}

Tensor bitwise_not(const Tensor& x) {
  WEFT_CHECK(!x.is_floating_point(), "bitwise_not: expected integers or bools, got ", x.dtype(),
             ' ', x.sym_sizes());
  return x.dtype() == kBool ? logical_not(x) : x ^ literal(-1);
}

Tensor logical_and(const Tensor& a, const Tensor& b) { return a.to(kBool) & b.to(kBool); }
Tensor logical_or(const Tensor& a, const Tensor& b) { return a.to(kBool) | b.to(kBool); }
Tensor logical_xor(const Tensor& a, const Tensor& b) { return a.to(kBool) ^ b.to(kBool); }
Tensor logical_not(const Tensor& x) { return x == literal(false); }

Tensor div(const Tensor& a, const TensorOrScalar& b,
           std::optional<std::string_view> rounding_mode) {
  if (!rounding_mode) return binary<ScalarOp::kDiv>(a, b);
  WEFT_CHECK(rounding_mode == "trunc" || rounding_mode == "floor",
             "div: the rounding mode must be trunc or floor, not ", *rounding_mode);
  return divide("div", a, b, rounding_mode == "trunc" ? truncated_quotient : floored_quotient);
}

Tensor floor_divide(const Tensor& a, const TensorOrScalar& b) {
  return divide("floor_divide", a, b, floored_quotient);
}
Tensor fmod(const Tensor& a, const TensorOrScalar& b) {
  return divide("fmod", a, b, truncated_remainder);
}
Tensor remainder(const Tensor& a, const TensorOrScalar& b) {
  return divide("remainder", a, b, floored_remainder);
}
Tensor remainder(Scalar a, const Tensor& b) { return divide("remainder", a, b, floored_remainder); }

Tensor lerp(const Tensor& start, const Tensor& end, const TensorOrScalar& weight) {
  detail::check_floating("lerp", start);
  detail::check_same_dtype("lerp", start, end);
  if (const Tensor* weights = std::get_if<Tensor>(&weight); weights && weights->dim() > 0)
    detail::check_same_dtype("lerp", start, *weights);
  const DType wide = compute_dtype(start.dtype());
  const Tensor from = start.to(wide);
  const Tensor to = end.to(wide);
  const Tensor part = convert(weight, wide);
  const Tensor span = to - from;
  // Starting from the nearer end makes both ends exact.
  return where(abs(part) < literal(0.5), from + part * span, to - span * (literal(1) - part))
      .type_as(start);
}

}  // namespace weft
