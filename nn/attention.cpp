#include "weft/nn/attention.h"

#include <array>
#include <cmath>
#include <limits>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/nn/equal_part.h"
#include "weft/nn/init.h"

namespace weft {
namespace {

using detail::equal_part;
using Options = nn::MultiheadAttentionForwardOptions;

constexpr const char* kAttention = "scaled_dot_product_attention";
constexpr const char* kMultihead = "MultiheadAttention";

Scalar minus_infinity() { return literal(-std::numeric_limits<double>::infinity()); }

/// What is added to the scores to hide the keys where `hidden` is true.
Tensor hiding(const Tensor& hidden, DType dtype) {
  return where(hidden, minus_infinity(), zeros({}, detail::unplaced(dtype)));
}

/// 16-bit floats give float32 scores.
Tensor scores_of(const Tensor& query, const Tensor& key, std::optional<double> scale) {
  const DType wide = compute_dtype(query.dtype());
  return matmul(query.to(wide), key.to(wide).mT()) *
         scale.value_or(1 / std::sqrt(static_cast<double>(query.size(-1))));
}

Tensor share_heads(const Tensor& x, const Tensor& query) {
  WEFT_CHECK(x.dim() >= 3 && query.dim() >= 3 && x.size(-3) > 0 && query.size(-3) % x.size(-3) == 0,
             kAttention, ": the heads of shape ", x.sym_sizes(), " do not divide those of a query ",
             query.sym_sizes());
  return x.repeat_interleave(query.size(-3) / x.size(-3), -3);
}

void check_operands(const Tensor& query, const Tensor& key, const Tensor& value) {
  detail::check_floating(kAttention, query);
  detail::check_same_dtype(kAttention, query, key);
  detail::check_same_dtype(kAttention, query, value);
  const auto batches_broadcast = [](const Tensor& a, const Tensor& b) {
    return detail::broadcast(a.sym_sizes().first(a.dim() - 2), b.sym_sizes().first(b.dim() - 2));
  };
  WEFT_CHECK(std::min({query.dim(), key.dim(), value.dim()}) >= 2 &&
                 query.sym_size(-1) == key.sym_size(-1) && key.sym_size(-2) == value.sym_size(-2) &&
                 batches_broadcast(query, key) && batches_broadcast(query, value) &&
                 batches_broadcast(key, value),
             kAttention, ": a query of shape ", query.sym_sizes(), ", a key of shape ",
             key.sym_sizes(), " and a value of shape ", value.sym_sizes(), " do not match");
}

void check_inputs(const Tensor& query, const Tensor& key, const Tensor& value,
                  const Options& options) {
  const int64_t rank = query.dim();
  const int64_t batch = options.batch_first ? 0 : 1;
  WEFT_CHECK((rank == 2 || rank == 3) && key.dim() == rank && value.dim() == rank &&
                 key.sym_sizes().first(rank - 1) == value.sym_sizes().first(rank - 1) &&
                 (rank == 2 || query.sym_size(batch) == key.sym_size(batch)),
             kMultihead, ": expected sequences of one batch, in 2 or 3 dimensions, got shapes ",
             query.sym_sizes(), ", ", key.sym_sizes(), " and ", value.sym_sizes());
  WEFT_CHECK(options.num_heads > 0 && query.size(-1) % options.num_heads == 0, kMultihead,
             ": a query of shape ", query.sym_sizes(), " does not divide into ", options.num_heads,
             " heads");
  WEFT_CHECK(!options.is_causal || options.attn_mask.defined(), kMultihead,
             ": is_causal only describes attn_mask; pass generate_square_subsequent_mask(length)");
  WEFT_CHECK(options.bias_k.defined() == options.bias_v.defined(), kMultihead,
             ": expected both bias_k and bias_v, or neither");
}

std::array<Tensor, 3> project(const std::array<Tensor, 3>& inputs, const Options& options) {
  const auto apply = [](const Tensor& x, const Tensor& weight, const Tensor& bias) {
    detail::check_same_dtype(kMultihead, x, weight);
    WEFT_CHECK(x.sym_size(-1) == weight.sym_size(-1), kMultihead, ": expected ",
               weight.sym_size(-1), " features, got shape ", x.sym_sizes());
    return linear(x, weight, bias);
  };
  const Tensor& joined = options.in_proj_weight;
  std::array<Tensor, 3> results;
  if (joined.defined() && inputs[0].is_same(inputs[1]) && inputs[0].is_same(inputs[2])) {
    const Tensor all = apply(inputs[0], joined, options.in_proj_bias);
    for (int i = 0; i < 3; ++i) results[i] = equal_part(all, all.dim() - 1, i, 3);
    return results;
  }
  const std::array own{options.q_proj_weight, options.k_proj_weight, options.v_proj_weight};
  const Tensor& bias = options.in_proj_bias;
  for (int i = 0; i < 3; ++i) {
    results[i] = apply(inputs[i], joined.defined() ? equal_part(joined, 0, i, 3) : own[i],
                       bias.defined() ? equal_part(bias, 0, i, 3) : bias);
  }
  return results;
}

/// Both masks as one that is added to scores of shape [batch, heads, queries, keys], if any.
Tensor merge_masks(const Options& options, const Shape& scores, bool is_batched, DType dtype) {
  const auto additive = [&](const char* name, const Tensor& mask, const Shape& shape) {
    WEFT_CHECK(mask.dtype() == kBool || mask.is_floating_point(), kMultihead, ": ", name,
               " must be bool or floating-point, got ", mask.dtype());
    WEFT_CHECK(mask.sym_sizes() == shape, kMultihead, ": expected ", name, " of shape ", shape,
               ", got ", mask.sym_sizes());
    return mask.dtype() == kBool ? hiding(mask, dtype) : mask.to(dtype);
  };
  Tensor merged = options.attn_mask;
  if (merged.defined()) {
    const Shape each_head{scores[0] * scores[1], scores[2], scores[3]};
    merged = merged.dim() == 3 ? additive("attn_mask", merged, each_head).reshape(scores)
                               : additive("attn_mask", merged, scores.last(2));
  }
  if (!options.key_padding_mask.defined()) return merged;
  const Tensor padding = additive("key_padding_mask", options.key_padding_mask,
                                  is_batched ? Shape{scores[0], scores[3]} : Shape{scores[3]})
                             .reshape({scores[0], 1, 1, scores[3]});
  return merged.defined() ? Tensor(merged + padding) : padding;
}

Tensor xavier_parameter(int64_t rows, int64_t columns) {
  return nn::init::xavier_uniform_(nn::parameter(empty({rows, columns})));
}

int64_t checked_width(int64_t embed_dim, int64_t num_heads) {
  WEFT_CHECK(embed_dim > 0 && num_heads > 0 && embed_dim % num_heads == 0, kMultihead,
             ": embed_dim ", embed_dim, " does not divide into ", num_heads, " heads");
  return embed_dim;
}

}  // namespace

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const std::optional<Tensor>& attn_mask, double dropout_p,
                                    bool is_causal, std::optional<double> scale, bool enable_gqa) {
  if (enable_gqa) {
    return scaled_dot_product_attention(query, share_heads(key, query), share_heads(value, query),
                                        attn_mask, dropout_p, is_causal, scale);
  }
  check_operands(query, key, value);
  const Tensor scores = scores_of(query, key, scale);
  const auto attend = [&](const Tensor& masked) {
    return matmul(dropout(softmax(masked, -1), dropout_p, /*train=*/true).to(value.dtype()), value);
  };
  if (!attn_mask || !attn_mask->defined()) {
    if (!is_causal) return attend(scores);
    const Tensor rows = arange(query.sym_size(-2), detail::unplaced()).unsqueeze(1);
    return attend(
        where(arange(key.sym_size(-2), detail::unplaced()) <= rows, scores, minus_infinity()));
  }

  const DType given = attn_mask->dtype();
  WEFT_CHECK(!is_causal, kAttention, ": expected attn_mask or is_causal, got both");
  WEFT_CHECK(given == kBool || given == kFloat32 || given == query.dtype(), kAttention,
             ": attn_mask must be bool, float32 or ", query.dtype(), ", got ", given);
  WEFT_CHECK(detail::broadcast(scores.sym_sizes(), attn_mask->sym_sizes()) == scores.sym_sizes(),
             kAttention, ": attn_mask of shape ", attn_mask->sym_sizes(),
             " does not broadcast to scores of shape ", scores.sym_sizes());
  const Tensor mask = given == kBool ? hiding(logical_not(*attn_mask), scores.dtype()) : *attn_mask;
  // A query that sees no key is found from the mask alone, so the softmax stays the plain one.
  const Tensor is_blind = isneginf(mask).all(-1, /*keepdim=*/true);
  return where(is_blind, literal(0), attend(scores + where(is_blind, literal(0), mask)));
}

