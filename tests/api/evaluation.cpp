// What runs when, and graphs far longer than a stack is deep.

#include "support.h"

namespace weft::test {
namespace {

constexpr int kLong = 100'000;

TEST_CASE("building a graph runs nothing") {
  const Tensor x = computed(ones({7, 11}));
  const int64_t programs = programs_built();
  const int64_t bytes = memory_stats().live_bytes;
  const Tensor y = softmax(matmul(x, x.t()) * 2, 1);
  CHECK(programs_built() == programs);
  CHECK(memory_stats().live_bytes == bytes);
  CHECK(count_op("matmul", {y}) == 1);
  eval(y);
  CHECK(explain(y).kernels.empty());
}

TEST_CASE("a product that is still held is computed once") {
  const Tensor x = computed(ones({8, 8}));
  const Tensor product = matmul(x, x);
  CHECK(product.sum().item<float>() == 512);
  CHECK(count_op("matmul", {product + 1}) == 0);
}

TEST_CASE("reading one element of a computed tensor compiles and copies nothing") {
  const Tensor x = computed(arange(35, kFloat32).view({5, 7}));
  const int64_t programs = programs_built();
  CHECK(x[3][4].item<float>() == 25);
  CHECK(x.t().slice(0, 1, {}, 2)[2][1].item<float>() == 12);
  CHECK(programs_built() == programs);
}

TEST_CASE("writing one element of a computed tensor compiles and copies nothing") {
  const Tensor x = computed(arange(35, kFloat32).view({5, 7}));
  const Tensor before = x.clone();
  const int64_t programs = programs_built();
  x[0][0] = 1;  // The clone shared the memory until now.
  const int64_t bytes = memory_stats().live_bytes;
  for (int i = 0; i < 5; ++i) x[i][i] = -i;
  CHECK(memory_stats().live_bytes == bytes);
  CHECK(x[3][3].item<float>() == -3);
  CHECK(before[3][3].item<float>() == 24);
  CHECK(programs_built() == programs);
}

TEST_CASE("numbers and slice offsets are arguments of a program") {
  const Tensor x = computed(arange(100, kFloat32));
  const auto run = [&](int i) { return (x.narrow(0, i, 4) * i + 0.5 * i).sum().item<float>(); };
  run(7);
  const int64_t programs = programs_built();
  for (const int i : {0, 1, 2, 96}) CHECK(run(i) == static_cast<float>(i * ((4 * i) + 8)));
  CHECK(programs_built() == programs);
}

TEST_CASE("a long chain evaluates") {
  Tensor x = zeros({3});
  for (int i = 0; i < kLong; ++i) x = x + 1;
  CHECK(values(x) == Values(3, kLong));
}

TEST_CASE("a long chain keeps a bounded amount of memory") {
  constexpr int64_t kElements = 1 << 20;
  const int64_t before = memory_stats().live_bytes;
  Tensor total = zeros({kElements});
  for (int i = 0; i < 100; ++i) {
    total = total + computed(ones({kElements}));
    REQUIRE(memory_stats().live_bytes - before < 200 << 20);
  }
  CHECK(total.min().item<float>() == 100);
}

TEST_CASE("a deep tape is differentiated, or dropped") {
  const Tensor x = leaf({1});
  const auto deep = [&] {
    Tensor y = x;
    for (int i = 0; i < kLong / 2; ++i) y = y + x;
    return y;
  };
  deep();
  deep().backward();
  CHECK(values(x.grad()) == Values{(kLong / 2.0) + 1});
}

TEST_CASE("a long chain of views is read, written and dropped") {
  const Tensor base = floats({1, 2, 3, 4}).view({2, 2});
  Tensor view = base;
  for (int i = 0; i <= kLong / 10; ++i) view = view.t();
  view[0] = 0;
  CHECK(values(base) == Values{0, 2, 0, 4});
}

TEST_CASE("while_loop runs until its condition fails") {
  using Carried = std::vector<Tensor>;
  const auto double_until = [](double limit) {
    return while_loop([&](const Carried& c) -> Tensor { return c[0].sum() < limit; },
                      [](const Carried& c) { return Carried{c[0] * 2, c[1] + 1}; },
                      {floats({1, 2}), tensor(0)});
  };
  CHECK(values(double_until(100)[0]) == Values{64, 128});
  CHECK(values(double_until(100)[1]) == Values{6});
  CHECK(values(double_until(0)[0]) == Values{1, 2});
}

TEST_CASE("long sums are as accurate as pairwise ones") {
  const Tensor x = computed(full({1 << 21, 2}, 0.1));
  CHECK(x.mean().item<double>() == Approx(0.1).epsilon(1e-6));
  CHECK(x.mean(0)[1].item<double>() == Approx(0.1).epsilon(1e-6));
}

}  // namespace
}  // namespace weft::test
