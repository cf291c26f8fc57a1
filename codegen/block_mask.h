#pragma once

#include "weft/codegen/attention_match.h"
#include "weft/codegen/product_parts.h"
#include "weft/codegen/tile_mask.h"

namespace weft::codegen {

/// What an attention's mask does to a block of scores. It follows positions where they tell, and
/// otherwise reads the mask, which costs far less than transposing and applying it.
class BlockMask {
 public:
  /// Some neighbouring rows or keys.
  struct Side {
    Index first, count;
    int64_t most;
  };

  /// `batch` gives the counters that are neither rows nor keys.
  BlockMask(Formula& formula, const Attention& match, passes::Substitution batch, const Side& rows,
            const Side& keys);

  /// An integer: how many keys come up to the last that a row may see. Null if there is no mask.
  const Expr* visible_keys() const;

  /// The score without the masks that leave the block alone unless `is_needed`, a bool. That is
  /// null if there are none. `core` is the part of the score that lies under any mask.
  struct Unmasked {
    const Expr *score, *is_needed;
  };
  Unmasked unmasked(const Expr* core) const;

 private:
  /// What positions tell of the keys from `first_key` on.
  TileMask by_position(const Index& first_key) const;
  /// A bool: whether `mask` is more than minus infinity.
  const Expr* shows(const Expr* mask) const;
  /// A bool for each key: whether `condition` holds in any row.
  const Expr* in_any_row(const Expr* condition) const;
  const Expr* negated(const Expr* condition) const;
  const Expr* either(const Expr* a, const Expr* b) const;

  Formula& formula_;
  const Attention& match_;
  passes::Substitution batch_;
  Side rows_, keys_;
  Range row_, key_;
};

}  // namespace weft::codegen
