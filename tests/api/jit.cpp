#include "api/support.h"

namespace weft::test {
namespace {

using Catch::Contains;

TEST_CASE("jit calls the function once for each shape") {
  int calls = 0;
  const auto f = jit([&](const Tensor& a, const Tensor& b) { return ++calls, a * 2 + b; });
  CHECK(values(f(floats({1, 2}), floats({10}))) == Values{12, 14});
  CHECK(values(f(floats({3, 4}) + 1, floats({0, 20}).slice(0, 1))) == Values{28, 30});
  CHECK(calls == 1);
  CHECK(values(f(floats({1}), floats({1}))) == Values{3});
  const Tensor same = floats({1, 2});
  CHECK(values(f(same, same)) == Values{3, 6});
  CHECK(values(f(same, same * 2)) == Values{4, 8});
  CHECK(calls == 3);
}

TEST_CASE("jit returns tuples, lists, constants and its own arguments") {
  const auto pair = jit([](const Tensor& x) { return std::pair(x, ones({1})); });
  const auto list =
      jit([](const std::vector<Tensor>& xs) { return std::vector<Tensor>{xs[1], xs[1], -xs[0]}; });
  for (const double number : {1, 2}) {
    const auto [same, one] = pair(floats({number}));
    CHECK(values(cat({same, one})) == Values{number, 1});
    one.add_(5);
    CHECK(values(cat(list({floats({number}), floats({7})}))) == Values{7, 7, -number});
  }
}

TEST_CASE("captured tensors stay live") {
  Tensor scale = floats({2, 3});
  int calls = 0;
  const auto f = jit([&](const Tensor& x) { return ++calls, x * scale[1]; });
  const Tensor x = floats({1});
  CHECK(values(f(x)) == Values{3});
  scale.mul_(2);
  CHECK(values(f(x)) == Values{6});
  scale.data_ptr<float>()[1] = 7;
  CHECK(values(f(x)) == Values{7});
  CHECK(calls == 1);

  const Tensor old = scale;
  scale = floats({0, 9});
  CHECK(values(f(x)) == Values{9});
}

TEST_CASE("writes reach captured tensors and arguments, and spare earlier readers") {
  const Tensor total = zeros({2});
  const auto add = jit([&](const Tensor& x) {
    total.add_(x);
    x.mul_(10);
  });
  const Tensor x = floats({1, 2});
  add(x);
  const Tensor earlier = total + 0;
  add(x);
  CHECK(values(total) == Values{11, 22});
  CHECK(values(earlier) == Values{1, 2});
  CHECK(values(x) == Values{100, 200});
  CHECK_THROWS_WITH(add(total), Contains("shares memory"));
}

TEST_CASE("a function that keeps a tensor gives the right values") {
  Tensor state = floats({1});
  const auto step = jit([&](const Tensor& x) { state = state * x; });
  for (int i = 0; i < 3; ++i) step(floats({2}));
  CHECK(values(state) == Values{8});
}

TEST_CASE("a function that changes what its captured variables mean gives the right values") {
  Tensor a = floats({1, 2, 3, 4});
  Tensor b = floats({10, 20, 30, 40});
  const auto firsts = [&](const std::function<void()>& change) {
    const auto f = jit([&] {
      Tensor first = a.flatten().slice(0, 0, 2).sum();
      change();
      return first;
    });
    return Values{f().item<double>(), f().item<double>(), f().item<double>()};
  };
  SECTION("by swapping") {
    CHECK(firsts([&] { std::swap(a, b); }) == Values{3, 30, 3});
  }
  SECTION("by narrowing") {
    CHECK(firsts([&] { a = a.slice(0, 1); }) == Values{3, 5, 7});
  }
  SECTION("by transposing") {
    a = a.view({2, 2});
    CHECK(firsts([&] { a.t_(); }) == Values{3, 4, 3});
  }
  SECTION("by set_data") {
    CHECK(firsts([&] { a.set_data(a * 2); }) == Values{3, 6, 12});
  }
}

TEST_CASE("a local variable that starts as a captured tensor does not prevent replays") {
  const Tensor start = floats({1});
  int calls = 0;
  const auto f = jit([&](const Tensor& x) {
    ++calls;
    Tensor h = start;
    h = h + x * start.t().detach();
    return h;
  });
  for (int i = 0; i < 5; ++i) CHECK(values(f(floats({2}))) == Values{3});
  CHECK(calls == 2);
}

TEST_CASE("jit follows changes to a leaf's hooks, gradient and flag") {
  const Tensor w = leaf({1});
  w.sum().backward();
  const Tensor first_grad = w.grad();
  const auto f = jit([&] {
    (w * 2).backward();
    return first_grad * 1;
  });
  CHECK(values(f()) == Values{3});
  w.register_hook([](const Tensor& grad) -> Tensor { return grad * 10; });
  CHECK(values(f()) == Values{23});
  w.mutable_grad() = floats({100});
  CHECK(values(f()) == Values{23});
  CHECK(values(w.grad()) == Values{120});

  const auto freeze = jit([&] { w.requires_grad_(false); });
  for (int i = 0; i < 2; ++i) {
    w.requires_grad_(true);
    freeze();
    CHECK(!w.requires_grad());
  }
}

TEST_CASE("a write to an argument keeps its gradient, and its shape") {
  const Tensor w = leaf({3});
  const auto scale = jit([&](const Tensor& x) { x.mul_(w); });
  for (int i = 0; i < 2; ++i) {
    const Tensor x = floats({2});
    scale(x);
    x.backward();
  }
  CHECK(values(w.grad()) == Values{4});
  CHECK_THROWS_WITH(jit([](const Tensor& x) { x.unsqueeze_(0); })(floats({2})),
                    Contains("changed argument 0"));
}

TEST_CASE("gradients flow through a jitted function") {
  const Tensor w = leaf({3});
  const auto f = jit([&](const Tensor& x) { return w * w * x; });
  for (int i = 0; i < 2; ++i) f(floats({1})).backward();
  CHECK(values(w.grad()) == Values{12});
}

TEST_CASE("reading a value under jit is an error that changes nothing") {
  const Tensor captured = floats({1});
  CHECK_THROWS_WITH(jit([](const Tensor& x) { return x * x.item<float>(); })(floats({2})),
                    Contains("jit"));
  CHECK_THROWS_WITH(jit([&] { captured.add_(1).item(); })(), Contains("jit"));
  CHECK_THROWS_WITH(jit([&] { return captured.nonzero(); })(), Contains("jit"));
  CHECK(values(captured) == Values{1});
}

struct Net : nn::Module<Net> {
  nn::Linear first{4, 8}, second{8, 3};
  nn::Dropout drop;
  WEFT_MEMBERS(first, second, drop);
  Tensor forward(const Tensor& x) const { return second(drop(relu(first(x)))); }
};

TEST_CASE("a jitted training step follows the lazy one") {
  int calls = 0;
  const auto train = [&](auto wrap) {
    manual_seed(5);
    Net net;
    optim::Adam adam(net.parameters(), {.lr = 0.1});
    const Tensor inputs = computed(randn({40, 4}));
    const Tensor labels = computed(randint(3, {40}));
    const auto step = wrap([&](const Tensor& x, const Tensor& y) {
      ++calls;
      adam.zero_grad();
      Tensor loss = nn::cross_entropy(net(x), y);
      loss.backward();
      adam.step();
      return loss;
    });
    Values seen;
    for (int i = 0; i < 10; ++i) {
      adam.options.lr *= 0.8;
      net.train(i != 6);
      if (i % 4 == 0) CHECK_THROWS_WITH(step(inputs.slice(0, 0, 4), full({4}, 9)), Contains("9"));
      seen.push_back(
          step(inputs.narrow(0, 4 * i, 4), labels.narrow(0, 4 * i, 4)).template item<double>());
      seen.push_back(net.first.weight.grad().sum().item<double>());
    }
    return seen;
  };
  const Values jitted = train([](auto step) { return jit(step); });
  CHECK(calls <= 4);
  CHECK_THAT(jitted,
             Catch::Approx(train([](auto step) { return step; })).epsilon(1e-4).margin(1e-6));
}

TEST_CASE("a gradient that is a row of another tensor is recorded once") {
  const Tensor rows = zeros({2, 8});
  const Tensor w = ones({8}).requires_grad_();
  w.mutable_grad() = rows[1];
  int recordings = 0;
  const auto step = jit([&](const Tensor& x) {
    ++recordings;
    (w * x).sum().backward();
  });
  for (int call = 0; call < 5; ++call) step(ones({8}));
  CHECK(recordings == 1);
  CHECK(rows.sum().item<float>() == 40);
}

TEST_CASE("one element can be assigned from a tensor") {
  const Tensor totals = zeros({4});
  const auto step = jit([&](const Tensor& x) {
    Tensor own = zeros({3});
    own[1] = x.sum();
    totals[0] = x[1];
    totals[1] += own[1];
    totals[2] = totals[1] * 2;
    return own;
  });
  CHECK(step(tensor({1.F, 2.F})).to_vector<float>() == std::vector<float>{0, 3, 0});
  CHECK(step(tensor({3.F, 4.F})).to_vector<float>() == std::vector<float>{0, 7, 0});
  CHECK(totals.to_vector<float>() == std::vector<float>{4, 10, 20, 0});
}

TEST_CASE("gradients accumulate across jitted calls") {
  const Tensor w = leaf({1});
  const auto accumulate = jit([&](const Tensor& x) { (w * x).sum().backward(); });
  for (int round = 0; round < 2; ++round) {
    for (const double x : {1, 2, 4}) accumulate(floats({x}));
    CHECK(values(w.grad()) == Values{7});
    w.mutable_grad() = Tensor();
  }
}

TEST_CASE("a jitted module draws new random numbers, and follows its training flag") {
  nn::Dropout drop;
  const auto f = jit(drop);
  const Tensor x = ones({64});
  const Values first = values(f(x));
  CHECK(values(f(x)) != first);
  drop.eval();
  CHECK(values(f(x)) == values(x));
}

}  // namespace
}  // namespace weft::test
