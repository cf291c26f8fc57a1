#include "weft/nn/data/collate.h"

#include <algorithm>

#include "weft/frontend/checks.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/range.h"

namespace weft::data {

// On the host, because a graph would be a new program for each combination of lengths.
Tensor collate_tokens(const Tensors& sequences, int64_t pad_idx, const CollateOptions& options) {
  WEFT_CHECK(!sequences.empty(), "collate_tokens: got no sequences");
  int64_t longest = 0;
  for (const Tensor& sequence : sequences) {
    WEFT_CHECK(sequence.dim() == 1, "collate_tokens: expected 1-D sequences, got shape ",
               sequence.sym_sizes());
    detail::check_same_dtype("collate_tokens", sequences[0], sequence);
    WEFT_CHECK(!options.move_eos_to_beginning || sequence.numel() > 0,
               "collate_tokens: an empty sequence has no end token to move");
    longest = std::max(longest, sequence.numel());
  }
  const DType dtype = sequences[0].dtype();
  const auto [lowest, highest] = detail::range_of(dtype);
  for (const int64_t token : {pad_idx, options.eos_idx.value_or(0)}) {
    WEFT_CHECK(static_cast<double>(token) >= lowest && static_cast<double>(token) <= highest,
               "collate_tokens: the token ", token, " does not fit in ", dtype);
  }

  const Tensor flat = with_type_of(dtype, [&]<class T>(T) {
    std::vector<T> batch(sequences.size() * longest, static_cast<T>(pad_idx));
    for (auto row = batch.begin(); const Tensor& sequence : sequences) {
      std::vector<T> tokens = sequence.to_vector<T>();
      if (options.move_eos_to_beginning) {
        std::rotate(tokens.begin(), tokens.end() - 1, tokens.end());
        if (options.eos_idx) tokens[0] = static_cast<T>(*options.eos_idx);
      }
      std::copy(tokens.begin(), tokens.end(),
                row + (options.left_pad ? longest - std::ssize(tokens) : 0));
      row += longest;
    }
    return tensor(batch,
                  TensorOptions(dtype).device(options.device.value_or(sequences[0].device())));
  });
  return flat.view({std::ssize(sequences), longest});
}

}  // namespace weft::data
