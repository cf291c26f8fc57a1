#pragma once

#include "weft/codegen/access.h"
#include "weft/codegen/cpu/block.h"
#include "weft/codegen/product_parts.h"

namespace weft::codegen::cpu {

/// A sum seen as `out[batch, row, column] = Σ f(left[batch, row, k], right[batch, k, column])`.
/// Columns run across lanes, and the left operands are broadcast.
struct Product {
  const Expr* sum;
  Flattened batch, rows, columns;
  /// The rest of the nest reduces along the columns, so it needs all of them at once.
  bool needs_whole_rows = false;
};

inline bool is_plain_load(const Expr* expr) {
  return expr->kind == Expr::Kind::kLoad && expr->guards.empty();
}

inline ProductOperands operands_of(const Formula& formula, const Product& product) {
  return find_operands(product.sum, formula.variables.used_by(product.rows.counters),
                       formula.variables.used_by(product.columns.counters));
}

/// How far `offset` moves from one column to the next, if that is the same everywhere.
std::optional<Index> column_stride(Formula& formula, const Index& offset, const Flattened& columns);

bool has_contiguous_columns(const Formula& formula, const Expr* operand, const Flattened& columns);

/// Whether one register tile holds all the rows, so that a large right operand is best read once,
/// as it lies.
bool streams_right(const Formula& formula, const Machine& machine, const Product& product);

/// The width of the panels that `operand` is already stored in along `columns`, or zero.
int64_t packed_width(const Formula& formula, const Expr* operand, const Flattened& columns);

/// Finds the nest's product, and which of its two sides is cheaper to run across lanes.
std::optional<Product> match_product(Formula& formula, const Machine& machine, const Nest& nest);

}  // namespace weft::codegen::cpu
