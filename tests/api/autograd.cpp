// The tape: leaves, accumulation, and gradients through views and writes.

#include "support.h"

namespace weft::test {
namespace {

TEST_CASE("gradients accumulate in leaves alone") {
  const Tensor x = leaf({1, 2});
  const Tensor y = x * x;
  CHECK(x.is_leaf());
  CHECK_FALSE(y.is_leaf());
  CHECK_FALSE(x.grad().defined());
  (y + y).sum().backward();
  const Tensor grad = x.grad();
  CHECK(values(grad) == Values{4, 8});
  x.sum().backward();
  CHECK(values(grad) == Values{5, 9});
  CHECK_FALSE(grad.requires_grad());
  CHECK_FALSE(y.grad().defined());
}

TEST_CASE("gradients share no elements") {
  const Tensor a = leaf({1, 2});
  const Tensor b = leaf({3, 4});
  const Tensor seed = floats({1, 10});
  (a + b).backward(seed);
  a.grad().mul_(2);
  seed.zero_();
  CHECK(values(a.grad()) == Values{2, 20});
  CHECK(values(b.grad()) == Values{1, 10});
}

TEST_CASE("a second backward pass needs retain_graph") {
  const Tensor x = leaf({3});
  const Tensor y = x * x;
  y.backward({}, true);
  y.backward();
  CHECK_THROWS_WITH(y.backward(), Catch::Contains("retain_graph"));
  CHECK(values(x.grad()) == Values{12});
}

TEST_CASE("a view of a leaf can be differentiated again and again") {
  const Tensor x = leaf({1, 2});
  const Tensor last = x[1];
  (last * 2).backward();
  (last * 3).backward();
  CHECK(values(x.grad()) == Values{0, 5});
}

TEST_CASE("detach and NoGradGuard stop gradients") {
  const Tensor x = leaf({1, 2});
  (x * x.detach()).sum().backward();
  CHECK(values(x.grad()) == Values{1, 2});
  {
    const NoGradGuard no_grad;
    for (const Tensor& y : {Tensor(x * 2), x.sum(), x.clone(), x.pow(1), x.flip({0}), cat({x})})
      CHECK_FALSE(y.requires_grad());
  }
  CHECK(is_grad_enabled());
  CHECK_FALSE((x > 1).requires_grad());
  CHECK_FALSE(x.to(kInt64).requires_grad());
}

TEST_CASE("a leaf is written only without gradients, and stays a leaf") {
  const Tensor x = leaf({1, 2});
  CHECK_THROWS_WITH(x.add_(1), Catch::Contains("leaf"));
  CHECK_THROWS_WITH(x[0].zero_(), Catch::Contains("leaf"));
  {
    const NoGradGuard no_grad;
    x[0] = 5;
    x.copy_(x * 2);
  }
  CHECK(x.is_leaf());
  (x * x).sum().backward();
  CHECK(values(x.grad()) == Values{20, 8});
}

TEST_CASE("writing a tracked value makes the base and its views tracked") {
  const Tensor x = leaf({1, 2});
  const Tensor base = zeros({2, 2});
  const Tensor column = base.t()[1];
  base[0] = x * x;
  base[1] = x;
  CHECK(column.requires_grad());
  column.sum().backward();
  CHECK(values(x.grad()) == Values{0, 5});

  const Tensor copy = zeros({2}).copy_(x);
  CHECK_FALSE(copy.is_leaf());
}

TEST_CASE("a gradient uses the values that the forward pass saw") {
  const Tensor x = leaf({1, 2});
  const Tensor factor = floats({3, 4});
  const Tensor y = x * factor;
  eval(y);
  eval(factor.mul_(100));
  y.sum().backward();
  CHECK(values(x.grad()) == Values{3, 4});
}

TEST_CASE("a view can be a leaf") {
  const Tensor row = arange(4, kFloat32).view({2, 2})[1].requires_grad_();
  (row * row).sum().backward();
  CHECK(values(row.grad()) == Values{4, 6});
}

}  // namespace
}  // namespace weft::test
