#pragma once

#include <optional>
#include <string>

#include "weft/nn/module.h"

namespace weft {

/// With LibTorch's arguments: the table comes first, and a `padding_idx` of -1 means none.
Tensor embedding(const Tensor& weight, const Tensor& indices, int64_t padding_idx = -1,
                 bool scale_grad_by_freq = false, bool sparse = false);

namespace nn {

struct EmbeddingOptions {
  /// This row starts as zeros, and gets no gradient.
  std::optional<int64_t> padding_idx{};
  /// A row that is looked up is first scaled down, in the table, to at most this norm.
  std::optional<double> max_norm{};
  double norm_type = 2;
  bool scale_grad_by_freq = false;
  /// Lets SGD, Adagrad and SparseAdam touch only the rows that were looked up.
  bool sparse = false;
};

struct EmbeddingFromPretrainedOptions {
  bool freeze = true;
  std::optional<int64_t> padding_idx{};
  std::optional<double> max_norm{};
  double norm_type = 2;
  bool scale_grad_by_freq = false;
  bool sparse = false;
};

struct EmbeddingBagOptions {
  std::optional<double> max_norm{};
  double norm_type = 2;
  bool scale_grad_by_freq = false;
  std::string mode = "mean";  ///< Or "sum" or "max".
  bool sparse = false;
  /// Whether `offsets` also holds the end of the last bag.
  bool include_last_offset = false;
  /// This index is left out of every bag.
  std::optional<int64_t> padding_idx{};
};

struct EmbeddingBagFromPretrainedOptions {
  bool freeze = true;
  std::optional<double> max_norm{};
  double norm_type = 2;
  bool scale_grad_by_freq = false;
  std::string mode = "mean";
  bool sparse = false;
  bool include_last_offset = false;
  std::optional<int64_t> padding_idx{};
};

namespace functional {

Tensor embedding(const Tensor& input, const Tensor& weight, const EmbeddingOptions& options = {});

/// The bags are the rows of a matrix, or the parts of a vector that start at `offsets`. An empty
/// bag gives zeros.
Tensor embedding_bag(const Tensor& input, const Tensor& weight, const Tensor& offsets = {},
                     const EmbeddingBagOptions& options = {},
                     const Tensor& per_sample_weights = {});

}  // namespace functional

struct Embedding : Module<Embedding> {
  Embedding(int64_t num_embeddings, int64_t embedding_dim, const EmbeddingOptions& options = {});
  /// The weight shares its elements with `embeddings`.
  static Embedding from_pretrained(const Tensor& embeddings,
                                   const EmbeddingFromPretrainedOptions& options = {});

  Tensor forward(const Tensor& input) const {
    return functional::embedding(input, weight, options);
  }
  std::string extra_repr() const override;

  EmbeddingOptions options;
  Tensor weight;
  WEFT_MEMBERS(weight)

 private:
  Embedding() = default;
};

struct EmbeddingBag : Module<EmbeddingBag> {
  EmbeddingBag(int64_t num_embeddings, int64_t embedding_dim, EmbeddingBagOptions options = {});
  static EmbeddingBag from_pretrained(const Tensor& embeddings,
                                      const EmbeddingBagFromPretrainedOptions& options = {});

  Tensor forward(const Tensor& input, const Tensor& offsets = {},
                 const Tensor& per_sample_weights = {}) const {
    return functional::embedding_bag(input, weight, offsets, options, per_sample_weights);
  }
  std::string extra_repr() const override;

  EmbeddingBagOptions options;
  Tensor weight;
  WEFT_MEMBERS(weight)

 private:
  EmbeddingBag() = default;
};

}  // namespace nn
}  // namespace weft
