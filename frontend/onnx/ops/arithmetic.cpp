// Elementwise arithmetic, logic and conversions.

#include "weft/frontend/onnx/ops/common.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft::onnx {
namespace {

using Binary = Tensor (*)(const Tensor&, const Tensor&);

auto unary(Tensor (Tensor::*method)() const) {
  return [method](const Call& call) { return (call[0].*method)(); };
}

Tensor combine(const Tensor& a, const Tensor& b, Binary formula) {
  WEFT_CHECK(a.dtype() == b.dtype(), "expected one type, got ", a.dtype(), " and ", b.dtype());
  const Tensors both = broadcastable({a, b});
  return formula(both[0], both[1]);
}

auto binary(Binary formula) {
  return [formula](const Call& call) { return combine(call[0], call[1], formula); };
}

/// Over any number of inputs, from the left.
auto variadic(Binary formula) {
  return [formula](const Call& call) {
    Tensor total = call[0];
    for (int i = 1; i < std::ssize(call.inputs); ++i) total = combine(total, call[i], formula);
    return total;
  };
}

template <ScalarOp Op>
Tensor scalar_op(const Tensor& a, const Tensor& b) {
  return detail::express<Op>(a, b);
}

Tensor quotient(const Tensor& a, const Tensor& b) {
  return a.is_floating_point() ? a.div(b) : a.div(b, "trunc");
}

Tensor average(const Call& call) {
  return variadic(scalar_op<ScalarOp::kAdd>)(call).div(literal(call.inputs.size()));
}

Tensor modulo(const Call& call) {
  const Tensors both = broadcastable({call[0], call[1]});
  // Folding would follow the general formula through all its signs.
  const auto is_size = [](const Tensor& x) {
    return x.dtype() == kInt64 && element_count(x.sym_sizes()) == 1 && is_foldable(x);
  };
  if (!call.flag("fmod") && std::ranges::all_of(both, is_size) &&
      sym::provably_less(0, known_size(both[1]))) {
    return size_scalar(known_size(both[0]) % known_size(both[1]))
        .reshape(Shape::filled(std::max(both[0].dim(), both[1].dim()), 1));
  }
  return call.flag("fmod") ? both[0].fmod(both[1]) : both[0].remainder(both[1]);
}

Tensor power(const Call& call) {
  const Tensors both = broadcastable({call[0], call[1]});
  const Tensor& base = both[0];
  const Tensor& exponent = both[1];
  if (!base.is_floating_point())
    return (exponent.is_floating_point() ? base.to(kFloat64) : base).pow(exponent).type_as(base);
  const std::optional<Scalar> fixed =
      exponent.dim() <= base.dim() ? folded_number(exponent) : std::nullopt;
  const Tensor wide = widened(base);
  return (fixed ? wide.pow(literal(*fixed)) : wide.pow(exponent.type_as(wide))).type_as(base);
}

Tensor bit_shift(const Call& call) {
  const bool is_left = call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return combine(call[0], call[1],
                 is_left ? scalar_op<ScalarOp::kShiftLeft> : scalar_op<ScalarOp::kShiftRight>);
}

Tensor is_infinite(const Call& call) {
  const Tensor& x = call[0];
  return (x.isneginf() & literal(call.flag("detect_negative", true))) |
         (x.isposinf() & literal(call.flag("detect_positive", true)));
}

Tensor clip_to_limits(const Call& call) {
  const auto limit = [&](const char* name, int position) -> Limit {
    if (call.has(position)) return call[position].reshape({});
    return call.has(name) ? Limit(literal(call.real(name))) : Limit();
  };
  const Limit low = limit("min", 1);
  const Limit high = limit("max", 2);
  return low || high ? clamp(call[0], low, high) : call[0];
}

Tensor choose(const Call& call) {
  const Tensors all = broadcastable({call[0], call[1], call[2]});
  return where(all[0], all[1], all[2]);
}

}  // namespace

Operators arithmetic_operators() {
  using enum ScalarOp;
  return {
      {"Abs", unary(&Tensor::abs)},
      {"Acos", unary(&Tensor::acos)},
      {"Acosh", unary(&Tensor::acosh)},
      {"Asin", unary(&Tensor::asin)},
      {"Asinh", unary(&Tensor::asinh)},
      {"Atan", unary(&Tensor::atan)},
      {"Atanh", unary(&Tensor::atanh)},
      {"BitwiseNot", unary(&Tensor::bitwise_not)},
      {"Ceil", unary(&Tensor::ceil)},
      {"Cos", unary(&Tensor::cos)},
      {"Cosh", unary(&Tensor::cosh)},
      {"Erf", unary(&Tensor::erf)},
      {"Exp", unary(&Tensor::exp)},
      {"Expm1", unary(&Tensor::expm1)},
      {"Floor", unary(&Tensor::floor)},
      {"IsNaN", unary(&Tensor::isnan)},
      {"Log", unary(&Tensor::log)},
      {"Log1p", unary(&Tensor::log1p)},
      {"Neg", unary(&Tensor::neg)},
      {"Not", unary(&Tensor::logical_not)},
      {"Reciprocal", unary(&Tensor::reciprocal)},
      {"Sign", unary(&Tensor::sign)},
      {"Sin", unary(&Tensor::sin)},
      {"Sinh", unary(&Tensor::sinh)},
      {"Sqrt", unary(&Tensor::sqrt)},
      {"Tan", unary(&Tensor::tan)},

      {"Add", binary(scalar_op<kAdd>)},
      {"And", binary(scalar_op<kAnd>)},
      {"BitwiseAnd", binary(scalar_op<kAnd>)},
      {"BitwiseOr", binary(scalar_op<kOr>)},
      {"BitwiseXor", binary(scalar_op<kXor>)},
      {"Div", binary(quotient)},
      {"Equal", binary(scalar_op<kEq>)},
      {"Greater", binary(scalar_op<kGt>)},
      {"GreaterOrEqual", binary(scalar_op<kGe>)},
      {"Less", binary(scalar_op<kLt>)},
      {"LessOrEqual", binary(scalar_op<kLe>)},
      {"Mul", binary(scalar_op<kMul>)},
      {"Or", binary(scalar_op<kOr>)},
      {"Sub", binary(scalar_op<kSub>)},
      {"Xor", binary(scalar_op<kXor>)},

      {"Max", variadic(scalar_op<kMaximum>)},
      {"Min", variadic(scalar_op<kMinimum>)},
      {"Sum", variadic(scalar_op<kAdd>)},

      {"BitShift", bit_shift},
      {"Cast", [](const Call& call) { return call[0].to(call.dtype("to")); }},
      {"CastLike", [](const Call& call) { return call[0].to(call[1].dtype()); }},
      {"Clip", clip_to_limits},
      {"IsInf", is_infinite},
      {"Mean", average},
      {"Mod", modulo},
      {"Pow", power},
      {"Round", [](const Call& call) { return call[0].round(); }},
      {"Where", choose},
  };
}

}  // namespace weft::onnx
