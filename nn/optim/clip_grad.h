#pragma once

#include <vector>

#include "weft/frontend/tensor.h"

namespace weft::nn::utils {

/// Scales the gradients down so that their joint norm is at most `max_norm`, and returns the norm
/// that they had. That is a lazy 0-d tensor, so the optimiser's step is still one program; only
/// `error_if_nonfinite` evaluates it.
Tensor clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm, double norm_type = 2,
                       bool error_if_nonfinite = false);

/// Keeps each element of the gradients between `-clip_value` and `clip_value`.
void clip_grad_value_(const std::vector<Tensor>& parameters, double clip_value);

}  // namespace weft::nn::utils
