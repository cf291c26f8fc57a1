#include "weft/nn/optim/rmsprop.h"

#include "weft/frontend/expression.h"

namespace weft::optim {

Settings RMSpropRule::settings(Options& options) {
  return {{"lr", &options.lr},
          {"alpha", &options.alpha},
          {"eps", &options.eps},
          {"weight_decay", &options.weight_decay},
          {"momentum", &options.momentum},
          {"centered", &options.centered},
          {"maximize", &options.maximize}};
}

void RMSpropRule::update(const Options& options, ParameterStep& step) {
  step.refuse_sparse();
  const Tensor g = step.grad(options.maximize, options.weight_decay);
  Tensor spread = step.state("square_avg") * options.alpha + g * (1 - options.alpha) * g;
  step.set_state("square_avg", spread);
  if (options.centered) {
    const Tensor old_mean = step.state("grad_avg");
    const Tensor mean = old_mean + (g - old_mean) * (1 - options.alpha);
    step.set_state("grad_avg", mean);
    spread = spread - mean * mean;
  }
  Tensor direction = g / (sqrt(spread) + options.eps);
  if (options.momentum > 0) {
    direction = step.state("momentum_buffer") * options.momentum + direction;
    step.set_state("momentum_buffer", direction);
  }
  step.set_parameter(step.parameter() -
                     direction * step.number([&](double) { return options.lr; }));
}

}  // namespace weft::optim
