// Single elements, changes of shape in place, and loops that must keep memory flat.

#include <malloc.h>

#include "support.h"

namespace weft::test {
namespace {

/// Tensors' elements, and the graph and handles around them.
int64_t bytes_in_use() {
  return memory_stats().live_bytes + static_cast<int64_t>(mallinfo2().uordblks);
}

TEST_CASE("setting and getting elements compiles nothing and stays in one buffer") {
  for (const DType dtype : {kFloat32, kFloat16, kInt16}) {
    const Tensor x = zeros({30, 40}, dtype);
    x[0][0] = 1;
    const int64_t programs = programs_built();
    const int64_t nodes = graph::nodes_created();
    for (int i = 0; i < 30; ++i) {
      for (int j = 0; j < 40; ++j) x[i][j] = (40 * i) + j;
    }
    x[0][0] = x[29][39];
    CHECK(x[0][0].item<int>() == 1199);
    CHECK(x.t()[-1][2].item<int>() == 119);
    CHECK(programs_built() == programs);
    CHECK(graph::nodes_created() == nodes);
  }
}

TEST_CASE("setting an element leaves earlier readers and copies alone") {
  const Tensor x = floats({1, 2, 3});
  const Tensor reader = x * 2;
  const Tensor copy = x.clone();
  const Tensor shared_buffer = computed(x.view({3, 1}).clone());
  x[1] = 9;
  shared_buffer[2][0] = 7;
  CHECK(values(x) == Values{1, 9, 3});
  CHECK(values(reader) == Values{2, 4, 6});
  CHECK(values(copy) == Values{1, 2, 3});
  CHECK(values(shared_buffer) == Values{1, 2, 7});
}

TEST_CASE("a selection of a selection is an ordinary view") {
  const Tensor x = arange(24, kFloat32).view({2, 3, 4}).clone();
  const Tensor column = x.select(1, 2).select(1, 3);
  CHECK(column.strides() == IntList{12});
  CHECK(column.storage_offset() == 11);
  CHECK(values(x.transpose(0, 2)[3][1]) == Values{7, 19});
  column.unsqueeze_(0).neg_();
  CHECK(values(x.select(2, 3)) == Values{3, 7, -11, 15, 19, -23});

  const Tensor row = x[1][0];
  x.set_data(zeros({2}));
  CHECK(values(row) == Values{12, 13, 14, 15});
  row.requires_grad_();
  (row[1] * 3).backward();
  CHECK(values(row.grad()) == Values{0, 3, 0, 0});
}

TEST_CASE("resize_ keeps the elements, for every handle") {
  const Tensor x = floats({1, 2, 3, 4});
  const Tensor last = x[3];
  const IntList& sizes = x.sizes();
  Tensor(x).resize_({2}).add_(10);
  CHECK(values(x) == Values{11, 12});
  x.resize_({2, 2}).mul_(2);
  CHECK(last.item<float>() == 8);
  x.resize_({2, 3});
  CHECK(sizes == IntList{2, 3});
  CHECK(values(x) == Values{22, 24, 6, 8, 0, 0});
  CHECK_THROWS_WITH(leaf({1, 2}).resize_({3}), Catch::StartsWith("resize_"));
}

TEST_CASE("a leaf changes shape in place only under NoGradGuard, and stays a leaf") {
  const Tensor w = leaf({1, 2});
  CHECK_THROWS_WITH(w.unsqueeze_(0), Catch::StartsWith("unsqueeze_"));
  {
    const NoGradGuard no_grad;
    w.unsqueeze_(0);
  }
  (w * w).sum().backward();
  CHECK(equal(w.grad(), tensor({{2, 4}})));
  CHECK_FALSE(w.detach_().requires_grad());
}

TEST_CASE("a from_blob that throws leaves the memory to the caller") {
  int64_t number = 0;
  int releases = 0;
  const auto release = [&](void*) { ++releases; };
  CHECK_THROWS_AS(from_blob(&number, {1}, release, dtype(kInt64).requires_grad(true)), Error);
  CHECK_THROWS_AS(from_blob(&number, {2}, {-1}, release), Error);
  CHECK_THROWS_AS(from_blob(&number, {INT64_MAX, 3}, {4, 1}, release), Error);
  CHECK(releases == 0);
  CHECK(from_blob(&number, {5}, {0}, release, kInt64).sum().item<int>() == 0);
  CHECK(releases == 1);
}

TEST_CASE("reset lets go of the elements at once") {
  const int64_t before = memory_stats().live_bytes;
  Tensor x = computed(ones({1000}));
  auto doubled = x * 2;
  x.reset();
  doubled.reset();
  CHECK(memory_stats().live_bytes == before);
}

TEST_CASE("large tensors that are made, read and dropped keep memory flat") {
  const auto held = [] { return memory_stats().live_bytes + memory_stats().pooled_bytes; };
  const int64_t before = held();
  for (int i = 0; i < 1024; ++i) {
    const Tensor x = full({1024, 1024}, i, kFloat64);
    REQUIRE(x[i][i].item<double>() == i);
    REQUIRE(held() - before < int64_t{20} << 20);
  }
}

TEST_CASE("half a million scalar tensors keep memory flat") {
  const int64_t before = bytes_in_use();
  int64_t total = 0;
  for (int i = 0; i < 500'000; ++i) total += tensor(i % 3).item<int64_t>();
  CHECK(total == 499'999);
  CHECK(bytes_in_use() - before < int64_t{1} << 20);
}

TEST_CASE("a chain of half a million ops keeps memory flat") {
  const Tensor start = rand({64});
  Tensor x = start;
  const auto extend = [&](int steps) {
    int64_t peak = 0;
    for (int i = 0; i < steps; ++i) {
      x = (x - 1).neg();
      if (i % 1000 == 0) peak = std::max(peak, bytes_in_use());
    }
    return peak;
  };
  const int64_t early = extend(100'000);
  CHECK(extend(150'000) - early < int64_t{16} << 20);
  CHECK(equal(x, start));
}

}  // namespace
}  // namespace weft::test
