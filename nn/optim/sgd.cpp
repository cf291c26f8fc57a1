#include "weft/nn/optim/sgd.h"

#include "weft/frontend/expression.h"
#include "weft/runtime/check.h"

namespace weft::optim {

SGD::SGD(std::vector<Tensor> parameters, SGDOptions given)
    : Optimizer("SGD", std::move(parameters)), options(given) {
  WEFT_CHECK(options.lr >= 0 && options.momentum >= 0 && options.weight_decay >= 0,
             "SGD: lr, momentum and weight_decay must not be negative");
  WEFT_CHECK(!options.nesterov || (options.momentum > 0 && options.dampening == 0),
             "SGD: nesterov needs a momentum and no dampening");
}

void SGD::update(const Tensor& parameter, const Tensor& grad, State& state,
                 std::vector<Update>& updates) const {
  using detail::live;
  const auto [momentum, weight_decay, nesterov] = assume(
      [this] { return std::tuple(options.momentum, options.weight_decay, options.nesterov); });
  Tensor direction = weight_decay != 0 ? Tensor(grad + parameter * weight_decay) : grad;
  if (momentum != 0) {
    const Scalar share =
        live([this, &state] { return state.steps == 0 ? 1 : 1 - options.dampening; });
    const Tensor velocity = state.get(0, parameter);
    const Tensor next = velocity * momentum + direction * share;
    updates.push_back({velocity, next});
    direction = nesterov ? Tensor(direction + next * momentum) : next;
  }
  updates.push_back({parameter, parameter - direction * live([this] { return options.lr; })});
}

}  // namespace weft::optim
