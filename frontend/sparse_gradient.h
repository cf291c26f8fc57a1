#pragma once

#include <optional>

#include "weft/frontend/tape.h"

/// Gradients that reach a few rows of a large table. There are no sparse tensors: `grad()` is the
/// pending scatter of those rows into zeros, which nothing computes unless it is read.
namespace weft::detail {

/// The rows of a matrix at `indices`, an int64 vector that is already checked. If `table` is a leaf
/// that nothing else sends a gradient to, its gradient stays sparse.
Tensor sparse_lookup(const Tensor& table, const Tensor& indices);

/// An index may repeat, and each repeat has its row's whole gradient: no size depends on values.
struct SparseGradient {
  Tensor indices;
  Tensor values;

  Tensor rows_of(const Tensor& table) const;
  /// `table` with those rows replaced, which runs in place.
  Tensor with_rows(const Tensor& table, const Tensor& rows) const;
};

/// Empty if the gradient is dense, or has been written to.
std::optional<SparseGradient> sparse_gradient(const Tensor& parameter);

/// What the gradient of `leaf` is made of, or null if that is not rows alone.
const GradientRows* current_rows(const Tape& leaf);
/// Makes the gradient of `leaf` the sum of `parts`, in a table of `count` rows.
void set_rows(Tape& leaf, std::span<const GradientRows> parts, const SymInt& count);

}  // namespace weft::detail
