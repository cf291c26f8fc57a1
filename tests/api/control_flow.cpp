#include "api/support.h"

namespace weft::test {
namespace {

using Catch::Contains;
using Tensors = std::vector<Tensor>;

Tensor random_leaf(const Shape& shape) { return computed(randn(shape, kFloat64)).requires_grad_(); }

/// The value and the gradients of a loss, in two ways.
void check_same(const Tensor& loss, const Tensor& unrolled, const Tensors& leaves) {
  const Tensors actual = grad({loss}, leaves);
  const Tensors expected = grad({unrolled}, leaves);
  eval(actual);
  eval(expected);
  CHECK(loss.item<double>() == Approx(unrolled.item<double>()).epsilon(1e-12));
  for (size_t i = 0; i < leaves.size(); ++i) {
    CAPTURE(i);
    CHECK_THAT(values(actual[i]), Catch::Approx(values(expected[i])).epsilon(1e-10).margin(1e-12));
  }
}

TEST_CASE("scan matches the unrolled recurrence, with gradients for what it captures") {
  manual_seed(1);
  const auto [length, reverse] =
      GENERATE(std::pair(1, false), std::pair(5, false), std::pair(5, true));
  const Tensor xs = random_leaf({2, length, 3});
  const Tensor start = random_leaf({2, 3});
  const Tensor w = random_leaf({3, 3});
  const auto cell = [&](const Tensor& h, const Tensor& x) {
    const Tensor next = tanh(h.matmul((w * 0.5).t()) + x);
    return std::pair(next, softmax(next, 1) * x);
  };
  const auto [last, ys] = scan(cell, start, xs, 1, reverse);

  Tensor h = start;
  Tensors outputs(length);
  for (int i = 0; i < length; ++i) {
    const int position = reverse ? length - 1 - i : i;
    std::tie(h, outputs[position]) = cell(h, xs.select(1, position));
  }
  check_same(last.sum() + (ys * xs).sum(), h.sum() + (stack(outputs, 1) * xs).sum(),
             {xs, start, w});
}

TEST_CASE("the kernels of a scan do not grow with its length") {
  const auto kernels = [](int64_t length) {
    const Tensor w = random_leaf({4});
    const auto cell = [&](const Tensor& h, const Tensor& x) {
      return std::pair(tanh(h * w + x), h);
    };
    const auto [last, ys] = scan(cell, zeros({4}, kFloat64), ones({length, 4}, kFloat64));
    return explain(grad({ys.sum()}, {w})).kernels.size();
  };
  CHECK(kernels(100) == kernels(100'000));
}

TEST_CASE("a scan over nothing gives back what it started with") {
  const auto [last, ys] = scan([](const Tensor& h, const Tensor& x) { return std::pair(h + x, h); },
                               floats({1, 2}), zeros({0, 2}));
  CHECK(values(last) == Values{1, 2});
  CHECK(ys.sizes() == IntList{0, 2});
}

TEST_CASE("scans nest, with a branch inside") {
  manual_seed(2);
  const Tensor xs = random_leaf({3, 4});
  const Tensor w = random_leaf({});
  const auto grow = [&](const Tensor& v) -> Tensor { return v * w; };
  const auto bend = [&](const Tensor& v) -> Tensor { return sin(v); };
  const auto inner = [&](const Tensor& h, const Tensor& x) {
    return std::pair(cond(x > 0, grow, bend, h + x), x);
  };
  const auto outer = [&](const Tensor& h, const Tensor& row) {
    const Tensor next = std::get<0>(scan(inner, h, row * w));
    return std::pair(next, next * next);
  };
  const Tensor loss = std::get<1>(scan(outer, w, xs)).sum();

  Tensor h = w;
  Tensor unrolled = zeros({}, kFloat64);
  for (const Tensor& row : xs.unbind()) {
    for (const Tensor& x : (row * w).unbind()) h = where(x > 0, grow(h + x), bend(h + x));
    unrolled = unrolled + h * h;
  }
  check_same(loss, unrolled, {xs, w});
}

TEST_CASE("while_loop has a gradient") {
  const double limit = GENERATE(0.5, 10.0, 50.0);
  const Tensor x = leaf({1});
  const Tensor factor = leaf({2});
  const Tensor result =
      while_loop([&](const Tensors& now) -> Tensor { return now[0] < limit; },
                 [&](const Tensors& now) -> Tensors { return {now[0] * factor}; }, {x})[0];
  result.backward();
  const double steps = std::max(0.0, std::ceil(std::log2(limit)));
  CHECK(values(x.grad()) == Values{std::exp2(steps)});
  CHECK(values(factor.grad()) == Values{steps * std::exp2(steps - 1)});
}

TEST_CASE("a body with no gradient is refused only by a backward pass") {
  const Tensor w = leaf({2});
  const auto step = [&](const Tensor& h, const Tensor& limit) {
    const Tensor next =
        while_loop([&](const auto& now) -> Tensor { return now[0] < limit; },
                   [&](const auto& now) { return std::vector<Tensor>{now[0] * w}; }, {h})[0];
    return std::pair(next, next);
  };
  const auto [last, all] = scan(step, floats({1}), floats({3, 20}));
  CHECK(values(all) == Values{4, 32});
  CHECK_THROWS_WITH(last.backward(), Catch::Contains("while_loop: has no gradient"));
}

TEST_CASE("cond runs only the branch that is taken") {
  const Tensor table = leaf({10, 20});
  const auto look_up = [&](const Tensor& i) { return table.index_select(0, i); };
  const auto fall_back = [&](const Tensor& i) -> Tensor {
    return log(table.slice(0, 1) - 19 + i * 0);
  };
  const int position = GENERATE(1, 7);
  const Tensor index = computed(tensor({position}));
  const Tensor found = cond(index < 2, look_up, fall_back, index);
  found.backward();
  CHECK(values(found) == Values{position == 1 ? 20.0 : 0.0});
  CHECK(values(table.grad()) == Values{0, 1});
}

TEST_CASE("misused control flow names the cause") {
  const Tensor x = leaf({1, 2});
  const auto same = [](const Tensor& v) { return v; };
  const auto total = [](const Tensor& v) { return v.sum(); };
  CHECK_THROWS_WITH(cond(x > 0, same, same, x), Contains("cond") && Contains("one bool"));
  CHECK_THROWS_WITH(cond(tensor(true), same, total, x), Contains("[2]") && Contains("[]"));
  CHECK_THROWS_WITH(
      scan([](const Tensor& h, const Tensor&) { return std::pair(h.sum(), h); }, x, x),
      Contains("scan: the body turned"));
  const auto [last, ys] =
      scan([](const Tensor& h, const Tensor& v) { return std::pair(h * v, h); }, x, x);
  CHECK_THROWS_WITH(grad({last.sum()}, {x}, {}, {}, true), Contains("no second derivative"));
}

}  // namespace
}  // namespace weft::test
