#pragma once

#include "weft/nn/optim/optimizer.h"

namespace weft::optim {

struct AdagradOptions {
  double lr = 1e-2;
  double lr_decay = 0;
  double weight_decay = 0;
  double initial_accumulator_value = 0;
  double eps = 1e-10;
  bool maximize = false;

  bool operator==(const AdagradOptions&) const = default;
};

struct AdagradRule {
  using Options = AdagradOptions;
  static constexpr const char* kName = "Adagrad";
  static StateNames state_names() { return {{"sum"}}; }
  static Settings settings(Options& options);
  static void check(const Options&) {}
  static void update(const Options& options, ParameterStep& step);
};

/// A sparse gradient costs only the rows that it touches.
class Adagrad : public OptimizerFor<AdagradRule> {
 public:
  using OptimizerFor::OptimizerFor;
};

}  // namespace weft::optim
