// Kernels that make several passes over each row, at lengths that leave every kind of tail.

#include <limits>

#include <catch2/catch.hpp>

#include "compiler/values.h"

namespace weft::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST_CASE("passes over a row agree with their steps, stored one by one in float64") {
  const auto [rows, length] =
      GENERATE(table<int64_t, int64_t>({{3001, 17}, {1211, 39}, {67, 197}, {9, 4099}, {1, 9001}}));
  CAPTURE(rows, length);
  Dice dice(1);
  const Tensor x = stored(dice.tensor({rows, length}) * 4);
  const Tensor y = dice.tensor({rows, length});
  const Tensor wide = stored(x.to(kFloat64));
  const auto check = [](const Tensor& fused, const Tensor& steps) {
    const std::vector<double> expected = values_of(steps);
    CHECK_THAT(mismatch(values_of(fused), expected, 1e-6 * magnitude(expected)), Catch::Equals(""));
  };

  const Tensor powers = stored(exp(wide));
  const Tensor totals = stored(powers.sum(1, true));
  check(softmax(x, 1), powers / totals);
  check(softmax(x, 0), powers / stored(powers.sum(0, true)));
  check(log_softmax(x, 1), wide - log(totals));

  const Tensor sums = stored(wide + y);
  const Tensor centred = stored(sums - stored(sums.mean(1, true)));
  check(layer_norm(x + y, {length}), centred / sqrt(stored(square(centred).mean(1, true)) + 1e-5));
}

TEST_CASE("a NaN wins a maximum from any place in a row") {
  const DType dtype = GENERATE(kFloat32, kFloat64);
  constexpr int64_t kLength = 299;
  Dice dice(2);
  const Tensor plain = dice.tensor({kLength, kLength}, dtype);
  const Tensor diagonal = eye(kLength, kBool);
  const Tensor with_nan = stored(where(diagonal, NAN, plain));
  CHECK(isnan(with_nan.amax({1})).all().item<bool>());
  CHECK(isnan(with_nan.amin({1})).all().item<bool>());
  CHECK((stored(where(diagonal, 2, plain)).amax({1}) == 2).all().item<bool>());
  CHECK((stored(where(diagonal, -kInfinity, plain)).amin({1}) == -kInfinity).all().item<bool>());
}

TEST_CASE("an extreme argument changes no bit of the vectors that are computed beside it") {
  using Function = Tensor (*)(const Tensor&);
  const Function function = GENERATE(Function{[](const Tensor& x) -> Tensor { return exp(x); }},
                                     Function{[](const Tensor& x) -> Tensor { return log(x); }});
  const DType dtype = GENERATE(kFloat32, kFloat64);
  const double extreme = GENERATE(-kInfinity, -1e9, -100.0, 0.0, 1e-40, 88.5, 1e9, double{NAN});
  CAPTURE(dtype, extreme);
  constexpr int64_t kLength = 20'011;
  Dice dice(3);
  const Tensor x = stored(abs(dice.tensor({kLength}, dtype)) * 80 + 0.01);
  const Tensor is_extreme = stored(arange(kLength) % 37 == 0);
  const Tensor alone = stored(function(stored(full({1}, extreme, dtype))));
  CHECK_THAT(mismatch(values_of(function(stored(where(is_extreme, extreme, x)))),
                      values_of(where(is_extreme, alone, stored(function(x))))),
             Catch::Equals(""));
}

}  // namespace
}  // namespace weft::test
