#pragma once

#include <functional>
#include <vector>

#include "weft/nn/optim/optimizer.h"

namespace weft::optim {

/// Sets the learning rate of each group of an optimiser, which must outlive it. Call `step` after
/// the optimiser's, for each batch or each epoch. The rate is an argument of the step's program, so
/// this compiles nothing. As in PyTorch, several schedules may act on one optimiser.
class LRScheduler {
 public:
  /// The rate of an epoch, from that of the one before and the one before any schedule.
  using Rule = std::function<double(int64_t epoch, double lr, double initial_lr)>;

  /// Applies the rule for epoch 0.
  LRScheduler(Optimizer& optimizer, Rule rule);

  void step();
  int64_t last_epoch() const { return epoch_; }
  /// One for each group.
  std::vector<double> get_last_lr() const;

  TensorMap state_dict() const;
  /// Also gives the optimiser the saved rates. Changes nothing if it throws.
  void load_state_dict(const TensorMap& entries);

 private:
  friend struct SequentialLR;

  void apply_rule();

  Optimizer* optimizer_;
  Rule rule_;
  int64_t epoch_ = 0;
  std::vector<double> initial_lrs_;
  detail::Anchor anchor_;
};

struct StepLROptions {
  double gamma = 0.1;
};

/// Multiplies the rate by `gamma` every `step_size` epochs.
struct StepLR : LRScheduler {
  StepLR(Optimizer& optimizer, int64_t step_size, StepLROptions options = {});
};

/// Multiplies the rate by `gamma` at each of the milestones.
struct MultiStepLR : LRScheduler {
  MultiStepLR(Optimizer& optimizer, std::vector<int64_t> milestones, StepLROptions options = {});
};

struct ExponentialLR : StepLR {
  ExponentialLR(Optimizer& optimizer, double gamma) : StepLR(optimizer, 1, {gamma}) {}
};

struct CosineAnnealingLROptions {
  double eta_min = 0;
};

/// Falls to `eta_min` along half a cosine of `t_max` epochs, and then rises again.
struct CosineAnnealingLR : LRScheduler {
  CosineAnnealingLR(Optimizer& optimizer, int64_t t_max, CosineAnnealingLROptions options = {});
};

struct LinearLROptions {
  double start_factor = 1.0 / 3;
  double end_factor = 1;
  int64_t total_iters = 5;
};

/// A warm-up: the rate's factor moves in a straight line, and then stays.
struct LinearLR : LRScheduler {
  explicit LinearLR(Optimizer& optimizer, LinearLROptions options = {});
};

/// The initial rate times `factor(epoch)`.
struct LambdaLR : LRScheduler {
  LambdaLR(Optimizer& optimizer, std::function<double(int64_t epoch)> factor);
};

/// Starts the next of the schedules at each milestone.
struct SequentialLR : LRScheduler {
  SequentialLR(Optimizer& optimizer, const std::vector<LRScheduler>& schedules,
               std::vector<int64_t> milestones);

 private:
  static Rule in_turn(const Optimizer& optimizer, const std::vector<LRScheduler>& schedules,
                      std::vector<int64_t> milestones);
};

}  // namespace weft::optim
