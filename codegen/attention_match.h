#pragma once

#include "weft/codegen/access.h"

namespace weft::codegen {

/// A nest around `out[batch, row, column] = Σ softmax(score[batch, row, key]) value[batch, key,
/// column]`. A schedule takes a block of keys at a time, and rescales its running results whenever
/// a row's maximum grows, so no weight is ever stored.
struct Attention {
  const Expr* whole;
  const Expr *score, *value;
  Flattened batch, rows, keys, columns;

  /// If the score is a function of one `Σ query[batch, row, depth] key[batch, key, depth]`. The
  /// depth's counters may be ones that mean something else outside that sum.
  const Expr *product = nullptr, *query = nullptr, *key = nullptr;
  Flattened depth{};

  /// A bool that needs no product, and is false where a mask makes the score minus infinity. Null
  /// if there is no mask.
  const Expr* is_visible = nullptr;
};

/// Where a row's running maximum starts. Were it minus infinity, a row that is hidden so far would
/// have weights of NaN.
double lowest_finite(DType dtype);

bool has_attention(const Formula& formula);
std::optional<Attention> match_attention(Formula& formula, const Nest& nest);

}  // namespace weft::codegen
