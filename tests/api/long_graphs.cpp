// Graphs that grow without a read, and indices that grow without a store.

#include <sstream>

#include "support.h"

namespace weft::test {
namespace {

TEST_CASE("a chain of scatters lets go of its inputs") {
  const int64_t count = 1 << 20;
  const Tensor index = computed(zeros({count}, kInt64));
  Tensor total = zeros({1}, kInt64);
  const int64_t before = memory_stats().live_bytes;
  for (int i = 0; i < 40; ++i) {
    total = total.scatter_add(0, index, computed(full({count}, 1)));
    REQUIRE(memory_stats().live_bytes - before < int64_t{160} << 20);
  }
  CHECK(total.item<int64_t>() == 40 * count);
}

TEST_CASE("a backward pass longer than the limit on pending work takes few programs") {
  const int steps = 26'000;
  const Tensor w = leaf({1.0});
  Tensor x = w * 1;
  const int64_t before = programs_built();
  for (int i = 1; i < steps; ++i) x = x * w;
  x.sum().backward();
  CHECK(w.grad().item<double>() == steps);
  CHECK(programs_built() - before < 10);
}

TEST_CASE("a tensor that is consumed slice by slice compiles nothing new") {
  const Tensor base = computed(arange(3004));
  Tensor rest = base.slice(0, 1);
  CHECK(values(rest.slice(0, 0, 4, 2) * 2) == Values{2, 6});
  const int64_t before = programs_built();
  for (int i = 1; i < 3000; ++i) rest = rest.slice(0, 1);
  CHECK(values(rest.slice(0, 0, 4, 2) * 2) == Values{6000, 6004});
  CHECK(programs_built() == before);

  rest.slice(0, 1, 4, 2).slice(0, 0, 2).fill_(-1);
  CHECK(values(base.slice(0, 3000)) == Values{3000, -1, 3002, -1});
}

TEST_CASE("reshapes and transposes compose without overflow") {
  Tensor x = computed(arange(6 * 10 * 14)).view({6, 10, 14});
  std::vector<int64_t> expected = x.to_vector<int64_t>();
  for (int round = 0; round < 40; ++round) {
    x = x.permute({2, 0, 1}).reshape({6, 10, 14});
    const std::vector<int64_t> old = expected;
    for (size_t i = 0; i < old.size(); ++i) expected[(i % 14 * 60) + (i / 14)] = old[i];
  }
  CHECK(x.to_vector<int64_t>() == expected);
}

TEST_CASE("a named dimension that is cropped again and again stays a short formula") {
  const auto crop = [](Tensor x) {
    for (int i = 0; i < 30; ++i) x = x.slice(0, 1, -1) * 2;
    return x;
  };
  const CompiledModel model = compile(crop, {{"x", {dim("n"), 4}}});
  std::ostringstream shape;
  shape << model.explanation().kernels.back().stored[0];
  CHECK(shape.str() == "[max(n - 60, 0), 4]");
}

}  // namespace
}  // namespace weft::test
