#include "weft/nn/optim/optimizer.h"

#include <unordered_set>

#include "weft/frontend/autograd.h"
#include "weft/frontend/ops.h"
#include "weft/nn/module.h"
#include "weft/runtime/check.h"

namespace weft::optim {

Optimizer::Optimizer(const char* name, std::vector<Tensor> parameters)
    : parameters_(std::move(parameters)), states_(parameters_.size()) {
  WEFT_CHECK(!parameters_.empty(), name, ": got no parameters");
  std::unordered_set<const void*> seen;
  for (const Tensor& parameter : parameters_) {
    WEFT_CHECK(seen.insert(&parameter.state()).second, name, ": a parameter of shape ",
               parameter.sym_sizes(), " is listed twice");
    WEFT_CHECK(
        !parameter.requires_grad() || parameter.is_leaf(), name, ": a tensor of shape ",
        parameter.sym_sizes(),
        " is computed from others, and cannot be a parameter; use detach().requires_grad_()");
  }
}

const Tensor& Optimizer::State::get(size_t position, const Tensor& parameter) {
  const detail::Unrecorded outside_jit;
  // Computed now, so that the first step is the same program as all later ones.
  while (tensors.size() <= position) eval(tensors.emplace_back(zeros_like(parameter)));
  return tensors[position];
}

void Optimizer::zero_grad() { nn::drop_gradients(parameters_); }

void Optimizer::step() {
  const NoGradGuard no_grad;
  assume([this] { return states_.data(); });
  std::vector<State*> stepped;
  std::vector<Update> updates;
  updates.reserve(3 * parameters_.size());
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (const Tensor grad = parameters_[i].grad(); grad.defined())
      update(parameters_[i], grad, *stepped.emplace_back(&states_[i]), updates);
  }
  eval_updates(updates);
  detail::on_success([stepped = std::move(stepped)] {
    for (State* state : stepped) ++state->steps;
  });
}

}  // namespace weft::optim
