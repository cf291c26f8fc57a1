#pragma once

#include "weft/frontend/ops/normalization.h"
#include "weft/nn/module.h"

namespace weft::nn {

struct PairwiseDistanceOptions {
  double p = 2;
  double eps = 1e-6;
  bool keepdim = false;
};

struct CosineSimilarityOptions {
  int64_t dim = 1;
  double eps = 1e-8;
};

namespace functional {

inline Tensor pairwise_distance(const Tensor& a, const Tensor& b,
                                const PairwiseDistanceOptions& options = {}) {
  return weft::pairwise_distance(a, b, options.p, options.eps, options.keepdim);
}

inline Tensor cosine_similarity(const Tensor& a, const Tensor& b,
                                const CosineSimilarityOptions& options = {}) {
  return weft::cosine_similarity(a, b, options.dim, options.eps);
}

}  // namespace functional

struct PairwiseDistance : Configured<PairwiseDistance, PairwiseDistanceOptions> {
  using Configured::Configured;
  Tensor forward(const Tensor& a, const Tensor& b) const {
    return functional::pairwise_distance(a, b, options);
  }
};

struct CosineSimilarity : Configured<CosineSimilarity, CosineSimilarityOptions> {
  using Configured::Configured;
  Tensor forward(const Tensor& a, const Tensor& b) const {
    return functional::cosine_similarity(a, b, options);
  }
};

}  // namespace weft::nn
