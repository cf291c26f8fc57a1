#include "weft/nn/transformer.h"

#include <limits>

#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/nn/init.h"
#include "weft/runtime/check.h"

namespace weft::nn {
namespace {

MultiheadAttention make_attention(int64_t d_model, int64_t nhead,
                                  const TransformerLayerOptions& options) {
  return {d_model,
          nhead,
          {.dropout = options.dropout, .bias = options.bias, .batch_first = options.batch_first}};
}

template <class Options>
LayerNorm make_norm(int64_t d_model, const Options& options) {
  return LayerNorm(d_model, {.eps = options.layer_norm_eps, .bias = options.bias});
}

/// Adds `branch` to `x`, with a normalisation before the branch or after the sum.
template <class Layer, class Branch>
Tensor add_branch(const Layer& layer, const LayerNorm& norm, const Tensor& x, Branch branch) {
  const bool norm_first = layer.options.norm_first;
  const Tensor sum = x + weft::dropout(branch(norm_first ? norm(x) : x), layer.options.dropout,
                                       layer.is_training());
  return norm_first ? sum : norm(sum);
}

/// Without a `memory`, `x` attends to itself.
template <class Layer>
Tensor add_attention(const Layer& layer, const MultiheadAttention& attention, const LayerNorm& norm,
                     const Tensor& x, const std::optional<Tensor>& memory, const Tensor& mask,
                     const Tensor& key_padding_mask, bool is_causal) {
  return add_branch(layer, norm, x, [&](const Tensor& query) {
    const Tensor keys = memory.value_or(query);
    return std::get<0>(attention(query, keys, keys, key_padding_mask, /*need_weights=*/false, mask,
                                 /*average_attn_weights=*/true, is_causal));
  });
}

template <class Layer>
Tensor add_feed_forward(const Layer& layer, const LayerNorm& norm, const Tensor& x) {
  return add_branch(layer, norm, x, [&](const Tensor& input) {
    const Tensor hidden = layer.options.activation(layer.linear1(input));
    return layer.linear2(weft::dropout(hidden, layer.options.dropout, layer.is_training()));
  });
}

template <class Layer>
std::vector<Layer> copies_of(const char* op, const Layer& model, int64_t count) {
  WEFT_CHECK(count >= 0, op, ": num_layers is negative: ", count);
  std::vector<Layer> layers;
  while (std::ssize(layers) < count) {
    // Clones share memory until they are written, so a first step would be a program of its own.
    for (const Tensor& weight : layers.emplace_back(model.clone()).parameters())
      weight.set_data(parameter(weight.detach() * 1));
  }
  return layers;
}

TransformerLayerOptions layer_options(const TransformerOptions& all) {
  return {all.dim_feedforward, all.dropout,    all.activation, all.layer_norm_eps,
          all.batch_first,     all.norm_first, all.bias};
}

}  // namespace

Activation::Activation(const std::string& name)
    : function([is_relu = name == "relu"](const Tensor& x) {
        return is_relu ? weft::relu(x) : weft::gelu(x);
      }) {
  WEFT_CHECK(name == "relu" || name == "gelu", "Transformer: there is no activation '", name,
             "'; expected relu, gelu or a function");
}

TransformerEncoderLayer::TransformerEncoderLayer(int64_t d_model, int64_t nhead,
                                                 const TransformerLayerOptions& options)
    : options(options),
      self_attn(make_attention(d_model, nhead, options)),
      linear1(d_model, options.dim_feedforward, {.bias = options.bias}),
      linear2(options.dim_feedforward, d_model, {.bias = options.bias}),
      norm1(make_norm(d_model, options)),
      norm2(make_norm(d_model, options)) {}

Tensor TransformerEncoderLayer::forward(const Tensor& src, const Tensor& src_mask,
                                        const Tensor& src_key_padding_mask, bool is_causal) const {
  const Tensor x = add_attention(*this, self_attn, norm1, src, std::nullopt, src_mask,
                                 src_key_padding_mask, is_causal);
  return add_feed_forward(*this, norm2, x);
}

TransformerDecoderLayer::TransformerDecoderLayer(int64_t d_model, int64_t nhead,
                                                 const TransformerLayerOptions& options)
    : options(options),
      self_attn(make_attention(d_model, nhead, options)),
      multihead_attn(make_attention(d_model, nhead, options)),
      linear1(d_model, options.dim_feedforward, {.bias = options.bias}),
      linear2(options.dim_feedforward, d_model, {.bias = options.bias}),
      norm1(make_norm(d_model, options)),
      norm2(make_norm(d_model, options)),
      norm3(make_norm(d_model, options)) {}

Tensor TransformerDecoderLayer::forward(const Tensor& tgt, const Tensor& memory,
                                        const Tensor& tgt_mask, const Tensor& memory_mask,
                                        const Tensor& tgt_key_padding_mask,
                                        const Tensor& memory_key_padding_mask, bool tgt_is_causal,
                                        bool memory_is_causal) const {
  Tensor x = add_attention(*this, self_attn, norm1, tgt, std::nullopt, tgt_mask,
                           tgt_key_padding_mask, tgt_is_causal);
  x = add_attention(*this, multihead_attn, norm2, x, memory, memory_mask, memory_key_padding_mask,
                    memory_is_causal);
  return add_feed_forward(*this, norm3, x);
}

TransformerEncoder::TransformerEncoder(const TransformerEncoderLayer& encoder_layer,
                                       int64_t num_layers, const TransformerStackOptions& options)
    : layers(copies_of("TransformerEncoder", encoder_layer, num_layers)), norm(options.norm) {}

Tensor TransformerEncoder::forward(const Tensor& src, const Tensor& mask,
                                   const Tensor& src_key_padding_mask, bool is_causal) const {
  Tensor x = src;
  for (const auto& layer : layers) x = layer(x, mask, src_key_padding_mask, is_causal);
  return norm ? (*norm)(x) : x;
}

TransformerDecoder::TransformerDecoder(const TransformerDecoderLayer& decoder_layer,
                                       int64_t num_layers, const TransformerStackOptions& options)
    : layers(copies_of("TransformerDecoder", decoder_layer, num_layers)), norm(options.norm) {}

Tensor TransformerDecoder::forward(const Tensor& tgt, const Tensor& memory, const Tensor& tgt_mask,
                                   const Tensor& memory_mask, const Tensor& tgt_key_padding_mask,
                                   const Tensor& memory_key_padding_mask, bool tgt_is_causal,
                                   bool memory_is_causal) const {
  Tensor x = tgt;
  for (const auto& layer : layers) {
    x = layer(x, memory, tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask,
              tgt_is_causal, memory_is_causal);
  }
  return norm ? (*norm)(x) : x;
}

Tensor generate_square_subsequent_mask(const SymInt& size, TensorOptions options) {
  const Tensor positions = arange(size, options.dtype(kInt64));
  return where(positions > positions.unsqueeze(1),
               literal(-std::numeric_limits<double>::infinity()), zeros({}, options));
}

Transformer::Transformer(const TransformerOptions& options)
    : encoder({options.d_model, options.nhead, layer_options(options)}, options.num_encoder_layers,
              {make_norm(options.d_model, options)}),
      decoder({options.d_model, options.nhead, layer_options(options)}, options.num_decoder_layers,
              {make_norm(options.d_model, options)}) {
  for (const Tensor& weight : parameters()) {
    if (weight.dim() > 1) init::xavier_uniform_(weight);
  }
}

Tensor Transformer::forward(const Tensor& src, const Tensor& tgt, const Tensor& src_mask,
                            const Tensor& tgt_mask, const Tensor& memory_mask,
                            const Tensor& src_key_padding_mask, const Tensor& tgt_key_padding_mask,
                            const Tensor& memory_key_padding_mask, bool src_is_causal,
                            bool tgt_is_causal, bool memory_is_causal) const {
  const Tensor memory = encoder(src, src_mask, src_key_padding_mask, src_is_causal);
  return decoder(tgt, memory, tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask,
                 tgt_is_causal, memory_is_causal);
}

}  // namespace weft::nn
