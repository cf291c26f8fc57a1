#pragma once

#include "weft/codegen/nvptx/grid.h"

/// The GPU's schedules. Those that take `phases` append one or more.
namespace weft::codegen::nvptx {

/// For a nest that neither reduces nor runs in order.
Phase schedule_elementwise(Formula& formula, const Nest& nest);

/// For any nest that does not run in order.
void schedule_rows(Formula& formula, Nest nest, std::vector<Phase>& phases);

/// Computes the nest's product, if it has one, and leaves in `nest` the stores that must follow.
std::optional<Phase> schedule_product(Formula& formula, Nest& nest);

/// Empty unless the nest is built around a `softmax_product`.
std::optional<Phase> schedule_attention(Formula& formula, const Nest& nest);

const Expr* find_scan(const Formula& formula, const Stores& stores);
void schedule_scan(Formula& formula, const Nest& nest, std::vector<Phase>& phases);

/// For updates that may meet, and must then happen in order.
void schedule_scatter(Formula& formula, const Nest& nest, std::vector<Phase>& phases);

/// Does the work of `weft_sort_order`. There are no phases if the rows' length is symbolic.
std::vector<Phase> schedule_sort(Formula& formula, const Shape& integers);

}  // namespace weft::codegen::nvptx
