// What a recorded call cannot show: C++ syntax, and random draws.

#include <catch2/catch.hpp>
#include <weft/weft.h>

namespace weft::test {

TEST_CASE("nested braces make a tensor of their shape") {
  const Tensor matrix = tensor({{1, 2, 3}, {4, 5, 6}});
  CHECK(matrix.dtype() == kInt64);
  CHECK(equal(matrix, arange(1, 7).view({2, 3})));
  CHECK(tensor({{1}, {2.5}}).dtype() == kFloat32);
  CHECK(tensor({{{1}, {2}}}).sizes() == IntList{1, 2, 1});
  CHECK(tensor({{1.0, 2.0}}, requires_grad()).is_leaf());
  CHECK_THROWS_WITH(tensor({{1, 2}, {3}}), Catch::StartsWith("tensor: one list holds"));
}

TEST_CASE("compound assignments write through a view") {
  const Tensor x = tensor({{7, -7}, {12, 10}});
  x[0] %= 4;
  x[1] &= 6;
  x[1] |= 1;
  x[1] ^= ~tensor({0, -1});
  CHECK(x.to_vector<int64_t>() == std::vector<int64_t>{3, 1, -6, 3});
}

TEST_CASE("an integer division by zero names its op") {
  const Tensor x = tensor({1, 0});
  CHECK_THROWS_WITH(eval(5 % x), Catch::Contains("remainder: integer division by zero"));
  CHECK(div(tensor({INT64_MIN}), -1, "trunc").item<int64_t>() == INT64_MIN);
}

TEST_CASE("draws have the distributions asked for") {
  manual_seed(1);
  const Tensor x = empty({40000});
  const auto near = [](const Tensor& actual, double expected) {
    return actual.item<double>() == Approx(expected).margin(0.02);
  };
  CHECK(near(bernoulli(full_like(x, 0.3)).mean(), 0.3));
  CHECK(near(x.bernoulli_(0.8).mean(), 0.8));
  CHECK(near(randint_like(x, 2, 5).mean(), 3));
  x.uniform_(-1, 3);
  CHECK(near(x.min(), -1));
  CHECK(near(x.max(), 3));
  x.normal_(5, 0.5);
  CHECK(near(x.mean(), 5));
  CHECK(near(x.std(), 0.5));
}

}  // namespace weft::test
