#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "weft/frontend/tensor.h"
#include "weft/frontend/tensor_index.h"

/// Reading and writing at chosen positions. A position out of range is an error at evaluation.
/// Where several writes meet, the last one wins.
namespace weft {

// NumPy's indexing. Integers, slices, `None` and `Ellipsis` alone give a view.
Tensor index(const Tensor& x, const indexing::IndexList& indices);
Tensor index_put(const Tensor& x, const indexing::IndexList& indices, const Tensor& values,
                 bool accumulate = false);
const Tensor& index_put_(const Tensor& x, const indexing::IndexList& indices, const Tensor& values,
                         bool accumulate = false);

// One position for each element.
Tensor gather(const Tensor& x, int64_t dim, const Tensor& index);
/// As `gather`, but the other axes broadcast. No `dim` means the flattened tensor.
Tensor take_along_dim(const Tensor& x, const Tensor& indices, std::optional<int64_t> dim = {});
/// From the flattened tensor.
Tensor take(const Tensor& x, const Tensor& index);
Tensor scatter(const Tensor& x, int64_t dim, const Tensor& index, const TensorOrScalar& source);
/// `reduce` is "add" or "multiply".
Tensor scatter(const Tensor& x, int64_t dim, const Tensor& index, const TensorOrScalar& source,
               std::string_view reduce);
Tensor scatter_add(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source);
/// `reduce` is "sum", "prod", "mean", "amax" or "amin".
Tensor scatter_reduce(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source,
                      std::string_view reduce, bool include_self = true);

// One position for each slice along `dim`.
Tensor index_select(const Tensor& x, int64_t dim, const Tensor& index);
Tensor index_copy(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source);
Tensor index_fill(const Tensor& x, int64_t dim, const Tensor& index, const TensorOrScalar& value);
Tensor index_add(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source,
                 Scalar alpha = 1);
/// `reduce` is "prod", "mean", "amax" or "amin".
Tensor index_reduce(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source,
                    std::string_view reduce, bool include_self = true);

/// `x`, with the elements of `source` in turn wherever `mask` is true.
Tensor masked_scatter(const Tensor& x, const Tensor& mask, const Tensor& source);

// The size of these results depends on values, which they evaluate.
Tensor masked_select(const Tensor& x, const Tensor& mask);
/// A row of coordinates for each element that is not zero.
Tensor nonzero(const Tensor& x);
Tensor argwhere(const Tensor& x);
/// The same coordinates, in one tensor for each axis.
std::vector<Tensor> nonzero_numpy(const Tensor& x);
std::vector<Tensor> where(const Tensor& condition);
/// How often each number from zero up occurs, or the sum of its `weights`.
Tensor bincount(const Tensor& x, const std::optional<Tensor>& weights = {}, int64_t minlength = 0);
/// With -1 classes, evaluates `x` to find the largest.
Tensor one_hot(const Tensor& x, int64_t num_classes = -1);

}  // namespace weft
