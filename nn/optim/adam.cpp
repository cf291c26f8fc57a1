#include "weft/nn/optim/adam.h"

#include <cmath>

#include "weft/frontend/expression.h"
#include "weft/frontend/ops/pointwise.h"
#include "weft/runtime/check.h"

namespace weft::optim {
namespace {

/// What undoes a moving average's bias towards its start at zero.
template <class Number>
Number unbiasing(double beta, const Number& steps_before) {
  using std::pow;
  return 1 / (1 - pow(beta, steps_before + 1));
}

/// Updates the moving averages of the gradient and of its square, and returns them.
TensorPair update_moments(ParameterStep& step, const Tensor& g, std::pair<double, double> betas) {
  const Tensor old_mean = step.state("exp_avg");
  const Tensor mean = old_mean + (g - old_mean) * (1 - betas.first);
  const Tensor mean_square = step.state("exp_avg_sq") * betas.second + g * (1 - betas.second) * g;
  step.set_state("exp_avg", mean);
  step.set_state("exp_avg_sq", mean_square);
  return {mean, mean_square};
}

}  // namespace

template <class Kind>
Settings AdamRule<Kind>::settings(Options& options) {
  Settings all{{"lr", &options.lr},
               {"beta1", &options.betas.first},
               {"beta2", &options.betas.second},
               {"eps", &options.eps},
               {"maximize", &options.maximize}};
  if constexpr (!kIsSparse)
    all.insert(all.end(), {{"weight_decay", &options.weight_decay}, {"amsgrad", &options.amsgrad}});
  return all;
}

template <class Kind>
void AdamRule<Kind>::check(const Options& options) {
  for (const double beta : {options.betas.first, options.betas.second})
    WEFT_CHECK(beta < 1, kName, ": each beta must be less than 1, but one is ", beta);
  WEFT_CHECK(!kIsSparse || (options.lr > 0 && options.eps > 0), kName,
             ": lr and eps must be positive");
}

template <class Kind>
void AdamRule<Kind>::update(const Options& options, ParameterStep& step) {
  const Scalar step_size = step.number(
      [&](const auto& steps) { return options.lr * unbiasing(options.betas.first, steps); });
  const Scalar correction = step.number([&](const auto& steps) {
    using std::sqrt;
    return sqrt(unbiasing(options.betas.second, steps));
  });

  if constexpr (kIsSparse) {
    WEFT_CHECK(step.is_sparse(), "SparseAdam: the parameter of shape ",
               step.parameter().sym_sizes(), " has a dense gradient; use Adam");
    step.narrow_to_rows();
    const auto [mean, square] = update_moments(step, step.grad(options.maximize), options.betas);
    // Unlike Adam, PyTorch's SparseAdam adds eps before it corrects the bias.
    step.set_parameter(step.parameter() -
                       mean * step_size / ((sqrt(square) + options.eps) * correction));
  } else {
    step.refuse_sparse("; use SparseAdam");
    auto [mean, square] = update_moments(
        step, step.grad(options.maximize, kIsDecoupled ? 0 : options.weight_decay), options.betas);
    if (options.amsgrad) {
      square = maximum(step.state("max_exp_avg_sq"), square);
      step.set_state("max_exp_avg_sq", square);
    }
    Tensor start = step.parameter();
    if (kIsDecoupled && options.weight_decay != 0)
      start = start * step.number([&](double) { return 1 - options.lr * options.weight_decay; });
    step.set_parameter(start - mean * step_size / (sqrt(square) * correction + options.eps));
  }
}

template struct AdamRule<AdamOptions>;
template struct AdamRule<AdamWOptions>;
template struct AdamRule<SparseAdamOptions>;

}  // namespace weft::optim
