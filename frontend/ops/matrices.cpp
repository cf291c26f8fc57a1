// Ops that build matrices, or keep a part of them.

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"

namespace weft {
namespace {

/// For each element of the last two axes, its column less its row.
Tensor diagonal_numbers(const char* op, const Tensor& x) {
  WEFT_CHECK(x.dim() >= 2, op, ": expected at least 2 dimensions, got shape ", x.sym_sizes());
  return arange(x.sym_size(-1), detail::unplaced(kInt32)) -
         arange(x.sym_size(-2), detail::unplaced(kInt32)).unsqueeze(1);
}

Scalar as_int32(int64_t diagonal) { return std::clamp<int64_t>(diagonal, INT32_MIN, INT32_MAX); }

}  // namespace

Tensor tril(const Tensor& x, int64_t diagonal) {
  return where(diagonal_numbers("tril", x) <= as_int32(diagonal), x, literal(false));
}
Tensor triu(const Tensor& x, int64_t diagonal) {
  return where(diagonal_numbers("triu", x) >= as_int32(diagonal), x, literal(false));
}

Tensor tril_indices(int64_t rows, int64_t columns, int64_t offset, TensorOptions options) {
  const Tensor kept =
      ones({rows, columns}, TensorOptions(kBool).device(options.device())).tril(offset);
  return kept.nonzero().t().contiguous().to(options.with_default(kInt64));
}
Tensor triu_indices(int64_t rows, int64_t columns, int64_t offset, TensorOptions options) {
  const Tensor kept =
      ones({rows, columns}, TensorOptions(kBool).device(options.device())).triu(offset);
  return kept.nonzero().t().contiguous().to(options.with_default(kInt64));
}

Tensor diag_embed(const Tensor& x, int64_t offset, int64_t dim1, int64_t dim2) {
  WEFT_CHECK(x.dim() > 0, "diag_embed: a 0-d tensor is no diagonal");
  const IntList pair = detail::wrap_axes("diag_embed", {dim1, dim2}, followed_by(x.sym_sizes(), 1));
  const Tensor columns =
      constant_pad_nd(x, {std::max<int64_t>(offset, 0), std::max<int64_t>(-offset, 0)});
  const SymInt size = columns.sym_size(-1);
  const Tensor spread = columns.unsqueeze(-2).expand(followed_by(columns.sym_sizes(), {size}));
  const Tensor on_diagonal = diagonal_numbers("diag_embed", spread) == as_int32(offset);
  return where(on_diagonal, spread, literal(false)).movedim({-2, -1}, pair).contiguous();
}

Tensor diag(const Tensor& x, int64_t offset) {
  WEFT_CHECK(x.dim() == 1 || x.dim() == 2, "diag: expected a vector or a matrix, got shape ",
             x.sym_sizes());
  return x.dim() == 2 ? x.diagonal(offset).clone() : diag_embed(x, offset);
}

Tensor diagflat(const Tensor& x, int64_t offset) { return diag_embed(x.flatten(), offset); }

Tensor block_diag(const Tensors& blocks) {
  WEFT_CHECK(!blocks.empty(), "block_diag: expected at least one tensor");
  int64_t width = 0;
  for (const Tensor& block : blocks) {
    WEFT_CHECK(block.dim() <= 2, "block_diag: expected at most 2 dimensions, got shape ",
               block.sym_sizes());
    width += atleast_2d(block).size(1);
  }
  Tensors rows;
  for (int64_t before = 0; const Tensor& block : blocks) {
    const Tensor matrix = atleast_2d(block);
    rows.push_back(constant_pad_nd(matrix, {before, width - before - matrix.size(1)}));
    before += matrix.size(1);
  }
  return cat(rows);
}

Tensor trace(const Tensor& x) {
  WEFT_CHECK(x.dim() == 2, "trace: expected a matrix, got shape ", x.sym_sizes());
  return x.diagonal().sum();
}

}  // namespace weft
