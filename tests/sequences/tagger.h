#pragma once

#include <weft/weft.h>

namespace weft::test {

/// Uses each kind of sequence layer. Token zero is padding.
struct Tagger : nn::Module<Tagger> {
  nn::Embedding words{10, 4, {.padding_idx = 0, .sparse = true}};
  nn::EmbeddingBag topic{10, 4, {.mode = "max", .padding_idx = 0}};
  nn::PositionalEncoding positions{4, {.dropout = 0, .max_len = 8, .batch_first = true}};
  nn::TransformerEncoderLayer encoder{
      4, 2, {.dim_feedforward = 4, .dropout = 0, .batch_first = true}};
  nn::GRU gru{4, 2, {.batch_first = true, .bidirectional = true}};
  WEFT_MEMBERS(words, topic, positions, encoder, gru)

  Tensor forward(const Tensor& tokens) const {
    const Tensor x = positions(words(tokens)) + topic(tokens).unsqueeze(1);
    const Tensor mask = nn::generate_square_subsequent_mask(tokens.sym_size(1), tokens.device());
    return std::get<0>(gru(encoder(x, mask, tokens == 0)));
  }
};

}  // namespace weft::test
