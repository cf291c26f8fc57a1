#include "compiler/maths_sweep.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/values.h"

namespace weft::test {
namespace {

template <ScalarOp Op>
Tensor primitive(const Tensor& x, const Tensor& y) {
  if constexpr (info(Op).arity == 1) {
    return detail::express<Op>(x);
  } else {
    return detail::express<Op>(x, y);
  }
}

/// `Exact` is a generic lambda, so that it can be compiled at both higher precisions.
template <class Exact>
MathsFunction unary(const char* name, decltype(MathsFunction::compiled) compiled, Exact,
                    Unit unit = Unit::kResult, double ulp = 4) {
  constexpr auto kExact = [](auto x, decltype(x)) { return Exact{}(x); };
  return {name, compiled, kExact, kExact, 1, ulp, unit};
}

#define WEFT_UNARY(name, op) \
  unary(#name, primitive<ScalarOp::op>, [](auto x) { return std::name(x); })
#define WEFT_BINARY(name, op, ulp) \
  MathsFunction { #name, primitive<ScalarOp::op>, std::name, std::name, 2, ulp }

template <class T, class Wide>
Wide next_after(Wide x, Wide y) {
  return std::nextafter(static_cast<T>(x), static_cast<T>(y));
}

template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  const T overflow = std::log(Limits::max());
  std::vector<T> values{Limits::quiet_NaN()};
  for (const T value : {T{0}, T{0.5}, T{1}, T{2}, T{3}, Limits::denorm_min(), Limits::min(),
                        Limits::max(), Limits::infinity(), 1 / Limits::epsilon(), overflow,
                        std::log(Limits::min()), std::log(Limits::denorm_min())}) {
    for (const T near : {value, std::nextafter(value, T{0}), std::nextafter(value, 2 * value)})
      values.insert(values.end(), {near, -near});
  }
  return values;
}

template <class T>
class Sampler {
 public:
  explicit Sampler(uint64_t seed) : dice_(seed) {}

  /// From the `part`th of `parts` equal shares of the bit patterns.
  T any_pattern(uint64_t part, uint64_t parts) {
    const uint64_t share = std::numeric_limits<Bits>::max() / parts;
    const auto bits = static_cast<Bits>((part * share) + dice_.below(static_cast<int64_t>(share)));
    const T value = std::bit_cast<T>(bits);
    // C's functions treat a signalling NaN differently, and a conversion would quieten it.
    return std::isnan(value) ? Limits::quiet_NaN() : value;
  }

  T everyday() {
    return with_exponent(dice_.one_in(4) ? dice_.between(-24, 22) : dice_.between(-4, 4));
  }

  T near_landmark() {
    const auto whole = static_cast<long double>(dice_.below(int64_t{2} << dice_.below(21)));
    const auto landmark = static_cast<T>(dice_.among<long double>(
        {1, whole / 2, whole * std::numbers::pi_v<long double> / 2,
         std::log(static_cast<long double>(Limits::max())), std::log(Limits::min()),
         Limits::max_exponent, Limits::min_exponent}));
    const T offset = dice_.one_in(4) ? 0 : with_exponent(-dice_.between(2, Limits::digits));
    return (landmark + (landmark * offset)) * dice_.among({T{1}, T{-1}});
  }

  /// A whole number, one of everyday size, or one that takes `x` to a power in the finite range.
  T partner_of(T x) {
    if (dice_.one_in(3)) return static_cast<T>(dice_.between(-40, 40));
    if (dice_.one_in(2)) return everyday();
    return with_exponent(dice_.between(0, std::ilogb(Limits::max_exponent))) /
           std::log2(std::abs(x));
  }

 private:
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

  T with_exponent(int64_t exponent) {
    const double mantissa = 1 + (static_cast<double>(dice_.below(int64_t{1} << 52)) * 0x1p-52);
    return static_cast<T>(
        std::ldexp(dice_.one_in(2) ? mantissa : -mantissa, static_cast<int>(exponent)));
  }

  Dice dice_;
};

template <class T>
Operands operands_of_type(int64_t count, uint64_t seed) {
  std::vector<T> xs;
  std::vector<T> ys;
  const std::vector<T> specials = special_values<T>();
  for (const T x : specials) {
    xs.insert(xs.end(), specials.size(), x);
    ys.insert(ys.end(), specials.begin(), specials.end());
  }
  Sampler<T> sampler(seed);
  const int64_t third = count / 3;
  for (int64_t i = 0; i < third; ++i) {
    xs.push_back(sampler.any_pattern(i, third));
    ys.push_back(sampler.any_pattern(i * 7919 % third, third));
    for (const T x : {sampler.everyday(), sampler.near_landmark()}) {
      xs.push_back(x);
      ys.push_back(sampler.partner_of(x));
    }
  }
  const auto copy = [](std::vector<T>& values) {
    const DType dtype = sizeof(T) == 4 ? kFloat32 : kFloat64;
    return stored(from_blob(values.data(), {std::ssize(values)}, dtype).clone());
  };
  return {copy(xs), copy(ys)};
}

template <class T, class Exact>
double error_in_ulp(T actual, Exact exact, T x, Unit unit) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(exact) || std::isnan(actual))
    return std::isnan(exact) == std::isnan(actual) ? 0 : INFINITY;
  if (std::signbit(actual) != std::signbit(exact)) return INFINITY;
  if (std::isinf(static_cast<T>(exact))) return std::isinf(actual) ? 0 : INFINITY;
  Exact size = std::max<Exact>(std::abs(exact), Limits::min());
  if (unit == Unit::kResultOrArgument) size = std::max<Exact>(size, std::abs(x));
  if (unit == Unit::kResultAboveUnderflow)
    size = std::max<Exact>(size, Limits::min() / Limits::epsilon());
  return static_cast<double>(
      std::ldexp(std::abs(actual - exact), Limits::digits - 1 - std::ilogb(size)));
}

template <class T, class Exact>
WorstError compare(const MathsFunction& function, Exact (*exact)(Exact, Exact),
                   const Operands& operands) {
  const std::vector<T> xs = operands.x.to_vector<T>();
  const std::vector<T> ys = operands.y.to_vector<T>();
  const std::vector<T> results = function.compiled(operands.x, operands.y).to_vector<T>();
  WorstError worst;
  for (size_t i = 0; i < xs.size(); ++i) {
    const double ulp = error_in_ulp(results[i], exact(xs[i], ys[i]), xs[i], function.unit);
    if (ulp > worst.ulp) worst = {ulp, xs[i], ys[i]};
  }
  return worst;
}

}  // namespace

