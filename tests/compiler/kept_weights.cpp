// Lazy code keeps packed weights between calls. Every way of changing one must be seen.

#include <catch2/catch.hpp>

#include "compiler/values.h"

namespace weft::test {
namespace {

constexpr int64_t kWeightBytes = int64_t{4} * 96 * 128;

struct Layer {
  Dice dice{3};
  Tensor x = dice.tensor({16, 96}, kFloat32);
  Tensor weight = dice.tensor({128, 96}, kFloat32);

  std::vector<double> result() const { return values_of(linear(x, weight)); }
  /// With a copy of the weight, of which nothing can have been kept.
  std::vector<double> afresh() const {
    const std::vector<double> values = values_of(weight);
    return values_of(
        linear(x, tensor(std::vector<float>(values.begin(), values.end())).view(weight.sizes())));
  }
};

TEST_CASE("a change to a weight reaches the next product") {
  Layer layer;
  const std::vector<double> before = layer.result();
  CHECK(layer.result() == before);

  SECTION("one element") { layer.weight[5][7] = 100; }
  SECTION("in place") { eval(layer.weight.mul_(2)); }
  SECTION("a row") { eval(layer.weight[3].add_(1)); }
  SECTION("through a pointer") { layer.weight.data_ptr<float>()[11] = 100; }
  SECTION("by an optimiser") {
    optim::SGD sgd({layer.weight.requires_grad_()}, {.lr = 0.5});
    layer.weight.sum().backward();
    sgd.step();
  }
  const NoGradGuard no_grad;
  CHECK(layer.result() != before);
  CHECK(layer.result() == layer.afresh());
}

TEST_CASE("a replay sees writes through a pointer that was taken earlier") {
  const Layer layer;
  auto* elements = layer.weight.data_ptr<float>();
  const auto step = jit([&](const Tensor& x) { return linear(x, layer.weight); });
  for (int call = 0; call < 3; ++call) {
    elements[call] += 10;
    CHECK(values_of(step(layer.x)) == layer.afresh());
  }
}

TEST_CASE("programs share one packed copy, which goes with its weight") {
  Layer layer;
  const int64_t usual = memory_stats().live_bytes;
  for (const int64_t rows : {16, 9, 12, 7, 5, 14})
    eval(linear(layer.x.narrow(0, 0, rows), layer.weight));
  CHECK(memory_stats().live_bytes == usual + kWeightBytes);
  layer.weight.reset();
  CHECK(memory_stats().live_bytes == usual - kWeightBytes);
}

TEST_CASE("a weight that is read in many shapes keeps few copies") {
  const Layer layer;
  const int64_t usual = memory_stats().live_bytes;
  for (const int64_t depth : {96, 48, 32, 24, 16, 12})
    eval(linear(layer.x.view({-1, depth}), layer.weight.view({-1, depth})));
  CHECK(memory_stats().live_bytes <= usual + (3 * kWeightBytes));
}

TEST_CASE("nothing is kept of a weight that is being trained") {
  Layer layer;
  layer.weight.requires_grad_();
  const int64_t usual = memory_stats().live_bytes;
  eval(linear(layer.x, layer.weight));
  CHECK(memory_stats().live_bytes == usual);
}

}  // namespace
}  // namespace weft::test
