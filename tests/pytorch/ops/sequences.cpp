#include "pytorch/table.h"

namespace weft::test {
namespace {

namespace F = nn::functional;  // NOLINT(readability-identifier-naming)

using Names = const std::vector<std::string_view>&;
using Leaves = const Tensors&;
using Text = std::string_view;
using std::string;

/// The module in evaluation mode, with parameters that are computed from `leaves`.
template <class Layer>
Layer given(Names names, Leaves leaves, Layer layer) {
  constexpr double kWeightScale = 0.25;
  layer.eval();
  layer.to(leaves[0].options());
  const nn::StateDict parameters = layer.named_parameters();
  CHECK(layer.state_dict().size() == names.size());
  REQUIRE(parameters.size() == names.size());
  for (size_t i = 0; const auto& [name, parameter] : parameters) {
    CHECK(name == names[i]);
    CHECK(parameter.sizes() == leaves[i].sizes());
    parameter.requires_grad_(false).copy_(leaves[i++] * kWeightScale);
  }
  return layer;
}

template <class Function>
TensorPair with_table(In weight, Function function) {
  const Tensor table = weight.clone();
  const Tensor result = function(table);
  return {result, table.detach()};
}

std::optional<TensorPair> state_of(const Tensors& parts) {
  return parts.empty() ? std::nullopt : std::optional(TensorPair(parts[0], parts[1]));
}

// clang-format off
OP(embedding, [](In weight, In indices, optional<int64_t> padding, optional<double> max_norm, double norm_type, bool by_freq) {
  return with_table(weight, [&](In table) { return F::embedding(indices, table, {padding, max_norm, norm_type, by_freq}); });
})
OP(embedding_bag, [](In weight, In indices, In offsets, optional<double> max_norm, double norm_type, bool by_freq, Text mode,
                     bool sparse, In samples, bool has_last, optional<int64_t> padding) {
  return with_table(weight, [&](In table) {
    return F::embedding_bag(indices, table, offsets, {max_norm, norm_type, by_freq, string(mode), sparse, has_last, padding}, samples);
  });
})
OP(Embedding, [](Names names, Leaves leaves, int64_t rows, int64_t width, int64_t padding, In indices) {
  return given(names, leaves, nn::Embedding(rows, width, {padding}))(indices);
})
OP(EmbeddingBag, [](Names names, Leaves leaves, int64_t rows, int64_t width, Text mode, In indices, In offsets) {
  return given(names, leaves, nn::EmbeddingBag(rows, width, {.mode = string(mode)}))(indices, offsets);
})

OP(RNN, [](Names names, Leaves leaves, int64_t in, int64_t hidden, int64_t layers, Text nonlinearity, bool bias, bool batch_first, In x, In h) {
  return given(names, leaves, nn::RNN(in, hidden, {layers, string(nonlinearity), bias, batch_first}))(x, h);
})
OP(GRU, [](Names names, Leaves leaves, int64_t in, int64_t hidden, int64_t layers, bool bias, bool batch_first, double p, bool both, In x, In h) {
  return given(names, leaves, nn::GRU(in, hidden, {layers, bias, batch_first, p, both}))(x, h);
})
OP(LSTM, [](Names names, Leaves leaves, int64_t in, int64_t hidden, int64_t layers, bool bias, bool batch_first, double p, bool both,
            int64_t projected, In x, const Tensors& state) {
  const auto [output, last] = given(names, leaves, nn::LSTM(in, hidden, {layers, bias, batch_first, p, both, projected}))(x, state_of(state));
  return std::tuple_cat(std::tuple(output), last);
})
OP(RNNCell, [](Names names, Leaves leaves, int64_t in, int64_t hidden, bool bias, Text nonlinearity, In x, In h) {
  return given(names, leaves, nn::RNNCell(in, hidden, {bias, string(nonlinearity)}))(x, h);
})
OP(GRUCell, [](Names names, Leaves leaves, int64_t in, int64_t hidden, bool bias, In x, In h) {
  return given(names, leaves, nn::GRUCell(in, hidden, {bias}))(x, h);
})
OP(LSTMCell, [](Names names, Leaves leaves, int64_t in, int64_t hidden, bool bias, In x, const Tensors& state) {
  return given(names, leaves, nn::LSTMCell(in, hidden, {bias}))(x, state_of(state));
})
FUNCTION(gru)

OP(scaled_dot_product_attention, [](In q, In k, In v, In mask, bool is_causal, optional<double> scale, bool gqa) {
  return F::scaled_dot_product_attention(q, k, v, {.attn_mask = mask, .is_causal = is_causal, .scale = scale, .enable_gqa = gqa});
})
OP(MultiheadAttention, [](Names names, Leaves leaves, int64_t width, int64_t heads, double p, bool bias, bool bias_kv, bool zero_attn,
                          optional<int64_t> kdim, optional<int64_t> vdim, bool batch_first,
                          In q, In k, In v, In padding, bool need_weights, In mask, bool averages, bool is_causal) {
  const nn::MultiheadAttention layer(width, heads, {p, bias, bias_kv, zero_attn, kdim, vdim, batch_first});
  const auto [output, weights] = given(names, leaves, layer)(q, k, v, padding, need_weights, mask, averages, is_causal);
  return weights.defined() ? Results{output, weights} : Results{output};
})
OP(TransformerEncoder, [](Names names, Leaves leaves, int64_t layers, int64_t width, int64_t heads, int64_t hidden, double p, Text activation,
                          double eps, bool batch_first, bool norm_first, bool bias, In x, In mask, In padding) {
  const nn::TransformerEncoderLayer layer(width, heads, {hidden, p, string(activation), eps, batch_first, norm_first, bias});
  return given(names, leaves, nn::TransformerEncoder(layer, layers))(x, mask, padding);
})
OP(TransformerDecoder, [](Names names, Leaves leaves, int64_t layers, int64_t width, int64_t heads, int64_t hidden, double p, Text activation,
                          double eps, bool batch_first, bool norm_first, bool bias, In x, In memory, In mask, In memory_mask) {
  const nn::TransformerDecoderLayer layer(width, heads, {hidden, p, string(activation), eps, batch_first, norm_first, bias});
  return given(names, leaves, nn::TransformerDecoder(layer, layers))(x, memory, mask, memory_mask);
})
OP(Transformer, [](Names names, Leaves leaves, int64_t width, int64_t heads, int64_t encoders, int64_t decoders, int64_t hidden,
                   In src, In tgt, In src_mask, In tgt_mask, In memory_mask, In src_padding, In tgt_padding, In memory_padding) {
  return given(names, leaves, nn::Transformer({width, heads, encoders, decoders, hidden}))(
      src, tgt, src_mask, tgt_mask, memory_mask, src_padding, tgt_padding, memory_padding);
})
OP(PositionalEncoding, [](In x, bool batch_first) {
  const nn::PositionalEncoding layer(x.size(-1), {.dropout = 0, .max_len = 100, .batch_first = batch_first});
  layer.to(x.device());
  return layer(x);
})
OP(generate_square_subsequent_mask, [](int64_t size) { return nn::Transformer::generate_square_subsequent_mask(size); })
// clang-format on

}  // namespace
}  // namespace weft::test
