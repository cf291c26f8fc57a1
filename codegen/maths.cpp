#include <limits>
#include <numbers>

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/BuiltinOps.h>

#include "weft/codegen/backend.h"
#include "weft/codegen/polynomial.h"
#include "weft/codegen/vector_memory.h"

namespace weft::codegen {
namespace {

using Real = Polynomial::Real;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kOneInExponent = 1 << 23;
/// Adding this rounds to a whole number, and leaves that number in the low bits.
constexpr double kRounder = 0x1.8p23;
/// ln 2 in two parts; a small whole number times the first is exact.
constexpr double kLn2High = static_cast<int>(std::numbers::ln2 * 0x1p15) * 0x1p-15;
constexpr double kLn2Low = std::numbers::ln2 - kLn2High;

Number magnitude(Number x) { return apply(ScalarOp::kAbs, {x}); }

/// Lets NaN through.
Number at_most(Number x, double limit) { return select(x.like(limit) < x, x.like(limit), x); }

Number with_sign_of(Number source, Number positive) {
  return (positive.bitcast(kInt32) | (source.bitcast(kInt32) & INT32_MIN)).bitcast(kFloat32);
}

/// x - n ln 2.
Number reduce_argument(Number x, Number n) {
  return fma(n, x.like(-kLn2Low), fma(n, x.like(-kLn2High), x));
}

/// e^x = 2^(n / 32) e^r, with the first factor from a table, and so a short polynomial for the
/// second.
Number exp_by_table(Number x, const Backend& backend) {
  static const Polynomial slope([](Real r) { return std::expm1(r) / r; }, -0.01084L, 0.01084L, 1);
  static const Table powers = [] {
    Table table;
    for (size_t i = 0; i < table.size(); ++i) table[i] = static_cast<float>(std::exp2(i / 32.0L));
    return table;
  }();
  const Number shifted = fma(x, x.like(std::numbers::log2e), x.like(kRounder / 32));
  const Number n = shifted - (kRounder / 32);
  const Number r = reduce_argument(x, n);
  const Number power = backend.look_up(powers, shifted.bitcast(kInt32));
  return backend.scale(fma(slope(r), r * power, power), n);
}

/// e^x for x from -104 to 89.
Number exp_in_range(Number x, const Backend& backend) {
  if (backend.has_register_tables()) return exp_by_table(x, backend);
  static const Polynomial slope([](Real r) { return std::expm1(r) / r; }, -0.3466L, 0.3466L, 5);
  const Number shifted = fma(x, x.like(std::numbers::log2e), x.like(kRounder));
  const Number r = reduce_argument(x, shifted - kRounder);
  const Number mantissa = fma(slope(r), r, x.like(1));

  // In two steps, because 2^n alone may be no normal float. Only the second rounds.
  const auto power_of_two = [](Number exponent) {
    return ((exponent + 127) * kOneInExponent).bitcast(kFloat32);
  };
  const Number exponent = shifted.bitcast(kInt32) - x.like(kRounder).bitcast(kInt32);
  const Number half = exponent >> 1;
  return mantissa * power_of_two(half) * power_of_two(exponent - half);
}

Number exp(Number x, const Backend& backend) {
  return select(x < -104, x.like(0), exp_in_range(at_most(x, 89), backend));
}

Number log(Number x) {
  static const Polynomial tail([](Real f) { return (std::log1p(f) - f) / (f * f); }, -0.293L,
                               0.4143L, 8);
  const Number is_subnormal = x < std::numeric_limits<float>::min();
  const Number bits = select(is_subnormal, x * 0x1p23, x).bitcast(kInt32);

  // x = 2^e (1 + f), with 1 + f between the square roots of 1/2 and 2.
  const Number exponent = (bits - x.like(std::numbers::sqrt2 / 2).bitcast(kInt32)) >> 23;
  const Number f = (bits - exponent * kOneInExponent).bitcast(kFloat32) - 1;
  const Number whole = exponent.cast(kFloat32);
  const Number e = select(is_subnormal, whole - 23, whole);
  const Number result = fma(e, x.like(kLn2High), fma(f * f, tail(f), e * kLn2Low) + f);

  const Number nan = x.like(std::numeric_limits<double>::quiet_NaN());
  return select(x > 0, select(x < kInfinity, result, x), select(x == 0, x.like(-kInfinity), nan));
}

Number tanh(Number x, const Backend& backend) {
  constexpr Real kBoundary = 0.625L;
  static const Polynomial near_zero(
      [](Real s) { return (std::tanh(std::sqrt(s)) / std::sqrt(s) - 1) / s; }, 0,
      kBoundary * kBoundary, 4);
  const Number a = at_most(magnitude(x), 10);
  const Number square = a * a;
  const Number far = a.like(1) - a.like(2) / (exp_in_range(a + a, backend) + 1);
  return with_sign_of(x, select(a < kBoundary, fma(near_zero(square) * square, a, a), far));
}

/// A polynomial around each multiple of 1/8. Around the last, and beyond, erf is one.
Number erf_by_table(Number x, const Backend& backend) {
  constexpr int kDegree = 4;
  static const std::array<Table, kDegree + 1> coefficients = [] {
    std::array<Table, kDegree + 1> tables{};
    tables[0].back() = 1;
    for (size_t i = 0; i + 1 < tables[0].size(); ++i) {
      const Real centre = i / 8.0L;
      const Polynomial slope([&](Real t) { return (std::erf(centre + t) - std::erf(centre)) / t; },
                             i == 0 ? 0 : -0.0625L, 0.0625L, kDegree - 1);
      tables[0][i] = static_cast<float>(std::erf(centre));
      for (int power = 1; power <= kDegree; ++power)
        tables[power][i] = static_cast<float>(slope.coefficient(power - 1));
    }
    return tables;
  }();
  const Number a = at_most(magnitude(x), 3.93);
  const Number shifted = a + (kRounder / 8);
  const Number t = a - (shifted - (kRounder / 8));
  Number sum;
  for (const Table& table : llvm::reverse(coefficients)) {
    const Number coefficient = backend.look_up(table, shifted.bitcast(kInt32));
    sum = sum ? fma(sum, t, coefficient) : coefficient;
  }
  return with_sign_of(x, sum);
}

Number erf(Number x, const Backend& backend) {
  if (backend.has_register_tables()) return erf_by_table(x, backend);
  static const Polynomial near_zero(
      [](Real s) { return (std::erf(std::sqrt(s)) / std::sqrt(s)) - 1; }, 0, 1, 5);
  static const Polynomial log_complement([](Real t) { return std::log(std::erfc(t + 1)); }, 0, 2.4L,
                                         7);
  const Number a = at_most(magnitude(x), 4);
  const Number far = a.like(1) - exp_in_range(log_complement(a - 1), backend);
  return with_sign_of(x, select(a < 1, fma(near_zero(a * a), a, a), far));
}

Number call_library(const std::string& name, llvm::ArrayRef<Number> operands) {
  mlir::ImplicitLocOpBuilder& builder = operands[0].builder();
  const DType dtype = operands[0].dtype();
  const mlir::Type type = ir::register_type(builder.getContext(), dtype);
  auto module = builder.getInsertionBlock()->getParentOp()->getParentOfType<mlir::ModuleOp>();
  auto function = module.lookupSymbol<mlir::func::FuncOp>(name);
  if (!function) {
    auto at_top = mlir::ImplicitLocOpBuilder::atBlockBegin(builder.getLoc(), module.getBody());
    const llvm::SmallVector<mlir::Type> inputs(operands.size(), type);
    function = mlir::func::FuncOp::create(at_top, name, builder.getFunctionType(inputs, type));
    function.setPrivate();
  }

  const auto call = [&](int64_t lane) {
    const auto arguments = llvm::map_to_vector(operands, [&](const Number& x) -> mlir::Value {
      return x.lanes() > 0 ? mlir::vector::ExtractOp::create(builder, x.value(), lane) : x.value();
    });
    return mlir::func::CallOp::create(builder, function, arguments).getResult(0);
  };
  const int64_t lanes = std::max(operands.front().lanes(), operands.back().lanes());
  if (lanes == 0) return {builder, call(0), dtype};
  const auto results = llvm::map_to_vector(llvm::seq(lanes), call);
  return {
      builder,
      mlir::vector::FromElementsOp::create(builder, mlir::VectorType::get(lanes, type), results),
      dtype};
}

/// sin(x + quarter_turns * pi / 2). The argument is reduced in float64, which leaves enough bits
/// below a million. Beyond that the maths library does it.
Number sine(Number x, int quarter_turns, const std::string& library_function) {
  constexpr Real kLargestSquare = 0.617L;
  static const Polynomial odd(
      [](Real s) { return (std::sin(std::sqrt(s)) / std::sqrt(s) - 1) / s; }, 0, kLargestSquare, 2);
  static const Polynomial even([](Real s) { return (std::cos(std::sqrt(s)) - 1) / s; }, 0,
                               kLargestSquare, 3);
  // Few enough bits that its multiples are exact.
  constexpr double kHalfPiHigh = 0x1.921fbp0;
  constexpr auto kHalfPiLow = static_cast<double>((std::numbers::pi_v<Real> / 2) - kHalfPiHigh);

  const Number wide = x.cast(kFloat64);
  const Number shifted = wide * (2 / std::numbers::pi) + 0x1.8p52;
  const Number n = shifted - 0x1.8p52;
  const Number r = (wide - n * kHalfPiHigh - n * kHalfPiLow).cast(kFloat32);
  const Number quadrant = shifted.bitcast(kInt64).cast(kInt32) + quarter_turns;

  const Number square = r * r;
  const Number value = select((quadrant & 1) == 0, r * fma(odd(square), square, r.like(1)),
                              fma(even(square), square, r.like(1)));
  const Number inline_result = select((quadrant & 2) == 0, value, -value);
  const Number is_huge = magnitude(x) > 0x1p20;
  return if_any(
      is_huge, [&] { return select(is_huge, call_library(library_function, x), inline_result); },
      inline_result);
}

}  // namespace

Number emit_scalar_op(ScalarOp op, llvm::ArrayRef<Number> operands, const Backend& backend) {
  if (const Number result = ir::apply(op, operands)) return result;
  const Number& x = operands[0];
  const bool is_single = x.dtype() == kFloat32;
  if (is_single && op == ScalarOp::kExp) return exp(x, backend);
  if (is_single && op == ScalarOp::kLog) return log(x);
  if (is_single && op == ScalarOp::kTanh) return tanh(x, backend);
  if (is_single && op == ScalarOp::kErf) return erf(x, backend);
  const std::string name =
      backend.library_prefix() + std::string(info(op).name) + (is_single ? "f" : "");
  if (is_single && op == ScalarOp::kSin) return sine(x, 0, name);
  if (is_single && op == ScalarOp::kCos) return sine(x, 1, name);
  return call_library(name, operands);
}

}  // namespace weft::codegen
