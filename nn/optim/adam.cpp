#include "weft/nn/optim/adam.h"

#include <cmath>

#include "weft/frontend/expression.h"
#include "weft/runtime/check.h"

namespace weft::optim {

Adam::Adam(std::vector<Tensor> parameters, AdamOptions given)
    : Optimizer("Adam", std::move(parameters)), options(std::move(given)) {
  WEFT_CHECK(options.lr >= 0 && options.eps >= 0 && options.weight_decay >= 0,
             "Adam: lr, eps and weight_decay must not be negative");
  for (const double beta : {options.betas.first, options.betas.second}) {
    WEFT_CHECK(beta >= 0 && beta < 1,
               "Adam: each beta must be at least 0 and less than 1, but one is ", beta);
  }
}

void Adam::update(const Tensor& parameter, const Tensor& grad, State& state,
                  std::vector<Update>& updates) const {
  using detail::live;
  const auto unbiased = [&state](double beta) {
    return 1 / (1 - std::pow(beta, static_cast<double>(state.steps + 1)));
  };
  const Scalar step_size =
      live([this, unbiased] { return options.lr * unbiased(options.betas.first); });
  const Scalar correction =
      live([this, unbiased] { return std::sqrt(unbiased(options.betas.second)); });
  const auto [betas, eps, weight_decay] =
      assume([this] { return std::tuple(options.betas, options.eps, options.weight_decay); });

  const Tensor g = weight_decay != 0 ? Tensor(grad + parameter * weight_decay) : grad;
  const Tensor mean = state.get(0, parameter);
  const Tensor mean_square = state.get(1, parameter);
  const Tensor next_mean = mean + (g - mean) * (1 - betas.first);
  const Tensor next_square = mean_square * betas.second + g * (1 - betas.second) * g;

  updates.push_back(
      {parameter, parameter - next_mean * step_size / (sqrt(next_square) * correction + eps)});
  updates.push_back({mean, next_mean});
  updates.push_back({mean_square, next_square});
}

}  // namespace weft::optim
