#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weft/nn/attention.h"
#include "weft/nn/normalization.h"

/// A bool mask is true where a key is hidden, and a float one is added to the scores. An
/// `is_causal` is a promise that its mask is the causal one.
namespace weft::nn {

/// "relu", "gelu" or a function.
struct Activation : std::function<Tensor(const Tensor&)> {
  // NOLINTBEGIN(google-explicit-constructor)
  Activation(const std::string& name);
  Activation(const char* name) : Activation(std::string(name)) {}
  template <std::invocable<const Tensor&> Function>
    requires(!std::same_as<Function, Activation>)
  Activation(Function apply) : function(std::move(apply)) {}
  // NOLINTEND(google-explicit-constructor)
};

struct TransformerLayerOptions {
  int64_t dim_feedforward = 2048;
  double dropout = 0.1;
  Activation activation = "relu";
  double layer_norm_eps = 1e-5;
  bool batch_first = false;
  bool norm_first = false;
  bool bias = true;
};
using TransformerEncoderLayerOptions = TransformerLayerOptions;
using TransformerDecoderLayerOptions = TransformerLayerOptions;

struct TransformerEncoderLayer : Module<TransformerEncoderLayer> {
  TransformerEncoderLayer(int64_t d_model, int64_t nhead,
                          const TransformerLayerOptions& options = {});

  Tensor forward(const Tensor& src, const Tensor& src_mask = {},
                 const Tensor& src_key_padding_mask = {}, bool is_causal = false) const;

  TransformerLayerOptions options;
  MultiheadAttention self_attn;
  Linear linear1, linear2;
  LayerNorm norm1, norm2;
  WEFT_MEMBERS(self_attn, linear1, linear2, norm1, norm2)
};

struct TransformerDecoderLayer : Module<TransformerDecoderLayer> {
  TransformerDecoderLayer(int64_t d_model, int64_t nhead,
                          const TransformerLayerOptions& options = {});

  Tensor forward(const Tensor& tgt, const Tensor& memory, const Tensor& tgt_mask = {},
                 const Tensor& memory_mask = {}, const Tensor& tgt_key_padding_mask = {},
                 const Tensor& memory_key_padding_mask = {}, bool tgt_is_causal = false,
                 bool memory_is_causal = false) const;

  TransformerLayerOptions options;
  MultiheadAttention self_attn, multihead_attn;
  Linear linear1, linear2;
  LayerNorm norm1, norm2, norm3;
  WEFT_MEMBERS(self_attn, multihead_attn, linear1, linear2, norm1, norm2, norm3)
};

struct TransformerStackOptions {
  /// Follows the last layer.
  std::optional<LayerNorm> norm{};
};

/// As in PyTorch, each layer starts as a copy of the one given.
struct TransformerEncoder : Module<TransformerEncoder> {
  TransformerEncoder(const TransformerEncoderLayer& encoder_layer, int64_t num_layers,
                     const TransformerStackOptions& options = {});

  Tensor forward(const Tensor& src, const Tensor& mask = {},
                 const Tensor& src_key_padding_mask = {}, bool is_causal = false) const;

  std::vector<TransformerEncoderLayer> layers;
  std::optional<LayerNorm> norm;
  WEFT_MEMBERS(layers, norm)
};

struct TransformerDecoder : Module<TransformerDecoder> {
  TransformerDecoder(const TransformerDecoderLayer& decoder_layer, int64_t num_layers,
                     const TransformerStackOptions& options = {});

  Tensor forward(const Tensor& tgt, const Tensor& memory, const Tensor& tgt_mask = {},
                 const Tensor& memory_mask = {}, const Tensor& tgt_key_padding_mask = {},
                 const Tensor& memory_key_padding_mask = {}, bool tgt_is_causal = false,
                 bool memory_is_causal = false) const;

  std::vector<TransformerDecoderLayer> layers;
  std::optional<LayerNorm> norm;
  WEFT_MEMBERS(layers, norm)
};

struct TransformerOptions {
  int64_t d_model = 512;
  int64_t nhead = 8;
  int64_t num_encoder_layers = 6;
  int64_t num_decoder_layers = 6;
  int64_t dim_feedforward = 2048;
  double dropout = 0.1;
  Activation activation = "relu";
  double layer_norm_eps = 1e-5;
  bool batch_first = false;
  bool norm_first = false;
  bool bias = true;
};

/// Zero on and below the diagonal, and minus infinity above it.
Tensor generate_square_subsequent_mask(const SymInt& size, TensorOptions options = {});

struct Transformer : Module<Transformer> {
  explicit Transformer(const TransformerOptions& options = {});

  Tensor forward(const Tensor& src, const Tensor& tgt, const Tensor& src_mask = {},
                 const Tensor& tgt_mask = {}, const Tensor& memory_mask = {},
                 const Tensor& src_key_padding_mask = {}, const Tensor& tgt_key_padding_mask = {},
                 const Tensor& memory_key_padding_mask = {}, bool src_is_causal = false,
                 bool tgt_is_causal = false, bool memory_is_causal = false) const;

  static Tensor generate_square_subsequent_mask(const SymInt& size, TensorOptions options = {}) {
    return nn::generate_square_subsequent_mask(size, options);
  }

  TransformerEncoder encoder;
  TransformerDecoder decoder;
  WEFT_MEMBERS(encoder, decoder)
};

}  // namespace weft::nn