Tensor nn::functional::scaled_dot_product_attention(const Tensor& query, const Tensor& key,
                                                    const Tensor& value,
                                                    const AttentionOptions& options) {
  return weft::scaled_dot_product_attention(query, key, value, options.attn_mask, options.dropout_p,
                                            options.is_causal, options.scale, options.enable_gqa);
}

TensorPair nn::functional::multi_head_attention_forward(const Tensor& query, const Tensor& key,
                                                        const Tensor& value,
                                                        const Options& options) {
  check_inputs(query, key, value, options);
  const bool is_batched = query.dim() == 3;
  const auto swap_batch = [&](const Tensor& x) {
    return is_batched && !options.batch_first ? x.transpose(0, 1) : x;
  };
  const auto split_heads = [&](const Tensor& x) {
    const Tensor batch = x.dim() == 3 ? swap_batch(x) : x.unsqueeze(0);
    return batch.unflatten(2, {options.num_heads, x.size(-1) / options.num_heads}).transpose(1, 2);
  };
  const std::array<Tensor, 3> projected = project({query, key, value}, options);
  const Tensor q = split_heads(projected[0]);
  Tensor k = split_heads(projected[1]);
  Tensor v = split_heads(projected[2]);

  Tensor mask = merge_masks(options, followed_by(q.sym_sizes().first(3), {k.sym_size(2)}),
                            is_batched, q.dtype());
  const Shape one_more{k.sym_size(0), k.sym_size(1), 1, k.sym_size(3)};
  const auto append = [&](const Tensor& new_key, const Tensor& new_value) {
    k = cat({k, new_key.expand(one_more)}, 2);
    v = cat({v, new_value.expand(one_more)}, 2);
    if (mask.defined()) mask = constant_pad_nd(mask, {0, 1});
  };
  if (options.bias_k.defined()) append(split_heads(options.bias_k), split_heads(options.bias_v));
  if (options.add_zero_attn) append(k.new_zeros({}), v.new_zeros({}));

  const double p = options.training ? options.dropout_p : 0;
  Tensor weights;
  Tensor heads;
  if (options.need_weights) {
    const Tensor scores = scores_of(q, k, std::nullopt);
    weights = weft::dropout(weft::softmax(mask.defined() ? Tensor(scores + mask) : scores, -1), p,
                            /*train=*/true)
                  .to(v.dtype());
    heads = matmul(weights, v);
    if (options.average_attn_weights) weights = weights.mean(1);
    if (!is_batched) weights = weights.squeeze(0);
  } else {
    const bool is_causal = options.is_causal && !options.key_padding_mask.defined();
    heads = weft::scaled_dot_product_attention(q, k, v, is_causal ? Tensor() : mask, p, is_causal);
  }
  const Tensor joined = swap_batch(heads.transpose(1, 2)).reshape(projected[0].sym_sizes());
  return {weft::linear(joined, options.out_proj_weight, options.out_proj_bias), weights};
}

