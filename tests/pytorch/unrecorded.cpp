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

TEST_CASE("assigning to a subscript writes to its tensor") {
  const Tensor x = zeros({2, 3}, kInt64);
  x[{0, 1}] = x[{1, 2}] = 5;
  x[{Ellipsis, 0}] = tensor({1, 2});
  x[x == 0] = -1;
  x[{tensor({0, 1}), tensor({2, 1})}] += 10;
  x[tensor(1)][0] = x[{0, 0}];
  x[{0, 0}] = x[{0, 1}];
  CHECK(x.to_vector<int64_t>() == std::vector<int64_t>{5, 5, 9, 1, 9, 5});
  CHECK(equal(x.index(where(x > 5)), tensor({9, 9})));
}

TEST_CASE("one element of a view is found through its strides") {
  const Tensor x = arange(24).view({2, 3, 4}).clone();
  const Tensor part = x.index({1, Slice(1), Slice(None, None, 3)}).t();
  CHECK(part.index({1, 0}).item<int64_t>() == 19);
  part.index_put_({0, -1}, -5);
  CHECK(x[1][2][0].item<int64_t>() == -5);
  CHECK_THROWS_WITH(part.index_put_({2, 0}, 1), Catch::StartsWith("index_put_: index 2 is out"));
}

TEST_CASE("a subscript keeps the elements that it was written with") {
  const Tensor x = arange(4);
  const Tensor positions = tensor({3, 1});
  auto picked = x[positions];
  x.zero_();
  positions.zero_();
  picked += 1;
  CHECK(picked.to_vector<int64_t>() == std::vector<int64_t>{4, 2});
  picked = ones({1});
  CHECK(x.sum().item<int64_t>() == 0);
}

TEST_CASE("a loop's body can index by a counter and by a mask") {
  const auto results = while_loop([](const auto& carried) -> Tensor { return carried[0] < 3; },
                                  [](const auto& carried) {
                                    const Tensor& step = carried[0];
                                    const Tensor table = carried[1].clone();
                                    table[step][step] = table[{step - 1, step - 1}] + 2;
                                    table[table > 5] = 5;
                                    return std::vector<Tensor>{step + 1, table};
                                  },
                                  {tensor(0), zeros({3, 3}, kInt64)});
  CHECK(equal(results[1], tensor({2, 4, 5}).diag()));
}

TEST_CASE("an index out of range names its op") {
  const Tensor x = zeros({3, 2}) + arange(2);
  const Tensor far = tensor({-4});
  CHECK_THROWS_WITH(eval(x.index({Slice(), far})), Catch::Contains("index: index -4 is out of"));
  CHECK_THROWS_WITH(eval(x.index_put({far}, ones({2}))), Catch::Contains("index_put: index -4"));
  CHECK_THROWS_WITH(eval(x.index_fill(0, far, 1)), Catch::Contains("index_fill: index -4"));
  CHECK_THROWS_WITH(x.index({0, 0, 0}), Catch::StartsWith("index: 3 indices are too many"));
}

TEST_CASE("sampled positions have the distributions asked for") {
  manual_seed(2);
  constexpr int64_t kDraws = 20000;
  const Tensor weights = tensor({1.0, 0.0, 3.0, 4.0});
  const auto has_shares = [&](const Tensor& drawn, const Tensor& expected) {
    return allclose(bincount(drawn, {}, 4) / kDraws, expected, 0, 0.015);
  };
  CHECK(has_shares(multinomial(weights, kDraws, true), weights / 8));
  const Tensor distinct = multinomial(weights.expand({kDraws, 4}), 3);
  CHECK(has_shares(distinct.select(1, 0), weights / 8));
  CHECK(equal(std::get<0>(distinct.sort()), tensor({0, 2, 3}).expand({kDraws, 3})));

  const Tensor order = randperm(kDraws);
  CHECK(equal(order.msort(), arange(kDraws)));
  CHECK((order.slice(0, 1) > order.slice(0, 0, -1)).sum().item<double>() ==
        Approx(kDraws / 2.0).epsilon(0.02));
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
  CHECK(near(normal(-1, 0.25, x.sizes()).std(), 0.25));
  CHECK(near(normal(full_like(x, 2), 0.5).mean(), 2));
  CHECK(near(x.log_normal_(1, 0.5).log().mean(), 1));
  CHECK(near(x.exponential_(4).mean(), 0.25));
  CHECK(near(x.geometric_(0.8).mean(), 1.25));
  CHECK(near(((x.cauchy_(3, 2) - 3).abs() < 2).mean(kFloat32), 0.5));
  CHECK(near(x.bernoulli_(tensor(0.1)).mean(), 0.1));
  CHECK(near(x.random_(-2, 1).mean(), -1));
  CHECK(x.to(kUInt8).random_().max().item<int>() == 255);
  for (const int64_t high : {int64_t{3} << 20, int64_t{3} << 40, INT64_MAX}) {
    const Tensor wide = randint(-high, high, x.sizes());
    CHECK(near((wide.to(kFloat64) / high).abs().mean(), 0.5));
    CHECK(near((wide & 1).mean(kFloat32), 0.5));
  }
}

}  // namespace weft::test
