// Views, writes in place, and memory that the user can reach.

#include <array>

#include "support.h"

namespace weft::test {
namespace {

Tensor grid() { return arange(6, kFloat32).view({2, 3}); }

TEST_CASE("a write reaches the base and every other view") {
  const Tensor x = grid();
  const Tensor column = x.t()[1];
  const Tensor before = x.clone();
  x[0] = floats({7, 8, 9});
  column.mul_(10);
  x.view({6}).slice(0, 3, {}, 2) = -1;
  CHECK(values(x) == Values{7, 80, 9, -1, 40, -1});
  CHECK(values(column) == Values{80, 40});
  CHECK(values(before) == Values{0, 1, 2, 3, 4, 5});
}

TEST_CASE("reshape, contiguous and to share where PyTorch's do") {
  const Tensor x = grid();
  x.t().reshape({6}).zero_();
  x.t().contiguous().zero_();
  x.to(kFloat64).zero_();
  x.flip({0}).zero_();
  cat({x}).zero_();
  x.pow(1).zero_();
  CHECK(values(x) == Values{0, 1, 2, 3, 4, 5});
  x.reshape({6}).add_(1);
  x.contiguous().add_(1);
  x.to(kFloat32).add_(1);
  x.detach().add_(1);
  CHECK(values(x) == Values{4, 5, 6, 7, 8, 9});
}

TEST_CASE("a write reads all of an overlapping source first") {
  const Tensor x = computed(arange(40, kFloat32));
  x.slice(0, 1) = x.slice(0, 0, -1);
  CHECK(equal(x, (arange(40) - 1).clamp(0)));

  const Tensor matrix = computed(arange(400, kFloat32).view({20, 20}));
  matrix.add_(matrix.t());
  CHECK(equal(matrix, (arange(20) + arange(20).unsqueeze(1)) * 21));
}

TEST_CASE("evaluating a write leaves pending readers of the old value alone") {
  const Tensor x = computed(floats({1, 2}) * 1);
  const Tensor reader = x + 10;
  const Tensor copy = x.clone();
  eval(x.mul_(3));
  CHECK(values(x) == Values{3, 6});
  CHECK(values(reader) == Values{11, 12});
  CHECK(values(copy) == Values{1, 2});
}

TEST_CASE("a view whose elements overlap follows its base, but cannot be written") {
  const Tensor x = floats({1, 2});
  const Tensor repeated = x.expand({2, 2});
  x.add_(1);
  CHECK(values(repeated) == Values{2, 3, 2, 3});
  CHECK_THROWS_WITH(repeated.add_(1), Catch::Contains("overlap"));
}

TEST_CASE("from_blob reads the memory as it was when an op was written") {
  std::array<float, 4> memory{1, 2, 3, 4};
  const Tensor x = from_blob(memory.data(), {2, 2});
  auto doubled = x * 2;
  const Tensor total = x.t()[0].sum();
  const Tensor flat = x.view({4}).clone();
  memory[0] = 100;
  CHECK(values(doubled) == Values{2, 4, 6, 8});
  CHECK(values(total) == Values{4});
  CHECK(values(flat) == Values{1, 2, 3, 4});
  CHECK(values(x) == Values{100, 2, 3, 4});
  CHECK(x[0][0].item<float>() == 100);
}

TEST_CASE("a write to foreign memory runs at once") {
  std::array<float, 4> memory{1, 2, 3, 4};
  const Tensor x = from_blob(memory.data(), {2, 2});
  x.copy_(x.t());
  x[1] += 10;
  CHECK(memory == std::array<float, 4>{1, 3, 12, 14});
}

TEST_CASE("foreign memory is never reused, and is released once") {
  std::vector<float> memory(1000, 1);
  int releases = 0;
  {
    const Tensor row = from_blob(memory.data(), {10, 100}, [&](void*) { ++releases; })[3];
    CHECK(releases == 0);
    CHECK(values(from_blob(memory.data(), {1000}) + 1) == Values(1000, 2));
  }
  CHECK(releases == 1);
  CHECK(memory == std::vector<float>(1000, 1));
}

TEST_CASE("data_ptr stays valid through writes and optimiser steps") {
  const Tensor x = leaf({1, 2, 3});
  const Tensor earlier = x.detach().clone();
  auto* elements = x.data_ptr<float>();
  elements[0] = 5;
  optim::SGD sgd({x}, {.lr = 1});
  x.sum().backward();
  sgd.step();
  CHECK(Values(elements, elements + 3) == Values{4, 1, 2});
  CHECK(x.data_ptr<float>() == elements);
  CHECK(x[2].data_ptr<float>() == elements + 2);
  CHECK(values(earlier) == Values{1, 2, 3});
}

TEST_CASE("data_ptr gives constants and numbers memory of their own") {
  for (const Shape& shape : {Shape{}, Shape{1}, Shape{3}}) {
    const Tensor x = ones(shape);
    *x.data_ptr<float>() = 5;
    CHECK(x.max().item<float>() == 5);
    CHECK(ones(shape).max().item<float>() == 1);
  }
  const Tensor number = tensor(2.0);
  *number.data_ptr<float>() += 1;
  CHECK(number.item<float>() == 3);
}

TEST_CASE("elements convert to the type that is asked for") {
  const Tensor x = floats({-1.5, 0, 3e10, -3e10, NAN});
  CHECK(x.to_vector<int32_t>() == std::vector<int32_t>{-1, 0, INT32_MAX, INT32_MIN, 0});
  CHECK(x.to_vector<bool>() == std::vector{true, false, true, true, true});
  CHECK(x[2].item<int64_t>() == static_cast<int64_t>(3e10F));
  CHECK(tensor(INT64_MAX).item<int64_t>() == INT64_MAX);
  CHECK(x.to(kFloat16)[0].item<float>() == -1.5);
}

}  // namespace
}  // namespace weft::test
