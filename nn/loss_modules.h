#pragma once

#include <concepts>
#include <utility>

#include "weft/nn/loss.h"
#include "weft/nn/module.h"

namespace weft::nn {

/// A function of loss.h with its options, as a module. As in PyTorch, its weights are buffers.
template <class Derived, class Options, auto Function>
struct Loss : Module<Derived> {
  // NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility)
  explicit Loss(Options given = {}) : options(std::move(given)) {
    if constexpr (requires { options.weight; }) keep("weight", options.weight);
    if constexpr (requires { options.pos_weight; }) keep("pos_weight", options.pos_weight);
  }

  Tensor forward(const std::derived_from<Tensor> auto&... tensors) const
    requires(sizeof...(tensors) >= 2)
  {
    return Function(tensors..., options);
  }

  Options options;

 private:
  void keep(const char* name, Tensor& weights) {
    if (weights.defined()) weights = this->register_buffer(name, weights.detach().clone());
  }
};

#define WEFT_LOSS(Name, Options, function)      \
  struct Name : Loss<Name, Options, function> { \
    using Loss::Loss;                           \
  }
WEFT_LOSS(MSELoss, LossOptions, mse_loss);
WEFT_LOSS(L1Loss, LossOptions, l1_loss);
WEFT_LOSS(SmoothL1Loss, SmoothL1Options, smooth_l1_loss);
WEFT_LOSS(HuberLoss, HuberOptions, huber_loss);
WEFT_LOSS(PoissonNLLLoss, PoissonNLLOptions, poisson_nll_loss);
WEFT_LOSS(NLLLoss, NLLOptions, nll_loss);
WEFT_LOSS(CrossEntropyLoss, CrossEntropyOptions, cross_entropy);
WEFT_LOSS(BCELoss, BCEOptions, binary_cross_entropy);
WEFT_LOSS(BCEWithLogitsLoss, BCEWithLogitsOptions, binary_cross_entropy_with_logits);
WEFT_LOSS(KLDivLoss, KLDivOptions, kl_div);
WEFT_LOSS(CosineEmbeddingLoss, CosineEmbeddingOptions, cosine_embedding_loss);
WEFT_LOSS(TripletMarginLoss, TripletMarginOptions, triplet_margin_loss);
#undef WEFT_LOSS

}  // namespace weft::nn
