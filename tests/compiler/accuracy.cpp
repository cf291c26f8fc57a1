#include <bit>
#include <limits>
#include <numeric>

#include <catch2/catch.hpp>

#include "compiler/reference.h"

namespace weft::test {
namespace {

using Limits = std::numeric_limits<float>;

/// The special values, the edges of `exp`'s range, and every 4099th bit pattern.
std::vector<float> sweep() {
  std::vector<float> inputs;
  for (const float special :
       {0.0F, 1.0F, Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity(),
        Limits::quiet_NaN(), 87.33654F, 88.72283F, 88.72284F, 103.27893F, 103.97208F}) {
    inputs.insert(inputs.end(), {special, -special, std::nextafter(special, 0.0F)});
  }
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 4099)
    inputs.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  return inputs;
}

/// Infinite for a wrong sign, even a zero's, and for a wrong NaN or infinity.
double error_in_ulp(float actual, double exact) {
  if (std::isnan(exact) || std::isnan(actual))
    return std::isnan(exact) == std::isnan(actual) ? 0 : INFINITY;
  if (std::signbit(actual) != std::signbit(exact)) return INFINITY;
  if (std::isinf(static_cast<float>(exact))) return std::isinf(actual) ? 0 : INFINITY;
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return std::ldexp(std::abs(actual - exact), Limits::digits - 1 - exponent);
}

TEST_CASE("float32 maths is within 4 ULP over the whole range") {
  struct Function {
    const char* name;
    Tensor (Tensor::*compiled)() const;
    double (*exact)(double);
  };
  const Function function = GENERATE(values<Function>({{"exp", &Tensor::exp, std::exp},
                                                       {"log", &Tensor::log, std::log},
                                                       {"tanh", &Tensor::tanh, std::tanh},
                                                       {"erf", &Tensor::erf, std::erf},
                                                       {"sin", &Tensor::sin, std::sin},
                                                       {"cos", &Tensor::cos, std::cos}}));
  std::vector<float> inputs = sweep();
  const Tensor x = from_blob(inputs.data(), {std::ssize(inputs)});
  const std::vector<float> results = (x.*function.compiled)().to_vector<float>();

  double worst_error = 0;
  float worst_input = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double error = error_in_ulp(results[i], function.exact(inputs[i]));
    if (error <= worst_error) continue;
    worst_error = error;
    worst_input = inputs[i];
  }
  CAPTURE(function.name, worst_input);
  CHECK(worst_error <= 4);

  // 37 elements end in a partial vector at every width.
  const Tensor repeated = stored(full({37}, 0.7));
  const std::vector<double> same = values_of((repeated.*function.compiled)());
  CHECK(same == std::vector(same.size(), same[0]));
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
