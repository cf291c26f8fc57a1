// Writes, steps and loops where several handles see one value.

#include <array>
#include <thread>

#include "support.h"

namespace weft::test {
namespace {

using Tensors = std::vector<Tensor>;

Tensor below(const Tensors& state, int limit) { return state[0] < limit; }

TEST_CASE("parameters that are views of one buffer all take their step") {
  std::array<float, 4> memory{1, 1, 1, 1};
  const Tensor flat = GENERATE(true, false) ? from_blob(memory.data(), {4}) : ones({4});
  const Tensor a = flat.slice(0, 0, 2).requires_grad_();
  const Tensor b = flat.slice(0, 2).requires_grad_();
  optim::SGD sgd({a, b}, {.lr = 0.25});
  (a * b * 2).sum().backward();
  sgd.step();
  CHECK(values(flat) == Values{0.5, 0.5, 0.5, 0.5});
}

TEST_CASE("a step computes a running average of the weights") {
  const Tensor p = computed(ones({256, 256})).requires_grad_();
  const Tensor average = zeros({256, 256});
  optim::SGD sgd({p}, {.lr = 0});
  int64_t early = 0;
  for (int step = 0; step < 20; ++step) {
    sgd.zero_grad();
    (p * p).sum().backward();
    average.mul_(0.5).add_(p.detach() * 0.5);
    sgd.step();
    if (step == 5) early = memory_stats().live_bytes;
  }
  CHECK(memory_stats().live_bytes == early);
  CHECK(average[0][0].item<float>() == 1 - 0x1p-20F);
}

TEST_CASE("an error in another tensor's pending write does not stop a step") {
  const Tensor p = leaf({1});
  const Tensor broken = zeros({2}).add_(floats({1, 2}).gather(0, tensor({0, 9})));
  optim::SGD sgd({p}, {.lr = 1});
  p.sum().backward();
  sgd.step();
  CHECK(values(p) == Values{0});
  CHECK_THROWS_WITH(eval(broken), Catch::Contains("index 9"));
}

TEST_CASE("an optimiser follows its parameters to another dtype") {
  nn::Linear layer{1, 1, {.bias = false}};
  optim::SGD sgd(layer.parameters(), {.lr = 1});
  layer.to(kFloat64);
  const auto before = layer.weight.item<double>();
  layer(ones({1}, kFloat64)).sum().backward();
  sgd.step();
  CHECK(layer.weight.item<double>() == before - 1);
}

TEST_CASE("a gradient outlasts freezing its tensor") {
  Tensor a = leaf({1, 2});
  const Tensor loss = (a * 3).sum();
  a.requires_grad_(false).requires_grad_(true);
  loss.backward();
  CHECK(values(a.requires_grad_(false).grad()) == Values{3, 3});
}

TEST_CASE("threads that run backward into one leaf lose nothing") {
  const Tensor a = leaf({1});
  const auto work = [&] {
    for (int i = 0; i < 2000; ++i) (a * 1).sum().backward();
  };
  std::thread other(work);
  work();
  other.join();
  CHECK(values(a.grad()) == Values{4000});
}

TEST_CASE("a view made without gradients refuses a write that needs them") {
  const Tensor x = leaf({1, 2}) * 1;
  const Tensor first = [&] {
    const NoGradGuard no_grad;
    return x[0];
  }();
  CHECK_THROWS_WITH(first.mul_(3), Catch::Contains("NoGradGuard"));
}

TEST_CASE("elements are copied to each other in place") {
  const Tensor x = computed(floats({1, 2, 3}));
  const auto* address = x.value().node->buffer.get();
  x[0] = x[2];
  x[1] += 5;
  CHECK(x.value().node->buffer.get() == address);
  CHECK(values(x) == Values{3, 7, 3});
}

TEST_CASE("exposed memory is copied before it is expanded") {
  std::array<float, 2> memory{1, 2};
  const Tensor wide = from_blob(memory.data(), {1, 2}).expand({1 << 20, 2});
  const int64_t before = memory_stats().live_bytes;
  const Tensor total = wide.sum(0);
  memory[0] = 0;
  CHECK(memory_stats().live_bytes - before < 1024);
  CHECK(values(total) == Values{1 << 20, 1 << 21});
}

TEST_CASE("one run of a loop gives all its results") {
  const auto body = [](const Tensors& state) { return Tensors{state[0] + 1, state[1] * 2}; };
  const Tensors results = while_loop([](const Tensors& state) { return below(state, 3); }, body,
                                     {tensor(0), floats({1})});
  CHECK(values(results[1]) == Values{8});
  CHECK(explain(results[0]).kernels.empty());
  CHECK(results[0].item<int>() == 3);
}

TEST_CASE("a loop that never runs raises none of its errors") {
  const auto body = [](const Tensors& state) {
    return Tensors{state[0] + tensor({1, 2}).gather(0, tensor({7})).sum()};
  };
  CHECK(while_loop([](const Tensors& state) { return below(state, 0); }, body, {tensor(5)})[0]
            .item<int>() == 5);
}

TEST_CASE("a loop's body keeps its own tensors, and borrows the others") {
  auto captured = tensor(1) * 2;
  Tensor leaked;
  const auto condition = [](const Tensors& state) { return below(state, 4); };
  const auto body = [&](const Tensors& state) { return Tensors{(leaked = state[0]) + captured}; };
  CHECK(while_loop(condition, body, {tensor(0)})[0].item<int>() == 4);
  CHECK(captured.add_(1).item<int>() == 3);

  const auto stale = [&](const Tensors& state) { return Tensors{state[0] + leaked}; };
  CHECK_THROWS_WITH(eval(while_loop(condition, stale, {tensor(0)})),
                    Catch::Contains("after the loop"));
}

}  // namespace
}  // namespace weft::test
