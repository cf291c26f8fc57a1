#include <limits>
#include <numeric>

#include <catch2/catch.hpp>

#include "compiler/maths_sweep.h"
#include "compiler/reference.h"

namespace weft::test {
namespace {

using Limits = std::numeric_limits<float>;

TEST_CASE("maths is as accurate as promised over the whole range") {
  const DType dtype = GENERATE(kFloat32, kFloat64);
  const Operands operands = sweep_operands(dtype, 60'000, 1);
  for (const MathsFunction& function : maths_functions()) {
    const WorstError worst = worst_error(function, operands);
    CAPTURE(function.name, dtype, worst.x, worst.y);
    CHECK(worst.ulp <= function.promised_ulp);
  }
}

TEST_CASE("maths gives the same bits in any lane, in a tail and in scalar code") {
  const DType dtype = GENERATE(kFloat32, kFloat64);
  const auto [x, y] = sweep_operands(dtype, 3000, 2);
  const auto all = [](const Tensor& a, const Tensor& b) {
    Tensors results;
    for (const MathsFunction& function : maths_functions())
      results.push_back(function.compiled(a, b));
    return values_of(stack(results, -1));
  };
  const std::vector<double> whole = all(x, y);
  const auto width = std::ssize(maths_functions());
  // Any neighbours, any place in a vector, and a scalar.
  for (const int64_t length : {37, 1}) {
    for (int64_t start = 0; start + length <= x.numel(); start += length + 12) {
      CAPTURE(dtype, start, length);
      const auto part = [&](const Tensor& t) { return stored(t.narrow(0, start, length).clone()); };
      const auto first = whole.begin() + (start * width);
      REQUIRE_THAT(mismatch(all(part(x), part(y)), {first, first + (length * width)}),
                   Catch::Equals(""));
    }
  }
}

TEST_CASE("results that the dtype holds exactly are exact") {
  const DType dtype = GENERATE(kFloat32, kFloat64);
  const double limit = dtype == kFloat32 ? 0x1p24 : 0x1p53;
  const auto of = [&](const std::vector<double>& values) {
    return tensor_of(values, {std::ssize(values)}, dtype);
  };
  const auto check = [&](const Tensor& actual, const std::vector<double>& expected) {
    CHECK_THAT(mismatch(values_of(actual), expected), Catch::Equals(""));
  };
  std::vector<double> bases;
  std::vector<double> exponents;
  std::vector<double> powers;
  for (int base = -5000; base <= 5000; ++base) {
    double power = 1;
    for (int exponent = 0; exponent < 60 && std::abs(power) < limit; ++exponent) {
      bases.push_back(base);
      exponents.push_back(exponent);
      powers.push_back(power);
      power *= base;
    }
  }
  CAPTURE(dtype);
  check(pow(of(bases), of(exponents)), powers);
  check(detail::express<ScalarOp::kExp2>(of({-149, -1, 0, 10, 127})),
        {0x1p-149, 0.5, 1, 1024, 0x1p127});
  check(log2(of({0x1p-149, 0.5, 1, 1024, 0x1p127})), {-149, -1, 0, 10, 127});
  check(log10(of({1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8})), {0, 1, 2, 3, 4, 5, 6, 7, 8});
  const Tensor zero = of({0});
  check(cat({exp(zero), cos(zero), cosh(zero), tanh(of({30})), erf(of({30}))}),
        std::vector(5, 1.0));
}

TEST_CASE("long sums are as accurate as pairwise summation") {
  const auto [before, length, after] = GENERATE(table<int64_t, int64_t, int64_t>(
      {{1, 3'000'017, 1}, {5, 200'003, 1}, {1, 200'003, 5}, {1, 20'011, 70}, {300, 5003, 1}}));
  CAPTURE(before, length, after);
  // Equal terms round the same way each time, so a running sum drifts in proportion to its length.
  const Tensor x = stored(full({before, length, after}, 0.1));
  const double exact = static_cast<double>(length) * 0.1F;
  const double bound = std::log2(length) * Limits::epsilon() / 2 * exact;
  CHECK_THAT(mismatch(values_of(x.sum({1})), std::vector(before * after, exact), bound),
             Catch::Equals(""));
}

TEST_CASE("a split sum has the same bits on any number of threads") {
  Dice dice(3);
  const Tensor x = stored(abs(dice.tensor({100'003, 3})));
  std::vector<double> columns(3);
  for (size_t i = 0; const double value : values_of(x)) columns[i++ % 3] += value;
  check_on_threads([&] { return x.sum({0}); }, columns);
  check_on_threads([&] { return x.sum(); }, {std::reduce(columns.begin(), columns.end())});
}

TEST_CASE("variance is centred") {
  const Tensor x = stored((arange(4096) & 1).to(kFloat32) + 10'000);
  CHECK(x.var({}, false).item<double>() == Approx(0.25).epsilon(1e-5));
}

}  // namespace
}  // namespace weft::test
