#pragma once

#include <cstdint>

#include "weft/frontend/tensor.h"

namespace weft::nn {

enum class Reduction : uint8_t { kNone, kMean, kSum };

struct LossOptions {
  Reduction reduction = Reduction::kMean;
};

Tensor mse_loss(const Tensor& input, const Tensor& target, LossOptions options = {});

struct CrossEntropyOptions {
  int64_t ignore_index = -100;
  Reduction reduction = Reduction::kMean;
};

/// `logits` is [classes] or [batch, classes, ...]. `target` holds int64 labels, shaped as the
/// logits without their classes, or probabilities, shaped as the logits. A label out of range is an
/// error at evaluation.
Tensor cross_entropy(const Tensor& logits, const Tensor& target, CrossEntropyOptions options = {});

}  // namespace weft::nn
