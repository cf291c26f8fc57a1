#pragma once

#include <optional>

#include "weft/frontend/tensor.h"

namespace weft::data {

struct CollateOptions {
  std::optional<int64_t> eos_idx{};
  bool left_pad = false;
  /// Makes a decoder's input from its target: each sequence loses its last token and starts with
  /// `eos_idx` or, if there is none, with that token.
  bool move_eos_to_beginning = false;
  /// By default, that of the first sequence.
  std::optional<Device> device{};
};

/// Pads 1-D sequences of one dtype with `pad_idx`, to [sequences, longest]. It reads their values.
Tensor collate_tokens(const Tensors& sequences, int64_t pad_idx,
                      const CollateOptions& options = {});

}  // namespace weft::data
