#pragma once

#include <string>

#include "weft/nn/module.h"

namespace weft::nn {

namespace functional {
/// [length, d_model]. Columns 2i and 2i + 1 are the sine and the cosine of
/// position / 10000^(2i / d_model).
Tensor sinusoidal_positions(const SymInt& length, int64_t d_model, TensorOptions options = {});
}  // namespace functional

struct PositionalEncodingOptions {
  double dropout = 0.1;
  int64_t max_len = 5000;
  bool batch_first = false;
};

/// Adds those to an input of [steps, batch, d_model], or one with no batch, and applies dropout.
struct PositionalEncoding : Module<PositionalEncoding> {
  explicit PositionalEncoding(int64_t d_model, PositionalEncodingOptions options = {});

  Tensor forward(const Tensor& input) const;
  std::string extra_repr() const override;

  PositionalEncodingOptions options;
  Buffer pe;  ///< [max_len, 1, d_model]
  WEFT_MEMBERS(pe)
};

}  // namespace weft::nn
