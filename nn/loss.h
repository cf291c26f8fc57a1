#pragma once

#include <cstdint>

#include "weft/frontend/tensor.h"

namespace weft::nn {

/// `kBatchMean`, the sum over the size of the first dimension, is for `kl_div` alone.
enum class Reduction : uint8_t { kNone, kMean, kSum, kBatchMean };

struct LossOptions {
  Reduction reduction = Reduction::kMean;
};

// Regression. The input and the target broadcast.

Tensor mse_loss(const Tensor& input, const Tensor& target, LossOptions options = {});
Tensor l1_loss(const Tensor& input, const Tensor& target, LossOptions options = {});

struct SmoothL1Options {
  Reduction reduction = Reduction::kMean;
  double beta = 1;
};
Tensor smooth_l1_loss(const Tensor& input, const Tensor& target, SmoothL1Options options = {});

struct HuberOptions {
  Reduction reduction = Reduction::kMean;
  double delta = 1;
};
Tensor huber_loss(const Tensor& input, const Tensor& target, HuberOptions options = {});

struct PoissonNLLOptions {
  bool log_input = true;
  bool full = false;  ///< Adds Stirling's approximation of log(target!).
  double eps = 1e-8;
  Reduction reduction = Reduction::kMean;
};
Tensor poisson_nll_loss(const Tensor& input, const Tensor& target, PoissonNLLOptions options = {});

// Classes. The input is [classes] or [batch, classes, ...], and the target holds int64 labels,
// shaped as the input without its classes. A label out of range is an error at evaluation.

struct NLLOptions {
  int64_t ignore_index = -100;
  Reduction reduction = Reduction::kMean;
  Tensor weight{};  ///< One for each class.
};
Tensor nll_loss(const Tensor& log_probabilities, const Tensor& target,
                const NLLOptions& options = {});

struct CrossEntropyOptions {
  int64_t ignore_index = -100;
  Reduction reduction = Reduction::kMean;
  double label_smoothing = 0;
  Tensor weight{};  ///< One for each class.
};
/// `target` may also hold probabilities, shaped as the logits.
Tensor cross_entropy(const Tensor& logits, const Tensor& target,
                     const CrossEntropyOptions& options = {});

// Probabilities.

struct BCEOptions {
  Tensor weight{};
  Reduction reduction = Reduction::kMean;
};
/// A probability outside [0, 1] is an error at evaluation.
Tensor binary_cross_entropy(const Tensor& input, const Tensor& target,
                            const BCEOptions& options = {});

struct BCEWithLogitsOptions {
  Tensor weight{};
  Reduction reduction = Reduction::kMean;
  Tensor pos_weight{};
};
Tensor binary_cross_entropy_with_logits(const Tensor& logits, const Tensor& target,
                                        const BCEWithLogitsOptions& options = {});

struct KLDivOptions {
  Reduction reduction = Reduction::kMean;
  bool log_target = false;
};
Tensor kl_div(const Tensor& log_probabilities, const Tensor& target, KLDivOptions options = {});

// Embeddings, along the last dimension.

struct CosineEmbeddingOptions {
  double margin = 0;
  Reduction reduction = Reduction::kMean;
};
/// `target` is 1 for a pair that belongs together, and -1 for one that does not.
Tensor cosine_embedding_loss(const Tensor& first, const Tensor& second, const Tensor& target,
                             CosineEmbeddingOptions options = {});

struct TripletMarginOptions {
  double margin = 1;
  double p = 2;
  double eps = 1e-6;
  bool swap = false;
  Reduction reduction = Reduction::kMean;
};
Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           TripletMarginOptions options = {});

// NOLINTBEGIN(misc-unused-using-decls)
namespace functional {
using nn::binary_cross_entropy, nn::binary_cross_entropy_with_logits, nn::cosine_embedding_loss,
    nn::cross_entropy, nn::huber_loss, nn::kl_div, nn::l1_loss, nn::mse_loss, nn::nll_loss,
    nn::poisson_nll_loss, nn::smooth_l1_loss, nn::triplet_margin_loss;
}
// NOLINTEND(misc-unused-using-decls)

}  // namespace weft::nn