const std::vector<MathsFunction>& maths_functions() {
  static const std::vector<MathsFunction> functions{
      unary(
          "sqrt", primitive<ScalarOp::kSqrt>, [](auto x) { return std::sqrt(x); }, Unit::kResult,
          0.5),
      WEFT_UNARY(exp, kExp),
      WEFT_UNARY(exp2, kExp2),
      WEFT_UNARY(expm1, kExpm1),
      WEFT_UNARY(log, kLog),
      WEFT_UNARY(log2, kLog2),
      WEFT_UNARY(log10, kLog10),
      WEFT_UNARY(log1p, kLog1p),
      WEFT_UNARY(sin, kSin),
      WEFT_UNARY(cos, kCos),
      WEFT_UNARY(tan, kTan),
      WEFT_UNARY(asin, kAsin),
      WEFT_UNARY(acos, kAcos),
      WEFT_UNARY(atan, kAtan),
      WEFT_UNARY(sinh, kSinh),
      WEFT_UNARY(cosh, kCosh),
      WEFT_UNARY(tanh, kTanh),
      WEFT_UNARY(asinh, kAsinh),
      WEFT_UNARY(acosh, kAcosh),
      WEFT_UNARY(atanh, kAtanh),
      WEFT_UNARY(erf, kErf),
      WEFT_UNARY(erfc, kErfc),
      // NOLINTNEXTLINE(concurrency-mt-unsafe)
      WEFT_UNARY(lgamma, kLgamma),
      WEFT_BINARY(pow, kPow, 4),
      WEFT_BINARY(atan2, kAtan2, 4),
      WEFT_BINARY(hypot, kHypot, 4),
      WEFT_BINARY(fmod, kFmod, 0),
      {"nextafter", primitive<ScalarOp::kNextAfter>, next_after<float, double>,
       next_after<double, long double>, 2, 0},
      unary(
          "rsqrt", [](const Tensor& x, const Tensor&) -> Tensor { return rsqrt(x); },
          [](auto x) { return 1 / std::sqrt(x); }),
      unary(
          "sigmoid", [](const Tensor& x, const Tensor&) -> Tensor { return sigmoid(x); },
          [](auto x) { return 1 / (1 + std::exp(-x)); }, Unit::kResultAboveUnderflow),
      unary(
          "gelu", [](const Tensor& x, const Tensor&) -> Tensor { return gelu(x); },
          [](auto x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2_v<decltype(x)>); },
          Unit::kResultOrArgument),
  };
  return functions;
}

Operands sweep_operands(DType dtype, int64_t count, uint64_t seed) {
  return dtype == kFloat32 ? operands_of_type<float>(count, seed)
                           : operands_of_type<double>(count, seed);
}

WorstError worst_error(const MathsFunction& function, const Operands& operands) {
  return operands.x.dtype() == kFloat32
             ? compare<float>(function, function.exact_for_float32, operands)
             : compare<double>(function, function.exact_for_float64, operands);
}

}  // namespace weft::test
