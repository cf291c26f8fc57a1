#pragma once

#include <optional>
#include <string>

#include "weft/nn/linear.h"

namespace weft {

/// From [..., L, E], [..., S, E] and [..., S, V] to [..., L, V]. A float mask is added to the
/// scores; a bool one is true where a key takes part. A query that sees no key gives zeros.
Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const std::optional<Tensor>& attn_mask = {},
                                    double dropout_p = 0, bool is_causal = false,
                                    std::optional<double> scale = {}, bool enable_gqa = false);

namespace nn {

struct AttentionOptions {
  Tensor attn_mask{};
  double dropout_p = 0;
  bool is_causal = false;
  std::optional<double> scale{};
  /// Lets groups of the query's heads, in dimension -3, share a head of the key and the value.
  bool enable_gqa = false;
};

/// What `multi_head_attention_forward` takes beside its three inputs.
struct MultiheadAttentionForwardOptions {
  int64_t num_heads = 1;
  /// Undefined if the three projections have weights of their own.
  Tensor in_proj_weight{};
  Tensor in_proj_bias{}, bias_k{}, bias_v{};
  bool add_zero_attn = false;
  double dropout_p = 0;
  Tensor out_proj_weight{}, out_proj_bias{};
  bool training = true;
  /// Here a bool mask is true where a key is hidden.
  Tensor key_padding_mask{};
  bool need_weights = true;
  Tensor attn_mask{};
  Tensor q_proj_weight{}, k_proj_weight{}, v_proj_weight{};
  bool average_attn_weights = true;
  /// A promise that `attn_mask` is the causal mask.
  bool is_causal = false;
  bool batch_first = false;
};

namespace functional {

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options);
using weft::scaled_dot_product_attention;

/// The output, and the attention weights if they are asked for.
TensorPair multi_head_attention_forward(const Tensor& query, const Tensor& key, const Tensor& value,
                                        const MultiheadAttentionForwardOptions& options);

}  // namespace functional

struct MultiheadAttentionOptions {
  double dropout = 0;
  bool bias = true;
  bool add_bias_kv = false;
  bool add_zero_attn = false;
  std::optional<int64_t> kdim{}, vdim{};
  bool batch_first = false;
};

struct MultiheadAttention : Module<MultiheadAttention> {
  MultiheadAttention(int64_t embed_dim, int64_t num_heads,
                     const MultiheadAttentionOptions& options = {});

  TensorPair forward(const Tensor& query, const Tensor& key, const Tensor& value,
                     const Tensor& key_padding_mask = {}, bool need_weights = true,
                     const Tensor& attn_mask = {}, bool average_attn_weights = true,
                     bool is_causal = false) const;
  std::string extra_repr() const override;

  int64_t embed_dim, num_heads;
  MultiheadAttentionOptions options;
  Tensor in_proj_weight, q_proj_weight, k_proj_weight, v_proj_weight, in_proj_bias, bias_k, bias_v;
  Linear out_proj;
  WEFT_MEMBERS(in_proj_weight, q_proj_weight, k_proj_weight, v_proj_weight, in_proj_bias, bias_k,
               bias_v, out_proj)
};

}  // namespace nn
}  // namespace weft
