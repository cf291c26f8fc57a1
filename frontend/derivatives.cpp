// The elementwise primitive, and the derivative of each of its ops.

#include <cmath>
#include <numbers>

#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"

namespace weft::detail {
namespace {

/// `a` and `b` are the first two operands. Each is defined only if the rule says that it reads it.
struct Saved {
  const Tensor &grad, &a, &b, &result;
};

enum Reads : uint8_t { kNothing = 0, kA = 1, kB = 2, kResult = 4 };

struct Derivative {
  ScalarOp op;
  size_t operand;
  int reads;
  Tensor (*rule)(const Saved&);
};

/// Equal operands of a maximum or a minimum share the gradient.
Tensor unless_beaten(const Saved& s, const Tensor& is_beaten) {
  return where(is_beaten, literal(0), where(s.a == s.b, s.grad * literal(0.5), s.grad));
}

/// Zero at the origin, where the angle has no gradient.
Tensor inverse_square_radius(const Saved& s) {
  const Tensor squared = s.a * s.a + s.b * s.b;
  return where(squared == literal(0), literal(0), reciprocal(squared));
}

/// The slope of lgamma: reflected to positive numbers, moved up by a recurrence, then Stirling's
/// series.
Tensor digamma_of(const Tensor& a) {
  constexpr int kShift = 10;
  const Tensor x = a.to(kFloat64);
  const Tensor positive = where(x < literal(0), literal(1) - x, x);
  const Tensor z = positive + literal(kShift);
  const Tensor w = reciprocal(z * z);
  Tensor series = w * literal(-691.0 / 32760);
  for (const double term : {1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12})
    series = w * (series + literal(term));
  Tensor result = log(z) - literal(0.5) / z - series;
  for (int i = 0; i < kShift; ++i) result = result - reciprocal(positive + literal(i));
  const Tensor turn = where(x < literal(0), x - trunc(x), literal(0.5)) * literal(std::numbers::pi);
  const Tensor reflected = where(turn == literal(0), literal(std::nan("")),
                                 result - literal(std::numbers::pi) / tan(turn));
  return where(x < literal(0), reflected, result).to(a.dtype());
}

#define WEFT_RULE(op, operand, reads, formula)                                     \
  Derivative {                                                                     \
    ScalarOp::op, operand, reads, [](const Saved& s) -> Tensor { return formula; } \
  }

// clang-format off
constexpr std::array kDerivatives{
    WEFT_RULE(kNeg,     0, kNothing,     -s.grad),
    WEFT_RULE(kAbs,     0, kA,           s.grad * ((s.a > literal(0)).to(s.a.dtype()) - (s.a < literal(0)).to(s.a.dtype()))),
    WEFT_RULE(kFloor,   0, kNothing,     zeros_like(s.grad)),
    WEFT_RULE(kCeil,    0, kNothing,     zeros_like(s.grad)),
    WEFT_RULE(kTrunc,   0, kNothing,     zeros_like(s.grad)),
    WEFT_RULE(kRound,   0, kNothing,     zeros_like(s.grad)),
    WEFT_RULE(kSqrt,    0, kResult,      s.grad / (s.result * literal(2))),
    WEFT_RULE(kExp,     0, kResult,      s.grad * s.result),
    WEFT_RULE(kLog,     0, kA,           s.grad / s.a),
    WEFT_RULE(kTanh,    0, kResult,      s.grad * (literal(1) - s.result * s.result)),
    WEFT_RULE(kErf,     0, kA,           s.grad * literal(2 * std::numbers::inv_sqrtpi) * exp(-(s.a * s.a))),
    WEFT_RULE(kSin,     0, kA,           s.grad * cos(s.a)),
    WEFT_RULE(kCos,     0, kA,           s.grad * -sin(s.a)),
    WEFT_RULE(kExpm1,   0, kResult,      s.grad * (s.result + literal(1))),
    WEFT_RULE(kLog1p,   0, kA,           s.grad / (s.a + literal(1))),
    WEFT_RULE(kLog2,    0, kA,           s.grad / (s.a * literal(std::numbers::ln2))),
    WEFT_RULE(kLog10,   0, kA,           s.grad / (s.a * literal(std::numbers::ln10))),
    WEFT_RULE(kTan,     0, kResult,      s.grad * (literal(1) + s.result * s.result)),
    WEFT_RULE(kAsin,    0, kA,           s.grad * rsqrt(literal(1) - s.a * s.a)),
    WEFT_RULE(kAcos,    0, kA,           s.grad * -rsqrt(literal(1) - s.a * s.a)),
    WEFT_RULE(kAtan,    0, kA,           s.grad / (s.a * s.a + literal(1))),
    WEFT_RULE(kSinh,    0, kA,           s.grad * cosh(s.a)),
    WEFT_RULE(kCosh,    0, kA,           s.grad * sinh(s.a)),
    WEFT_RULE(kAsinh,   0, kA,           s.grad * rsqrt(s.a * s.a + literal(1))),
    WEFT_RULE(kAcosh,   0, kA,           s.grad * rsqrt(s.a * s.a - literal(1))),
    WEFT_RULE(kAtanh,   0, kA,           s.grad / (literal(1) - s.a * s.a)),
    WEFT_RULE(kExp2,    0, kResult,      s.grad * s.result * literal(std::numbers::ln2)),
    WEFT_RULE(kErfc,    0, kA,           s.grad * literal(-2 * std::numbers::inv_sqrtpi) * exp(-(s.a * s.a))),
    WEFT_RULE(kLgamma,  0, kA,           s.grad * digamma_of(s.a)),
    WEFT_RULE(kAdd,     0, kNothing,     s.grad),
    WEFT_RULE(kAdd,     1, kNothing,     s.grad),
    WEFT_RULE(kSub,     0, kNothing,     s.grad),
    WEFT_RULE(kSub,     1, kNothing,     -s.grad),
    WEFT_RULE(kMul,     0, kB,           s.grad * s.b),
    WEFT_RULE(kMul,     1, kA,           s.grad * s.a),
    WEFT_RULE(kDiv,     0, kB,           s.grad / s.b),
    WEFT_RULE(kDiv,     1, kB | kResult, -s.grad * (s.result / s.b)),
    WEFT_RULE(kPow,     0, kA | kB,      where(s.b == literal(0), literal(0), s.grad * (s.b * pow(s.a, s.b - literal(1))))),
    WEFT_RULE(kPow,     1, kA | kB | kResult,
              s.grad * where((s.a == literal(0)) & (s.b >= literal(0)), literal(0), s.result * log(s.a))),
    WEFT_RULE(kAtan2,   0, kA | kB,      s.grad * s.b * inverse_square_radius(s)),
    WEFT_RULE(kAtan2,   1, kA | kB,      s.grad * -s.a * inverse_square_radius(s)),
    WEFT_RULE(kFmod,    0, kNothing,     s.grad),
    WEFT_RULE(kFmod,    1, kA | kB,      -s.grad * trunc(s.a / s.b)),
    WEFT_RULE(kHypot,   0, kA | kResult, s.grad * (s.a / s.result)),
    WEFT_RULE(kHypot,   1, kB | kResult, s.grad * (s.b / s.result)),
    WEFT_RULE(kNextAfter, 0, kNothing,   s.grad),
    WEFT_RULE(kNextAfter, 1, kNothing,   zeros_like(s.grad)),
    WEFT_RULE(kCopySign, 0, kA | kResult, s.grad * where(s.a == literal(0), literal(0), s.result / s.a)),
    WEFT_RULE(kCopySign, 1, kNothing,    zeros_like(s.grad)),
    WEFT_RULE(kMaximum, 0, kA | kB,      unless_beaten(s, s.a < s.b)),
    WEFT_RULE(kMaximum, 1, kA | kB,      unless_beaten(s, s.b < s.a)),
    WEFT_RULE(kMinimum, 0, kA | kB,      unless_beaten(s, s.a > s.b)),
    WEFT_RULE(kMinimum, 1, kA | kB,      unless_beaten(s, s.b > s.a)),
    WEFT_RULE(kWhere,   1, kA,           where(s.a, s.grad, literal(0))),
    WEFT_RULE(kWhere,   2, kA,           where(s.a, literal(0), s.grad)),
};
// clang-format on

#undef WEFT_RULE

}  // namespace

Value apply(ScalarOp op, DType dtype, const Shape& shape, std::span<const Value> operands) {
  graph::Inputs inputs;
  for (const Value& operand : operands) inputs.push_back(operand.node);
  Value result =
      make(graph::Op::kApply, dtype, shape, std::move(inputs), {static_cast<int64_t>(op)});

  for (const Derivative& derivative : kDerivatives) {
    if (derivative.op != op || !wants_gradient(operands[derivative.operand])) continue;
    const auto saved = [&](Reads which, size_t operand) {
      return (derivative.reads & which) != 0 ? Tensor(operands[operand]) : Tensor();
    };
    const Value& input = operands[derivative.operand];
    auto pullback = [rule = derivative.rule, a = saved(kA, 0), b = saved(kB, 1),
                     from = input.shape(), is_on_host = input.node->device == kCPU](
                        const Tensor& grad, const Tensor& output) {
      Tensor part = rule({grad, a, b, output});
      if (part.sym_sizes() != from) part = Tensor(sum_to(part.value(), from));
      return is_on_host && part.is_cuda() ? part.cpu() : part;
    };
    if (derivative.reads == kNothing) {
      record_stateless(result, input, std::move(pullback));
    } else {
      record(result, input, std::move(pullback), (derivative.reads & kResult) != 0);
    }
  }
  return result;
}

}  // namespace weft::detail
