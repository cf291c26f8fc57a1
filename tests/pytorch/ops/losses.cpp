// Each loss goes through its module, which calls the function.

#include "pytorch/table.h"

namespace weft::test {
namespace {

using Mode = nn::Reduction;

// clang-format off
OP(mse_loss, [](In x, In t, Mode mode) { return nn::MSELoss({mode})(x, t); })
OP(l1_loss, [](In x, In t, Mode mode) { return nn::L1Loss({mode})(x, t); })
OP(smooth_l1_loss, [](In x, In t, Mode mode, double beta) { return nn::SmoothL1Loss({mode, beta})(x, t); })
OP(huber_loss, [](In x, In t, Mode mode, double delta) { return nn::HuberLoss({mode, delta})(x, t); })
OP(poisson_nll_loss, [](In x, In t, bool is_log, bool full, double eps, Mode mode) { return nn::PoissonNLLLoss({is_log, full, eps, mode})(x, t); })
OP(nll_loss, [](In x, In t, int64_t ignored, Mode mode, In weight) { return nn::NLLLoss({ignored, mode, weight})(x, t); })
OP(cross_entropy, [](In x, In t, int64_t ignored, Mode mode) { return nn::cross_entropy(x, t, {ignored, mode}); })
OP(cross_entropy_weighted, [](In x, In t, int64_t ignored, Mode mode, double smoothing, In weight) {
  return nn::CrossEntropyLoss({ignored, mode, smoothing, weight})(x, t);
})
OP(binary_cross_entropy, [](In x, In t, In weight, Mode mode) { return nn::BCELoss({weight, mode})(x, t); })
OP(binary_cross_entropy_with_logits, [](In x, In t, In weight, Mode mode, In positive) { return nn::BCEWithLogitsLoss({weight, mode, positive})(x, t); })
OP(kl_div, [](In x, In t, Mode mode, bool is_log) { return nn::KLDivLoss({mode, is_log})(x, t); })
OP(cosine_embedding_loss, [](In a, In b, In t, double margin, Mode mode) { return nn::CosineEmbeddingLoss({margin, mode})(a, b, t); })
OP(triplet_margin_loss, [](In anchor, In near, In far, double margin, double p, double eps, bool swap, Mode mode) {
  return nn::TripletMarginLoss({margin, p, eps, swap, mode})(anchor, near, far);
})
// clang-format on

}  // namespace
}  // namespace weft::test
