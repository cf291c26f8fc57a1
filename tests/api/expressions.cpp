// An expression held by `auto` is as safe as a tensor.

#include <sstream>

#include <weft/frontend/primitives.h>

#include "support.h"

namespace weft::test {
namespace {

auto from_locals() {
  const Tensor x = floats({1, 2});
  const double factor = 3;
  return x * factor + floats({10, 20});
}

template <int Depth>
auto nest(const Tensor& x) {
  if constexpr (Depth == 0) {
    return x + 0;
  } else {
    return nest<Depth - 1>(x) + x;
  }
}

TEST_CASE("an expression outlives its operands") {
  auto y = from_locals();
  auto broadcast = (floats({1, 2}).unsqueeze(1) + floats({10, 20})) * 2;
  CHECK(values(y) == Values{13, 26});
  CHECK(broadcast.sizes() == IntList{2, 2});
  CHECK(values(broadcast) == Values{22, 42, 24, 44});
  CHECK(values(from_locals() - from_locals() * 2) == Values{-13, -26});
}

TEST_CASE("an expression sees its operands as they were written") {
  Tensor x = floats({1, 2});
  int factor = 2;
  auto y = x * factor;
  auto of_view = x[1] + 1;
  factor = 5;
  x.add_(factor);
  x = floats({0, 0});
  CHECK(values(y) == Values{2, 4});
  CHECK(values(of_view) == Values{3});
}

TEST_CASE("an expression keeps the grad mode that it was written in") {
  const Tensor x = leaf({1, 2});
  auto tracked = x * 2;
  auto untracked = [&] {
    const NoGradGuard no_grad;
    CHECK(tracked.requires_grad());
    return x * 3;
  }();
  (std::move(untracked) + tracked).sum().backward();
  CHECK(values(x.grad()) == Values{2, 2});
}

TEST_CASE("an expression can be assigned to") {
  const Tensor x = floats({1, 2});
  auto y = x + 1;
  y = y * y;
  CHECK(values(y) == Values{4, 9});
  y = x + 2;
  y += 1;
  y[0] = 7;
  CHECK(values(y) == Values{7, 5});
  y = ones({3}, kInt64);
  const Tensor doubled = std::move(y) * 2;
  CHECK(values(doubled) == Values{2, 2, 2});

  auto unused = x - 1;
  unused = x;
  unused.mul_(2);
  CHECK(values(x) == Values{2, 4});
}

TEST_CASE("copies of an expression share their elements") {
  auto y = floats({1, 2}) + 1;
  const auto copy = y;  // NOLINT(performance-unnecessary-copy-initialization)
  const Tensor handle = y;
  y.mul_(10);
  CHECK(values(copy) == Values{20, 30});
  CHECK(values(handle) == Values{20, 30});
  const Tensor next = std::move(y) + 1;
  CHECK(values(next) == Values{21, 31});
}

TEST_CASE("an expression works wherever a tensor does") {
  const Tensor x = floats({1, 2});
  std::vector<decltype(x + 1)> grown;
  for (int i = 0; i < 9; ++i) grown.push_back(x + i);  // NOLINT(performance-inefficient-vector-*)
  CHECK(values(cat({grown.front(), grown.back(), x * x})) == Values{1, 2, 9, 10, 1, 4});

  auto a = x + 1;
  auto b = x + 2;
  std::swap(a, b);
  CHECK(values(a * 10 + b) == Values{32, 43});
  CHECK(values(a * a) == Values{9, 16});
}

TEST_CASE("expressions nest past the depth cap") {
  const Tensor x = leaf({1, 2});
  auto y = nest<40>(x);
  y.sum().backward();
  CHECK(values(y) == Values{41, 82});
  CHECK(values(x.grad()) == Values{41, 41});
}

// NOLINTBEGIN(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
TEST_CASE("a moved-from tensor is undefined, and can be assigned to") {
  Tensor x = floats({1, 2});
  auto y = x + 1;
  const Tensor nested = std::move(y) * 2;
  const Tensor moved = std::move(x);
  CHECK_FALSE(x.defined());
  CHECK_THROWS_WITH(x + 1, Catch::Contains("moved from"));
  CHECK_THROWS_WITH(y.sum(), Catch::Contains("moved from"));
  CHECK_THROWS_WITH(std::move(y) + 1, Catch::Contains("moved from"));
  y = nested + moved;
  CHECK(values(y) == Values{5, 8});
}
// NOLINTEND(bugprone-use-after-move, clang-analyzer-cplusplus.Move)

TEST_CASE("a fused expression rounds after each op") {
  const Tensor x = computed(full({17}, 1 + 0x1p-12));
  CHECK(values(x * x - 1) == Values(17, 0x1p-11));
  const Tensor half = computed(full({17}, 2048, kFloat16));
  CHECK(values(half + 1 + 1) == Values(17, 2048));
}

TEST_CASE("a repeated expression minds which operands are equal, and which it may overwrite") {
  const Tensor a = computed(floats({1, 2, 3}));
  const Tensor b = computed(floats({10, 20, 30}));
  for (int i = 0; i < 12; ++i) {
    Tensor dropped = computed(a * i);
    const Tensor overwrites = dropped - b;
    dropped.reset();
    CHECK(values(computed(overwrites)) == Values{i - 10.0, (2 * i) - 20.0, (3 * i) - 30.0});
    CHECK(values(computed(a - b)) == Values{-9, -18, -27});
    CHECK(values(computed(a - a.detach())) == Values{0, 0, 0});
    CHECK(values(a) == Values{1, 2, 3});
  }
}

TEST_CASE("a repeated op that fails can be read again, and fails again") {
  const Tensor index = computed(tensor({1, 5}));
  const Tensor is_small = computed(index < 2);
  for (int i = 0; i < 12; ++i) {
    const Tensor checked(detail::require(index.value(), is_small.value(), "{} is too large"));
    CHECK_THROWS_WITH(eval(checked), "5 is too large");
    CHECK_THROWS_WITH(eval(checked), "5 is too large");
  }
}

}  // namespace
}  // namespace weft::test
