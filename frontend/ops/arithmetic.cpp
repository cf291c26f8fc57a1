#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/operands.h"
#include "weft/frontend/ops/range.h"
#include "weft/frontend/ops/zero_gradient.h"
#include "weft/frontend/tape.h"

namespace weft {
namespace {

using detail::binary;
using detail::convert;
using detail::express;
using detail::Value;

template <ScalarOp Op>
Tensor with_scaled(const Tensor& a, const TensorOrScalar& b, Scalar alpha) {
  if (alpha.category() == kInt64 && alpha.integer() == 1) return binary<Op>(a, b);
  const DType dtype =
      detail::check(Op, {{&a.sym_sizes(), a.dtype()}, detail::signature_of_operand(b)}).dtype;
  detail::check_factor(info(Op).name, alpha, dtype);
  const DType wide = compute_dtype(dtype);
  return express<Op>(a.to(dtype).to(wide), convert(b, dtype).to(wide) * alpha).to(dtype);
}

/// `formula(a, b)` in their common dtype, with an integer divisor checked for zeros.
Tensor in_common_dtype(const char* op, const TensorOrScalar& a, const TensorOrScalar& b,
                       Tensor (*formula)(const Tensor&, const Tensor&)) {
  const DType dtype = detail::common_dtype(op, a, b);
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

template <ScalarOp Op>
Tensor shift(const char* op, const TensorOrScalar& a, const TensorOrScalar& b) {
  const DType dtype = detail::common_dtype(op, a, b);
  WEFT_CHECK(!is_floating(dtype) && dtype != kBool, op, ": expected integers, got ", dtype);
  return express<Op>(convert(a, dtype), convert(b, dtype));
}

/// `x + combine(value * a, b)`, rounded once.
template <ScalarOp Combine>
Tensor add_combined(const char* op, const Tensor& x, const Tensor& a, const Tensor& b,
                    Scalar value) {
  detail::broadcast(op, detail::broadcast(op, x.sym_sizes(), a.sym_sizes()), b.sym_sizes());
  const DType dtype = detail::common_dtype(std::array{detail::signature_of_operand(x),
                                                      detail::signature_of_operand(a),
                                                      detail::signature_of_operand(b)});
  WEFT_CHECK(dtype != kBool, op, ": bool operands are not supported");
  const DType wide = compute_dtype(dtype);
  detail::check_fits(op, value, wide);
  const auto widen = [&](const Tensor& v) { return v.to(dtype).to(wide); };
  return (widen(x) + express<Combine>(convert(value, wide) * widen(a), widen(b))).to(dtype);
}

}  // namespace

Tensor add(const Tensor& a, const TensorOrScalar& b, Scalar alpha) {
  return with_scaled<ScalarOp::kAdd>(a, b, alpha);
}
Tensor sub(const Tensor& a, const TensorOrScalar& b, Scalar alpha) {
  return with_scaled<ScalarOp::kSub>(a, b, alpha);
}
Tensor rsub(const Tensor& a, const TensorOrScalar& b, Scalar alpha) {
  return sub(convert(b, detail::common_dtype("rsub", a, b)), a, alpha);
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

Tensor bitwise_left_shift(const TensorOrScalar& a, const TensorOrScalar& b) {
  return shift<ScalarOp::kShiftLeft>("bitwise_left_shift", a, b);
}
Tensor bitwise_right_shift(const TensorOrScalar& a, const TensorOrScalar& b) {
  return shift<ScalarOp::kShiftRight>("bitwise_right_shift", a, b);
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
  return in_common_dtype("div", a, b,
                         rounding_mode == "trunc" ? truncated_quotient : floored_quotient);
}

Tensor floor_divide(const Tensor& a, const TensorOrScalar& b) {
  return in_common_dtype("floor_divide", a, b, floored_quotient);
}
Tensor fmod(const Tensor& a, const TensorOrScalar& b) {
  return in_common_dtype("fmod", a, b, truncated_remainder);
}
Tensor remainder(const Tensor& a, const TensorOrScalar& b) {
  return in_common_dtype("remainder", a, b, floored_remainder);
}
Tensor remainder(Scalar a, const Tensor& b) {
  return in_common_dtype("remainder", a, b, floored_remainder);
}

Tensor addcmul(const Tensor& x, const Tensor& a, const Tensor& b, Scalar value) {
  return add_combined<ScalarOp::kMul>("addcmul", x, a, b, value);
}

Tensor addcdiv(const Tensor& x, const Tensor& a, const Tensor& b, Scalar value) {
  if (!a.is_floating_point()) detail::check_floating("addcdiv", b);
  return add_combined<ScalarOp::kDiv>("addcdiv", x, a, b, value);
}

DType result_type(const TensorOrScalar& a, const TensorOrScalar& b) {
  return detail::common_dtype(
      std::array{detail::signature_of_operand(a), detail::signature_of_operand(b)});
}

DType promote_types(DType a, DType b) { return detail::promote(a, b); }

Tensor lerp(const Tensor& start, const Tensor& end, const TensorOrScalar& weight) {
  detail::check_floating("lerp", start);
  detail::check_same_dtype("lerp", start, end);
  if (const Tensor* weights = std::get_if<Tensor>(&weight); weights && weights->dim() > 0)
    detail::check_same_dtype("lerp", start, *weights);
  const DType wide = compute_dtype(start.dtype());
  const detail::Value from = start.to(wide).value();
  const detail::Value to = end.to(wide).value();
  const detail::Value part = convert(weight, wide).value();
  const Tensor a(detail::Value{from.node});
  const Tensor b(detail::Value{to.node});
  const Tensor w(detail::Value{part.node});
  const Tensor span = b - a;
  // Starting from the nearer end makes both ends exact.
  detail::Value result =
      where(abs(w) < literal(0.5), a + w * span, b - span * (literal(1) - w)).value();
  // Through `where`, the end that is not taken would multiply an infinity by zero.
  const auto record = [&](const detail::Value& input, const auto& slope) {
    if (!detail::wants_gradient(input)) return;
    detail::record(result, input, [slope, shape = input.shape()](const Tensor& grad) {
      return Tensor(detail::sum_to((grad * slope()).value(), shape));
    });
  };
  record(from, [part]() -> Tensor { return literal(1) - Tensor(part); });
  record(to, [part] { return Tensor(part); });
  record(part, [from, to]() -> Tensor { return Tensor(to) - Tensor(from); });
  return Tensor(std::move(result)).type_as(start);
}

}  // namespace weft
