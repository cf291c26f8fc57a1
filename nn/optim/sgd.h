#pragma once

#include "weft/nn/optim/optimizer.h"

namespace weft::optim {

struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
  bool maximize = false;

  bool operator==(const SGDOptions&) const = default;
};

struct SGDRule {
  using Options = SGDOptions;
  static constexpr const char* kName = "SGD";
  static StateNames state_names() { return {.optional = {"momentum_buffer"}}; }
  static Settings settings(Options& options);
  static void check(const Options& options);
  static void update(const Options& options, ParameterStep& step);
};

/// Without momentum, a sparse gradient costs only the rows that it touches.
class SGD : public OptimizerFor<SGDRule> {
 public:
  using OptimizerFor::OptimizerFor;
};

}  // namespace weft::optim
