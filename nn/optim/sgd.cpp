#include "weft/nn/optim/sgd.h"

#include <cmath>

#include "weft/frontend/expression.h"
#include "weft/frontend/ops/pointwise.h"
#include "weft/runtime/check.h"

namespace weft::optim {

Settings SGDRule::settings(Options& options) {
  return {{"lr", &options.lr},
          {"momentum", &options.momentum},
          {"dampening", &options.dampening},
          {"weight_decay", &options.weight_decay},
          {"nesterov", &options.nesterov},
          {"maximize", &options.maximize}};
}

void SGDRule::check(const Options& options) {
  WEFT_CHECK(!options.nesterov || (options.momentum > 0 && options.dampening == 0),
             "SGD: nesterov needs a momentum and no dampening");
}

void SGDRule::update(const Options& options, ParameterStep& step) {
  if (options.momentum == 0) step.narrow_to_rows();
  Tensor direction = step.grad(options.maximize, options.weight_decay);
  if (options.momentum != 0) {
    // The first step is not dampened, and only then is the power one.
    const Scalar share = step.number([&](const auto& steps) {
      using std::pow;
      return 1 - options.dampening * (1 - pow(0.0, steps));
    });
    const Tensor velocity = step.state("momentum_buffer") * options.momentum + direction * share;
    step.set_state("momentum_buffer", velocity);
    direction = options.nesterov ? Tensor(direction + velocity * options.momentum) : velocity;
  }
  step.set_parameter(step.parameter() -
                     direction * step.number([&](double) { return options.lr; }));
}

}  // namespace weft::optim
