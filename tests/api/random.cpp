// A draw is fixed when it is written, and follows its distribution.

#include <cmath>

#include "support.h"

namespace weft::test {
namespace {

constexpr int64_t kDraws = 100'000;

/// Within five standard errors.
Approx near(double expected, double variance) {
  return Approx(expected).margin(5 * std::sqrt(variance / kDraws));
}

double average(const Tensor& x) { return x.to(kFloat64).mean().item<double>(); }

TEST_CASE("a draw is fixed when it is written") {
  manual_seed(1);
  const Tensor first = randn({20});
  const Tensor second = randn({20});
  manual_seed(2);
  const Values doubled = values(second * 2);
  CHECK(values(second + second) == doubled);
  CHECK_FALSE(any(first == second).item<bool>());
  CHECK_FALSE(any(first == randn({20})).item<bool>());

  manual_seed(1);
  CHECK(equal(randn({20}), first));
  CHECK(equal(randn({20}), second));
}

TEST_CASE("new draws and seeds compile nothing") {
  eval(rand({9}));
  const int64_t programs = programs_built();
  manual_seed(77);
  eval(rand({9}));
  CHECK(programs_built() == programs);
}

TEST_CASE("rand is uniform in [0, 1)") {
  manual_seed(3);
  const DType dtype = GENERATE(kFloat16, kFloat32, kFloat64);
  const Tensor x = computed(rand({kDraws}, dtype).to(kFloat64));
  CHECK(all((x >= 0) & (x < 1)).item<bool>());
  CHECK(average(x) == near(0.5, 1.0 / 12));
  CHECK(average(x * x) == near(1.0 / 3, 4.0 / 45));
}

TEST_CASE("randn has a normal's moments, and no correlations") {
  manual_seed(4);
  const DType dtype = GENERATE(kFloat32, kFloat64);
  const Tensor x = computed(randn({kDraws}, dtype));
  CHECK(average(x) == near(0, 1));
  CHECK(average(x.pow(2)) == near(1, 2));
  CHECK(average(x.pow(3)) == near(0, 15));
  CHECK(average(x.pow(4)) == near(3, 96));
  CHECK(average(x.slice(0, 1) * x.slice(0, 0, -1)) == near(0, 1));
  CHECK(average(x * randn({kDraws}, dtype)) == near(0, 1));
}

TEST_CASE("randint covers its range evenly") {
  manual_seed(5);
  const Tensor x = computed(randint(-2, 3, {kDraws}));
  CHECK(x.dtype() == kInt64);
  CHECK(all((x >= -2) & (x < 3)).item<bool>());
  for (int value = -2; value < 3; ++value) CHECK(average(x == value) == near(0.2, 0.16));
}

TEST_CASE("randperm shuffles") {
  manual_seed(6);
  const Values order = values(randperm(100));
  CHECK(std::ranges::is_permutation(order, values(arange(100))));
  CHECK_FALSE(std::ranges::is_sorted(order));
  CHECK(order != values(randperm(100)));
  CHECK(randperm(0).numel() == 0);
}

TEST_CASE("dropout's gradient has the mask of its result") {
  manual_seed(7);
  const Tensor x = ones({kDraws}, requires_grad());
  const Tensor y = dropout(x, 0.75, true);
  CHECK(average(y == 4) == near(0.25, 0.1875));
  CHECK(all((y == 0) | (y == 4)).item<bool>());
  y.sum().backward();
  CHECK(equal(x.grad(), y));
}

TEST_CASE("a draw that is held is made once, and one that is not is never stored") {
  const Tensor held = randn({40, 50}) * 0.02;
  Tensor result = softmax(held, 1);
  eval(result);
  CHECK(explain({held}).kernels.empty());

  const Tensor differences = rand({40, 1}) - rand({1, 50});
  eval(differences.abs().sum());
  CHECK(!explain({differences}).kernels.empty());

  result = rand({40, 50}).sum(1);
  CHECK(explain({result}).kernels.size() == 1);
  CHECK(explain({result}).kernels[0].ops.front() == "random_bits");
}

}  // namespace
}  // namespace weft::test
