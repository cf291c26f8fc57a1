#pragma once

#include <optional>
#include <tuple>

#include "weft/frontend/tensor.h"

namespace weft {

// Along axes. No `dims` means all of them. With a `dtype`, `x` is converted to it first.
Tensor sum(const Tensor& x, const IntList& dims = {}, bool keepdim = false,
           std::optional<DType> dtype = {});
Tensor nansum(const Tensor& x, const IntList& dims = {}, bool keepdim = false,
              std::optional<DType> dtype = {});
Tensor prod(const Tensor& x, const IntList& dims = {}, bool keepdim = false,
            std::optional<DType> dtype = {});
Tensor mean(const Tensor& x, const IntList& dims = {}, bool keepdim = false,
            std::optional<DType> dtype = {});
Tensor nanmean(const Tensor& x, const IntList& dims = {}, bool keepdim = false,
               std::optional<DType> dtype = {});
/// Divides by the count less `correction`: by default 1, and `true` or `false` for "unbiased".
Tensor var(const Tensor& x, const IntList& dims = {}, std::optional<Scalar> correction = {},
           bool keepdim = false);
/// Write `weft::std(x)` or `x.std()`: the bare name is also a namespace.
Tensor std(const Tensor& x, const IntList& dims = {}, std::optional<Scalar> correction = {},
           bool keepdim = false);
TensorPair var_mean(const Tensor& x, const IntList& dims = {},
                    std::optional<Scalar> correction = {}, bool keepdim = false);
TensorPair std_mean(const Tensor& x, const IntList& dims = {},
                    std::optional<Scalar> correction = {}, bool keepdim = false);

// Over all elements. These are templates so that a dimension or `{}` never chooses them.
Tensor sum(const Tensor& x, std::same_as<DType> auto dtype) { return x.sum(dtype); }
Tensor prod(const Tensor& x, std::same_as<DType> auto dtype) { return x.prod(dtype); }
Tensor mean(const Tensor& x, std::same_as<DType> auto dtype) { return x.mean(dtype); }
Tensor var(const Tensor& x, std::same_as<bool> auto unbiased) { return x.var(unbiased); }
Tensor std(const Tensor& x, std::same_as<bool> auto unbiased) { return x.std(unbiased); }
TensorPair var_mean(const Tensor& x, std::same_as<bool> auto unbiased) {
  return var_mean(x, {}, unbiased);
}
TensorPair std_mean(const Tensor& x, std::same_as<bool> auto unbiased) {
  return std_mean(x, {}, unbiased);
}

/// The vector norm of order `p`, which is 2 by default and may be 0 or infinite.
Tensor norm(const Tensor& x, std::optional<Scalar> p = {}, const IntList& dims = {},
            bool keepdim = false, std::optional<DType> dtype = {});
Tensor dist(const Tensor& a, const Tensor& b, Scalar p = 2);
Tensor count_nonzero(const Tensor& x, const IntList& dims = {});
Tensor logsumexp(const Tensor& x, const IntList& dims, bool keepdim = false);
Tensor max(const Tensor& x);
Tensor min(const Tensor& x);
Tensor max(const Tensor& a, const Tensor& b);
Tensor min(const Tensor& a, const Tensor& b);
/// The values and their indices.
TensorPair max(const Tensor& x, int64_t dim, bool keepdim = false);
TensorPair min(const Tensor& x, int64_t dim, bool keepdim = false);
Tensor amax(const Tensor& x, const IntList& dims = {}, bool keepdim = false);
Tensor amin(const Tensor& x, const IntList& dims = {}, bool keepdim = false);
TensorPair aminmax(const Tensor& x, const IntList& dims = {}, bool keepdim = false);
Tensor any(const Tensor& x, const IntList& dims = {}, bool keepdim = false);
Tensor all(const Tensor& x, const IntList& dims = {}, bool keepdim = false);
Tensor argmax(const Tensor& x, std::optional<int64_t> dim = {}, bool keepdim = false);
Tensor argmin(const Tensor& x, std::optional<int64_t> dim = {}, bool keepdim = false);

// Ops that keep the axis.
Tensor cumsum(const Tensor& x, int64_t dim, std::optional<DType> dtype = {});
Tensor cumprod(const Tensor& x, int64_t dim, std::optional<DType> dtype = {});
/// The values and their indices.
TensorPair cummax(const Tensor& x, int64_t dim);
TensorPair cummin(const Tensor& x, int64_t dim);
Tensor diff(const Tensor& x, int64_t order = 1, int64_t dim = -1, const Tensor& prepend = {},
            const Tensor& append = {});
Tensor softmax(const Tensor& x, int64_t dim, std::optional<DType> dtype = {});
Tensor log_softmax(const Tensor& x, int64_t dim, std::optional<DType> dtype = {});
Tensor layer_norm(const Tensor& x, const Shape& normalized_shape, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5);

}  // namespace weft
