#include "weft/frontend/onnx/number.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "weft/ir/graph/sym_algebra.h"

namespace weft::onnx {
namespace {

using enum ScalarOp;

// Within these, one op on polynomials neither overflows nor takes long.
constexpr int64_t kLargestCoefficient = INT32_MAX;
constexpr int64_t kMostAtoms = 64;
/// A size times a float with so few bits after the point is exact in float32.
constexpr int64_t kLargestDenominator = 256;

SymInt differs(const SymInt& a, const SymInt& b) { return is_less(a, b) + is_less(b, a); }

/// Toward zero, for a divisor that is not negative.
SymInt truncated_quotient(const SymInt& a, const SymInt& b) {
  return sym::max(a, 0) / b - sym::max(-a, 0) / b;
}

/// The ops that mean the same for plain integers and floats.
template <class T>
std::optional<Scalar> compare_or_choose(ScalarOp op, T a, T b) {
  switch (op) {
    case kCast:
      return a;
    case kMaximum:
      return a > b || a != a ? a : b;  // NOLINT(misc-redundant-expression): NaN wins.
    case kMinimum:
      return a < b || a != a ? a : b;  // NOLINT(misc-redundant-expression)
    case kEq:
      return a == b;
    case kNe:
      return a != b;
    case kLt:
      return a < b;
    case kLe:
      return a <= b;
    case kGt:
      return a > b;
    case kGe:
      return a >= b;
    default:
      return std::nullopt;
  }
}

std::optional<Scalar> on_reals(ScalarOp op, double a, double b) {
  switch (op) {
    case kNeg:
      return -a;
    case kAbs:
      return std::abs(a);
    case kFloor:
      return std::floor(a);
    case kCeil:
      return std::ceil(a);
    case kTrunc:
      return std::trunc(a);
    case kSqrt:
      return std::sqrt(a);
    case kAdd:
      return a + b;
    case kSub:
      return a - b;
    case kMul:
      return a * b;
    case kDiv:
      return a / b;
    default:
      return compare_or_choose(op, a, b);
  }
}

std::optional<Scalar> on_integers(ScalarOp op, int64_t a, int64_t b) {
  const uint64_t wrapping = a;
  switch (op) {
    case kNeg:
      return -wrapping;
    case kAbs:
      return a < 0 ? -wrapping : wrapping;
    case kAdd:
      return wrapping + b;
    case kSub:
      return wrapping - b;
    case kMul:
      return wrapping * b;
    case kQuotient:
      return b == 0 || b == -1 ? std::nullopt : std::optional<Scalar>(a / b);
    case kAnd:
      return a & b;
    case kOr:
      return a | b;
    case kXor:
      return a ^ b;
    default:
      return compare_or_choose(op, a, b);
  }
}

/// The logical ops are right for bools alone.
std::optional<Fraction> on_fractions(ScalarOp op, DType dtype, const Fraction& x,
                                     const Fraction& y) {
  const int64_t common = x.denominator * y.denominator;
  const SymInt a = x.numerator * y.denominator;
  const SymInt b = y.numerator * x.denominator;
  const auto if_bool = [&](const SymInt& result) {
    return dtype == kBool ? std::optional(Fraction{result}) : std::nullopt;
  };
  switch (op) {
    case kCast:
      if (dtype == kBool) return Fraction{differs(a, 0)};
      return is_floating(dtype) ? x : Fraction{truncated_quotient(x.numerator, x.denominator)};
    case kNeg:
      return Fraction{-x.numerator, x.denominator};
    case kAbs:
      return Fraction{sym::max(x.numerator, -x.numerator), x.denominator};
    case kFloor:
      return Fraction{x.numerator / x.denominator};
    case kCeil:
      return Fraction{sym::ceil_divide(x.numerator, x.denominator)};
    case kAdd:
      return dtype == kBool ? Fraction{sym::max(a, b)} : Fraction{a + b, common};
    case kSub:
      return Fraction{a - b, common};
    case kMul:
      return Fraction{x.numerator * y.numerator, common};
    case kDiv:
      if (!b.is_constant() || b.constant() <= 0) return std::nullopt;
      return Fraction{a, b.constant()};
    case kQuotient:
      if (b == 0 || !sym::provably_nonnegative(b)) return std::nullopt;
      return Fraction{truncated_quotient(a, b)};
    case kMaximum:
      return Fraction{sym::max(a, b), common};
    case kMinimum:
      return Fraction{sym::min(a, b), common};
    case kAnd:
      return if_bool(a * b);
    case kOr:
      return if_bool(sym::max(a, b));
    case kXor:
      return if_bool(differs(a, b));
    case kEq:
      return Fraction{1 - differs(a, b)};
    case kNe:
      return Fraction{differs(a, b)};
    case kLt:
      return Fraction{is_less(a, b)};
    case kLe:
      return Fraction{1 - is_less(b, a)};
    case kGt:
      return Fraction{is_less(b, a)};
    case kGe:
      return Fraction{1 - is_less(a, b)};
    default:
      return std::nullopt;
  }
}

/// Empty unless it is small and simple enough to compute with.
std::optional<Fraction> as_fraction(const Number& number) {
  const auto is_small = [](auto value) {
    return value >= -kLargestCoefficient && value <= kLargestCoefficient;
  };
  if (const double* real = std::get_if<double>(&number)) {
    for (int64_t denominator = 1; denominator <= kLargestDenominator; denominator *= 2) {
      const double scaled = *real * static_cast<double>(denominator);
      if (is_small(scaled) && scaled == std::trunc(scaled))
        return Fraction{static_cast<int64_t>(scaled), denominator};
    }
    return std::nullopt;
  }
  const auto& [numerator, denominator] = std::get<Fraction>(number);
  const bool is_tame = is_small(numerator.constant()) && is_small(denominator) &&
                       std::ranges::all_of(numerator.terms(), is_small, &sym::Term::coefficient) &&
                       count_atoms(numerator) <= kMostAtoms;
  return is_tame ? std::optional(Fraction{numerator, denominator}) : std::nullopt;
}

std::optional<Number> choose(DType dtype, std::span<const Number> operands) {
  if (const std::optional<Scalar> flag = as_constant(operands[0]))
    return operands[flag->toBool() ? 1 : 2];
  const std::optional<Fraction> flag = as_fraction(operands[0]);
  const std::optional<Fraction> a = as_fraction(operands[1]);
  const std::optional<Fraction> b = as_fraction(operands[2]);
  if (is_floating(dtype) || !flag || !a || !b) return std::nullopt;
  return Fraction{b->numerator + flag->numerator * (a->numerator - b->numerator)};
}

}  // namespace

Number as_number(Scalar value, DType dtype) {
  return with_element_type_of(dtype, [&]<class T>(T) -> Number {
    const Scalar rounded = value.to<T>();
    if (is_floating(dtype)) return rounded.real();
    return Fraction{rounded.integer()};
  });
}

std::optional<Scalar> as_constant(const Number& number) {
  if (const double* real = std::get_if<double>(&number)) return *real;
  const auto& [numerator, denominator] = std::get<Fraction>(number);
  if (!numerator.is_constant()) return std::nullopt;
  if (denominator == 1) return numerator.constant();
  return static_cast<double>(numerator.constant()) / static_cast<double>(denominator);
}

std::optional<Number> apply(ScalarOp op, DType dtype, std::span<const Number> operands) {
  if (op == kWhere) return choose(dtype, operands);
  const std::optional<Scalar> a = as_constant(operands.front());
  const std::optional<Scalar> b = as_constant(operands.back());
  if (a && b) {
    const bool are_reals =
        a->isFloatingPoint() || b->isFloatingPoint() || (is_floating(dtype) && op != kCast);
    // A kernel saturates where C++ wraps.
    const bool may_saturate = are_reals && op == kCast && dtype > kBool && dtype < kInt64;
    const std::optional<Scalar> result = are_reals ? on_reals(op, a->real(), b->real())
                                                   : on_integers(op, a->integer(), b->integer());
    if (!result) return std::nullopt;
    Number number = as_number(*result, dtype);
    if (may_saturate && std::get<Fraction>(number).numerator != result->integer())
      return std::nullopt;
    return number;
  }
  const std::optional<Fraction> x = as_fraction(operands.front());
  const std::optional<Fraction> y = as_fraction(operands.back());
  const bool holds_sizes = dtype == kBool || size_of(dtype) >= 4;
  if (!x || !y || !holds_sizes) return std::nullopt;
  return on_fractions(op, dtype, *x, *y);
}

SymInt is_less(const SymInt& a, const SymInt& b) { return sym::min(sym::max(b - a, 0), 1); }

int64_t count_atoms(const SymInt& size) {
  int64_t count = 0;
  sym::for_each_atom(size, [&](const sym::Atom&) { ++count; });
  return count;
}

}  // namespace weft::onnx
