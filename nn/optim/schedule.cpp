#include "weft/nn/optim/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "weft/frontend/ops.h"
#include "weft/nn/saved_state.h"

namespace weft::optim {
namespace {

using Rule = LRScheduler::Rule;

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

Rule step_rule(int64_t step_size, double gamma) {
  WEFT_CHECK(step_size > 0, "StepLR: step_size must be positive, but is ", step_size);
  return [=](int64_t epoch, double lr, double) {
    return epoch > 0 && epoch % step_size == 0 ? lr * gamma : lr;
  };
}

Rule cosine_rule(int64_t t_max, double lowest) {
  WEFT_CHECK(t_max > 0, "CosineAnnealingLR: t_max must be positive, but is ", t_max);
  const auto height = [=](int64_t epoch) {
    return (1 + std::cos(std::numbers::pi * ratio(epoch, t_max))) / 2;
  };
  return [=](int64_t epoch, double lr, double initial_lr) {
    if (epoch == 0) return lr;
    // No factor leads up from the very bottom.
    const bool was_lowest = (epoch - 1) % t_max == 0 && (epoch - 1) / t_max % 2 == 1;
    if (was_lowest) return lr + (initial_lr - lowest) * height(epoch);
    return lowest + (lr - lowest) * height(epoch) / height(epoch - 1);
  };
}

Rule linear_rule(LinearLROptions options) {
  WEFT_CHECK(options.start_factor > 0 && options.start_factor <= 1,
             "LinearLR: start_factor must be above 0 and at most 1, but is ", options.start_factor);
  WEFT_CHECK(options.end_factor >= 0 && options.end_factor <= 1,
             "LinearLR: end_factor must lie between 0 and 1, but is ", options.end_factor);
  const auto factor = [=](int64_t epoch) {
    return std::lerp(options.start_factor, options.end_factor, ratio(epoch, options.total_iters));
  };
  return [=](int64_t epoch, double lr, double) {
    if (epoch == 0) return lr * options.start_factor;
    return epoch > options.total_iters ? lr : lr * factor(epoch) / factor(epoch - 1);
  };
}

}  // namespace

LRScheduler::LRScheduler(Optimizer& optimizer, Rule rule)
    : optimizer_(&optimizer), rule_(std::move(rule)) {
  apply_rule();
}

void LRScheduler::apply_rule() {
  for (size_t group = 0; group < optimizer_->group_count(); ++group) {
    if (group == initial_lrs_.size()) initial_lrs_.push_back(optimizer_->initial_lr(group));
    double& lr = optimizer_->lr(group);
    lr = rule_(epoch_, lr, initial_lrs_[group]);
  }
}

void LRScheduler::step() {
  anchor_.assume([this] { return optimizer_; });
  optimizer_->note_schedule_step();
  detail::on_success([this] {
    ++epoch_;
    apply_rule();
  });
}

std::vector<double> LRScheduler::get_last_lr() const {
  std::vector<double> rates;
  for (size_t group = 0; group < initial_lrs_.size(); ++group)
    rates.push_back(optimizer_->lr(group));
  return rates;
}

TensorMap LRScheduler::state_dict() const {
  return {{"last_epoch", tensor(epoch_)},
          {"base_lrs", tensor(initial_lrs_, kFloat64)},
          {"last_lr", tensor(get_last_lr(), kFloat64)}};
}

void LRScheduler::load_state_dict(const TensorMap& entries) {
  detail::SavedState saved("LRScheduler", entries);
  const Shape groups{static_cast<int64_t>(optimizer_->group_count())};
  const int64_t epoch = saved.take_count("last_epoch");
  std::vector<double> initial_lrs = saved.take("base_lrs", groups).to_vector<double>();
  const std::vector<double> rates = saved.take("last_lr", groups).to_vector<double>();
  saved.check_all_taken();

  epoch_ = epoch;
  initial_lrs_ = std::move(initial_lrs);
  for (size_t group = 0; group < rates.size(); ++group) optimizer_->lr(group) = rates[group];
}

StepLR::StepLR(Optimizer& optimizer, int64_t step_size, StepLROptions options)
    : LRScheduler(optimizer, step_rule(step_size, options.gamma)) {}

MultiStepLR::MultiStepLR(Optimizer& optimizer, std::vector<int64_t> milestones,
                         StepLROptions options)
    : LRScheduler(optimizer,
                  [options, milestones = std::move(milestones)](int64_t epoch, double lr, double) {
                    return lr * std::pow(options.gamma, std::ranges::count(milestones, epoch));
                  }) {}

CosineAnnealingLR::CosineAnnealingLR(Optimizer& optimizer, int64_t t_max,
                                     CosineAnnealingLROptions options)
    : LRScheduler(optimizer, cosine_rule(t_max, options.eta_min)) {}

LinearLR::LinearLR(Optimizer& optimizer, LinearLROptions options)
    : LRScheduler(optimizer, linear_rule(options)) {}

LambdaLR::LambdaLR(Optimizer& optimizer, std::function<double(int64_t)> factor)
    : LRScheduler(optimizer, [factor = std::move(factor)](int64_t epoch, double, double initial) {
        return initial * factor(epoch);
      }) {}

SequentialLR::SequentialLR(Optimizer& optimizer, const std::vector<LRScheduler>& schedules,
                           std::vector<int64_t> milestones)
    : LRScheduler(optimizer, in_turn(optimizer, schedules, std::move(milestones))) {}

Rule SequentialLR::in_turn(const Optimizer& optimizer, const std::vector<LRScheduler>& schedules,
                           std::vector<int64_t> milestones) {
  WEFT_CHECK(schedules.size() == milestones.size() + 1, "SequentialLR: ", milestones.size(),
             " milestones need ", milestones.size() + 1, " schedules, got ", schedules.size());
  WEFT_CHECK(std::ranges::is_sorted(milestones), "SequentialLR: the milestones must rise");
  std::vector<Rule> rules;
  for (const LRScheduler& schedule : schedules) {
    WEFT_CHECK(schedule.optimizer_ == &optimizer,
               "SequentialLR: a schedule belongs to another optimiser");
    rules.push_back(schedule.rule_);
  }
  return [rules, milestones = std::move(milestones)](int64_t epoch, double lr, double initial_lr) {
    const size_t turn = std::ranges::upper_bound(milestones, epoch) - milestones.begin();
    const int64_t since = epoch - (turn == 0 ? 0 : milestones[turn - 1]);
    return rules[turn](since, since == 0 ? initial_lr : lr, initial_lr);
  };
}

}  // namespace weft::optim
