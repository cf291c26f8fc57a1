// Runs as two MPI processes.

#include <weft/nn/distributed/mpi.h>

#include "api/support.h"

namespace weft::test {
namespace {

distributed::MpiGroup& world() {
  static distributed::MpiGroup group;
  return group;
}

nn::Sequential seeded_net(int64_t seed) {
  manual_seed(seed);
  return {nn::Linear(5, 16), nn::ReLU(), nn::Linear(16, 3)};
}

Tensor weights(const nn::Sequential& net) {
  Tensors parts;
  for (const Tensor& parameter : net.parameters()) parts.push_back(parameter.detach().flatten());
  return cat(parts);
}

void train(nn::Sequential& net, const data::BatchOptions& options,
           const std::function<void()>& after_backward) {
  manual_seed(7);
  data::Batches batches({randn({64, 5}), randint(3, {64})}, options);
  optim::Adam adam(net.parameters(), {.lr = 0.01});
  while (batches.epoch() < 5) {
    for (const auto& [x, labels] : batches) {
      adam.zero_grad();
      nn::cross_entropy(net(x), labels).backward();
      after_backward();
      adam.step();
    }
  }
}

TEST_CASE("two ranks reach the weights of one process with twice the batch") {
  REQUIRE(world().size() == 2);
  nn::Sequential alone = seeded_net(0);
  train(alone, {.batch_size = 16, .shuffle = true, .seed = 1}, [] {});
  REQUIRE(!allclose(weights(alone), weights(seeded_net(0)), 0, 0.05));

  nn::Sequential replica = seeded_net(world().rank());
  distributed::DataParallel parallel(world(), replica, {.bucket_cap_mb = GENERATE(25.0, 2e-4)});
  train(replica,
        {.batch_size = 8, .shuffle = true, .seed = 1, .num_replicas = 2, .rank = world().rank()},
        [&] { parallel.average_gradients(); });
  CHECK(allclose(weights(replica), weights(alone), 0, 1e-5));

  Values of_first = values(weights(replica));
  world().broadcast(std::as_writable_bytes(std::span(of_first)));
  CHECK(of_first == values(weights(replica)));
}

TEST_CASE("a gradient that only some ranks have counts as zero in the others") {
  nn::Linear layer(2, 1);
  layer.to(GENERATE(kFloat64, kBFloat16));
  distributed::DataParallel parallel(world(), layer);
  if (world().rank() == 1) (layer.weight * 3).sum().backward();
  parallel.average_gradients();
  CHECK(values(layer.weight.grad()) == Values{1.5, 1.5});
  CHECK(layer.weight.grad().dtype() == layer.weight.dtype());
  CHECK(!layer.bias.grad().defined());
}

TEST_CASE("a bad label on one rank throws on both, and training goes on") {
  nn::Sequential net = seeded_net(0);
  distributed::DataParallel parallel(world(), net);
  const auto backward = [&](int64_t label) {
    net.zero_grad();
    nn::cross_entropy(net(ones({1, 5})), tensor({label})).backward();
    parallel.average_gradients();
  };
  CHECK_THROWS_WITH(backward(3 * world().rank()),
                    Catch::Contains(world().rank() == 1 ? "label 3" : "failed in 1 of the other"));
  CHECK_NOTHROW(backward(2));
}

TEST_CASE("replicas of different shapes are refused on both ranks") {
  nn::Linear layer(2, 1 + world().rank());
  CHECK_THROWS_WITH(distributed::DataParallel(world(), layer), Catch::Contains("differ"));
}

}  // namespace
}  // namespace weft::test
