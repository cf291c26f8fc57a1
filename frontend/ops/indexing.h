#pragma once

#include "weft/frontend/tensor.h"

namespace weft {

// An index out of range is an error at evaluation.
Tensor gather(const Tensor& x, int64_t dim, const Tensor& index);
Tensor index_select(const Tensor& x, int64_t dim, const Tensor& index);
Tensor scatter_add(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source);
Tensor masked_select(const Tensor& x, const Tensor& mask);
Tensor index_add(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source,
                 Scalar alpha = 1);
/// A row of coordinates for each element that is not zero.
Tensor nonzero(const Tensor& x);
/// With -1 classes, evaluates `x` to find the largest.
Tensor one_hot(const Tensor& x, int64_t num_classes = -1);

}  // namespace weft
