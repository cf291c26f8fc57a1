#pragma once

#include "weft/codegen/attention_match.h"

namespace weft::codegen {

/// What is certain of an attention's mask over a whole tile. It follows comparisons of positions,
/// as in causal masks and sliding windows, and knows nothing of masks that are read from memory.
class TileMask {
 public:
  /// The first and the last position of a tile along one side.
  struct Stretch {
    Index first, last;
  };

  TileMask(Formula& formula, const Attention& match, const Stretch& rows, const Stretch& keys);

  /// A bool: whether every score is minus infinity. Null if that is never certain.
  const Expr* hides_all() const;

  /// `score` without the choices that `condition`, a bool, makes certain. That is null if there are
  /// none.
  struct Unmasked {
    const Expr *score, *condition;
  };
  Unmasked unmasked() const;

 private:
  // These give bools, of which null is false.
  const Expr* hides(const Expr* mask) const;
  const Expr* always(const Expr* condition, bool value) const;
  const Expr* never_negative(const std::optional<Index>& index) const;
  const Expr* both(const Expr* a, const Expr* b) const;
  const Expr* either(const Expr* a, const Expr* b) const;

  std::optional<Index> linear(const Expr* integer) const;
  bool varies(const Expr* expr) const { return (expr->free & varying_).any(); }

  Formula& formula_;
  const Attention& match_;
  VariableSet varying_;
  std::vector<std::pair<Index, Stretch>> stretches_;
};

}  // namespace weft::codegen
