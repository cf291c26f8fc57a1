#include <catch2/catch.hpp>

#include "compiler/values.h"

namespace weft::test {
namespace {

/// Checks that one kernel computes `result` and stores nothing else.
void check_one_kernel(const Tensor& result) {
  const Explanation explanation = explain(result);
  INFO(explanation);
  REQUIRE(explanation.kernels.size() == 1);
  CHECK(explanation.kernels[0].stored == std::vector{result.sym_sizes()});
  CHECK(explanation.arena_bytes == 0);
}

TEST_CASE("these are one kernel each") {
  Dice dice(4);
  const Tensor x = dice.tensor({256, 288});
  const Tensor gain = dice.tensor({288});
  const Tensor bias = dice.tensor({288});

  SECTION("an elementwise chain over several statements") {
    const Tensor y = tanh(x * 2 + bias);
    check_one_kernel(sigmoid(y) * y - abs(x));
  }
  SECTION("softmax") { check_one_kernel(x.softmax(1)); }
  SECTION("softmax written by hand") {
    const auto by_hand = [](const Tensor& scores) -> Tensor {
      const Tensor weights = exp(scores - scores.amax({1}, true));
      return weights / weights.sum({1}, true);
    };
    check_one_kernel(by_hand(x));
    CHECK(explain(by_hand(x)).kernels[0].schedule == explain(x.softmax(1)).kernels[0].schedule);
  }
  SECTION("layer norm") { check_one_kernel(layer_norm(x, {288}, gain, bias)); }
  SECTION("linear, bias and relu") {
    const Tensor weight = dice.tensor({288, 288});
    // In a statement of its own, so that no temporary still holds the product.
    const Tensor hidden = relu(linear(x, weight, bias));
    check_one_kernel(hidden);
  }
  SECTION("squared distances, whose broadcast is never stored") {
    const Tensor centroids = dice.tensor({64, 9});
    const Tensor distances = (x.reshape({-1, 1, 9}) - centroids).pow(2).sum({2});
    CHECK(distances.sizes() == IntList{8192, 64});
    check_one_kernel(distances);
  }
}

TEST_CASE("a product that feeds a product is stored in the arena") {
  Dice dice(5);
  const Tensor x = dice.tensor({256, 256});
  const Tensor result = matmul(x, relu(matmul(x, x)));
  const Explanation explanation = explain(result);
  INFO(explanation);
  REQUIRE(explanation.kernels.size() == 2);
  CHECK(explanation.arena_bytes == 256 * 256 * 4);
  CHECK_FALSE(explanation.kernels[0].reason.empty());
}

}  // namespace
}  // namespace weft::test
