#pragma once

#include "weft/nn/optim/optimizer.h"

namespace weft::optim {

struct RMSpropOptions {
  double lr = 1e-2;
  double alpha = 0.99;
  double eps = 1e-8;
  double weight_decay = 0;
  double momentum = 0;
  bool centered = false;
  bool maximize = false;

  bool operator==(const RMSpropOptions&) const = default;
};

struct RMSpropRule {
  using Options = RMSpropOptions;
  static constexpr const char* kName = "RMSprop";
  static StateNames state_names() { return {{"square_avg"}, {"grad_avg", "momentum_buffer"}}; }
  static Settings settings(Options& options);
  static void check(const Options&) {}
  static void update(const Options& options, ParameterStep& step);
};

class RMSprop : public OptimizerFor<RMSpropRule> {
 public:
  using OptimizerFor::OptimizerFor;
};

}  // namespace weft::optim