nn::MultiheadAttention::MultiheadAttention(int64_t embed_dim, int64_t num_heads,
                                           const MultiheadAttentionOptions& options)
    : embed_dim(checked_width(embed_dim, num_heads)),
      num_heads(num_heads),
      options(options),
      out_proj(embed_dim, embed_dim, {.bias = options.bias}) {
  const int64_t kdim = options.kdim.value_or(embed_dim);
  const int64_t vdim = options.vdim.value_or(embed_dim);
  if (kdim == embed_dim && vdim == embed_dim) {
    in_proj_weight = xavier_parameter(3 * embed_dim, embed_dim);
  } else {
    q_proj_weight = xavier_parameter(embed_dim, embed_dim);
    k_proj_weight = xavier_parameter(embed_dim, kdim);
    v_proj_weight = xavier_parameter(embed_dim, vdim);
  }
  if (options.bias) {
    in_proj_bias = parameter(zeros({3 * embed_dim}));
    init::zeros_(out_proj.bias);
  }
  if (options.add_bias_kv) {
    bias_k = init::xavier_normal_(parameter(empty({1, 1, embed_dim})));
    bias_v = init::xavier_normal_(parameter(empty({1, 1, embed_dim})));
  }
}

TensorPair nn::MultiheadAttention::forward(const Tensor& query, const Tensor& key,
                                           const Tensor& value, const Tensor& key_padding_mask,
                                           bool need_weights, const Tensor& attn_mask,
                                           bool average_attn_weights, bool is_causal) const {
  return functional::multi_head_attention_forward(query, key, value,
                                                  {.num_heads = num_heads,
                                                   .in_proj_weight = in_proj_weight,
                                                   .in_proj_bias = in_proj_bias,
                                                   .bias_k = bias_k,
                                                   .bias_v = bias_v,
                                                   .add_zero_attn = options.add_zero_attn,
                                                   .dropout_p = options.dropout,
                                                   .out_proj_weight = out_proj.weight,
                                                   .out_proj_bias = out_proj.bias,
                                                   .training = is_training(),
                                                   .key_padding_mask = key_padding_mask,
                                                   .need_weights = need_weights,
                                                   .attn_mask = attn_mask,
                                                   .q_proj_weight = q_proj_weight,
                                                   .k_proj_weight = k_proj_weight,
                                                   .v_proj_weight = v_proj_weight,
                                                   .average_attn_weights = average_attn_weights,
                                                   .is_causal = is_causal,
                                                   .batch_first = options.batch_first});
}

std::string nn::MultiheadAttention::extra_repr() const {
  return concat(embed_dim, ", num_heads=", num_heads);
}

}  // namespace weft
