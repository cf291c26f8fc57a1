#include "weft/nn/optim/adagrad.h"

#include "weft/frontend/expression.h"

namespace weft::optim {

Settings AdagradRule::settings(Options& options) {
  return {{"lr", &options.lr},
          {"lr_decay", &options.lr_decay},
          {"weight_decay", &options.weight_decay},
          {"initial_accumulator_value", &options.initial_accumulator_value},
          {"eps", &options.eps},
          {"maximize", &options.maximize}};
}

void AdagradRule::update(const Options& options, ParameterStep& step) {
  step.narrow_to_rows();
  const Scalar rate =
      step.number([&](const auto& steps) { return options.lr / (1 + steps * options.lr_decay); });
  const Tensor g = step.grad(options.maximize, options.weight_decay);
  const Tensor squares = step.state("sum", options.initial_accumulator_value) + g * g;
  step.set_state("sum", squares);
  step.set_parameter(step.parameter() - g * rate / (sqrt(squares) + options.eps));
}

}  // namespace weft::optim
