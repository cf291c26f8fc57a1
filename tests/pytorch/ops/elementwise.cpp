#include "pytorch/table.h"

namespace weft::test {
namespace {

/// Calls `op` with each operand as the tensor or the number that it is.
template <class Op>
auto on_operands(Op op) {
  return [op](const Operand& a, const Operand& b) -> Tensor {
    if (const Scalar* number = std::get_if<Scalar>(&a)) return op(*number, std::get<Tensor>(b));
    return std::visit([&](const auto& other) -> Tensor { return op(std::get<Tensor>(a), other); },
                      b);
  };
}

#define BINARY(name, formula) \
  OP(name, on_operands([](const auto& a, const auto& b) { return formula; }))
#define IN_PLACE(name)                                                                    \
  OP(name, [](In x, const Operand& other) {                                               \
    return std::visit([&](const auto& b) -> Tensor { return x.clone().name(b); }, other); \
  })

// clang-format off
WEFT_UNARY_METHODS(METHOD)
OP(round, [](In x) { return x.round(); })
OP(round_decimals, &Tensor::round)
METHOD(isnan)
METHOD(isinf)
METHOD(isposinf)
METHOD(isneginf)
METHOD(isfinite)
METHOD(signbit)
OP(gelu, [](In x) { return gelu(x); })
BINARY(add, a + b)
BINARY(sub, a - b)
BINARY(mul, a * b)
BINARY(div, a / b)
BINARY(maximum, maximum(a, b))
BINARY(minimum, minimum(a, b))
BINARY(bitwise_and, a & b)
BINARY(bitwise_or, a | b)
BINARY(bitwise_xor, a ^ b)
BINARY(eq, a == b)
BINARY(ne, a != b)
BINARY(lt, a < b)
BINARY(le, a <= b)
BINARY(gt, a > b)
BINARY(ge, a >= b)
OP(where, [](In condition, const Operand& a, const Operand& b) {
  return std::visit([&](const auto&... choices) -> Tensor { return where(condition, choices...); }, a, b);
})
OP(pow, [](In base, Scalar exponent) { return base.pow(exponent); })
OP(pow_of_number, [](Scalar base, In exponent) { return pow(base, exponent); })
OP(pow_tensor, [](In base, In exponent) { return pow(base, exponent); })
METHOD(clamp)
OP(clamp_tensors, &Tensor::clamp)
METHOD(masked_fill)
OP(masked_fill_tensor, &Tensor::masked_fill)
FUNCTION(equal)
FUNCTION(allclose)
METHOD(clamp_min)
METHOD(clamp_max)
METHOD(atan2)
METHOD(lerp)
METHOD(logical_and)
METHOD(logical_or)
METHOD(logical_xor)
METHOD(fmod)
NAMED(mul)
NAMED(eq)
NAMED(ne)
NAMED(lt)
NAMED(le)
NAMED(gt)
NAMED(ge)
NAMED(bitwise_and)
NAMED(bitwise_or)
NAMED(bitwise_xor)
OP(add_scaled, &Tensor::add)
OP(sub_scaled, &Tensor::sub)
OP(div_rounding, &Tensor::div)
OP(floor_divide, [](In a, const Operand& b) { return a.floor_divide(b).detach(); })
BINARY(remainder, a % b)
BINARY(bitwise_left_shift, bitwise_left_shift(a, b))
BINARY(bitwise_right_shift, bitwise_right_shift(a, b))
BINARY(xlogy, xlogy(a, b))
FUNCTION(rsub)
OP(heaviside, [](In x, In values) { return x.heaviside(values).detach(); })
OP(nextafter, [](In a, In b) { return a.nextafter(b).detach(); })
METHOD(hypot)
METHOD(copysign)
METHOD(ldexp)
METHOD(logaddexp)
METHOD(logaddexp2)
METHOD(fmax)
METHOD(fmin)
METHOD(logit)
METHOD(nan_to_num)
METHOD(addcmul)
METHOD(addcdiv)
METHOD(isclose)

// In place.
IN_PLACE(remainder_)
IN_PLACE(bitwise_xor_)
IN_PLACE(lt_)
OP(exp_, [](In x) { return x.clone().exp_(); })
OP(abs_, [](In x) { return x.clone().abs_(); })
OP(sign_, [](In x) { return x.clone().sign_(); })
OP(logical_not_, [](In x) { return x.detach().clone().logical_not_(); })
OP(clamp_, [](In x, Scalar min, Scalar max) { return x.clone().clamp_(min, max); })
OP(lerp_, [](In x, In end, Scalar weight) { return x.clone().lerp_(end, weight); })
OP(masked_fill_, [](In x, In mask, Scalar value) { return x.clone().masked_fill_(mask, value); })
OP(addcmul_, [](In x, In a, In b) { return x.clone().addcmul_(a, b); })
OP(fill_tensor, [](In x, In value) { return x.clone().fill_(value); })
IN_PLACE(add_)
IN_PLACE(sub_)
IN_PLACE(mul_)
IN_PLACE(div_)
OP(copy_, [](In x, In source) { return x.clone().copy_(source); })
OP(fill_, [](In x, Scalar value) { return x.clone().fill_(value); })
// clang-format on

}  // namespace
}  // namespace weft::test
