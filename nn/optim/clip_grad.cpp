#include "weft/nn/optim/clip_grad.h"

#include <cmath>

#include "weft/frontend/autograd.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/runtime/check.h"

namespace weft::nn::utils {
namespace {

Tensors gradients_of(const Tensors& parameters) {
  Tensors grads;
  for (const Tensor& parameter : parameters) {
    if (parameter.grad().defined()) grads.push_back(parameter.grad());
  }
  return grads;
}

}  // namespace

Tensor clip_grad_norm_(const Tensors& parameters, double max_norm, double norm_type,
                       bool error_if_nonfinite) {
  const NoGradGuard no_grad;
  const Tensors grads = gradients_of(parameters);
  if (grads.empty()) return zeros({});

  Tensors norms;
  for (const Tensor& grad : grads) norms.push_back(norm(grad, norm_type).to(grads[0].device()));
  const Tensor total = norm(stack(norms), norm_type);
  WEFT_CHECK(!error_if_nonfinite || std::isfinite(total.item<double>()),
             "clip_grad_norm_: the gradients' norm of order ", norm_type, " is ", total.item());

  const Tensor scale = clamp_max(max_norm / (total + literal(1e-6)), literal(1));
  for (const Tensor& grad : grads) grad.mul_(scale.to(grad.device()));
  return total;
}

void clip_grad_value_(const Tensors& parameters, double clip_value) {
  const NoGradGuard no_grad;
  for (const Tensor& grad : gradients_of(parameters)) grad.clamp_(-clip_value, clip_value);
}

}  // namespace weft::nn::utils
