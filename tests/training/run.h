#pragma once

#include <sstream>

#include "api/support.h"

namespace weft::test {

/// A training run with every kind of state: dropout, running statistics, shuffling, two groups,
/// clipping and a schedule.
template <class Optimizer>
struct Run {
  explicit Run(int64_t seed, Device device = kCPU)
      : seeded(seed),
        batches({sin(arange(120.0)).view({24, 5}).to(device), arange(24, device) % 3},
                {.batch_size = 8, .shuffle = true}) {
    body.to(device);
    head.to(device);
  }

  Tensor learn(const Tensor& x, const Tensor& labels) {
    optimizer.zero_grad();
    Tensor loss = nn::cross_entropy(head(body(x)), labels);
    loss.backward();
    nn::utils::clip_grad_norm_(optimizer.parameters(), 0.5);
    optimizer.step();
    schedule.step();
    return loss;
  }

  /// The losses of so many more steps.
  Values train(int64_t count, bool is_jitted = false) {
    Values losses;
    for (const int64_t end = steps + count; steps < end; ++steps) {
      const auto [x, labels] = batches.next();
      losses.push_back((is_jitted ? jitted(x, labels) : learn(x, labels)).template item<double>());
    }
    return losses;
  }

  std::vector<CheckpointPart> parts() {
    return {{"body", body},         {"head", head},       {"optimizer", optimizer},
            {"schedule", schedule}, {"batches", batches}, {"steps", steps}};
  }

  std::string saved() {
    std::ostringstream file;
    save_checkpoint(file, parts());
    return file.str();
  }

  void resume(const std::string& bytes) {
    std::istringstream file(bytes);
    load_checkpoint(file, parts());
  }

  static Optimizer::Options options(double lr) {
    typename Optimizer::Options chosen{.lr = lr};
    if constexpr (requires { chosen.momentum; }) chosen.momentum = 0.5;
    if constexpr (requires { chosen.amsgrad; }) chosen.amsgrad = true;
    if constexpr (requires { chosen.centered; }) chosen.centered = true;
    return chosen;
  }

  struct Seeded {
    explicit Seeded(int64_t seed) { manual_seed(seed); }
  } seeded;
  nn::Sequential body{nn::Linear(5, 8, {.bias = false}), nn::BatchNorm1d(8), nn::Dropout(0.25)};
  nn::Linear head{8, 3};
  Optimizer optimizer{{{body.parameters(), options(0.02)}, {head.parameters(), options(0.01)}}};
  optim::SequentialLR schedule{
      optimizer, {optim::LinearLR(optimizer), optim::CosineAnnealingLR(optimizer, 20)}, {5}};
  data::Batches<2> batches;
  int64_t steps = 0;
  std::function<Tensor(const Tensor&, const Tensor&)> jitted =
      jit([this](const Tensor& x, const Tensor& labels) { return learn(x, labels); });
};

}  // namespace weft::test
