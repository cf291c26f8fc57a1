#pragma once

#include "weft/frontend/tensor.h"

/// What the indexing and sorting ops share. `op` is the name that the user called.
namespace weft::detail {

inline Tensor at_least_1d(const Tensor& x) { return x.dim() == 0 ? x.unsqueeze(0) : x; }

inline bool is_empty(const Tensor& x) { return element_count(x.sym_sizes()) == 0; }

enum class Negatives : uint8_t { kRefuse, kCountFromEnd };

/// `index` as int64, with an error at evaluation if it leaves `axis` of `shape`.
Value checked_index(const char* op, const Tensor& index, const Shape& shape, int64_t axis,
                    Negatives negatives = Negatives::kRefuse);

/// Outside `except`, the index may be smaller than the tensor, but no larger.
void check_index_shape(const char* op, const Tensor& x, const Tensor& index, int64_t except);

/// An index for `gather` or `scatter` that picks whole slices of `shape` along `axis`: one for each
/// element of `positions`. It is a broadcast, so kernels read it once a slice.
Value slice_index(const Value& positions, const Shape& shape, int64_t axis);

/// The slices of `x` at `positions`, whose shape takes the place of `axis`.
Value take_slices(const Value& x, int64_t axis, const Value& positions);

/// The elements of `x` where `mask`, of the same shape, is true. Evaluates their count.
Value compact(const Tensor& x, const Tensor& mask);

/// The row-major positions at which `mask` is true. Evaluates their count.
Value true_positions(const Tensor& mask);

}  // namespace weft::detail
