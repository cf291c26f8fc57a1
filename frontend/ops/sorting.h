#pragma once

#include <concepts>
#include <optional>
#include <string_view>
#include <tuple>

#include "weft/frontend/tensor.h"

/// Ops that put elements in order. Every sort is stable, and NaN is larger than any number.
namespace weft {

// The values, and their indices.
std::tuple<Tensor, Tensor> sort(const Tensor& x, int64_t dim = -1, bool descending = false);
std::tuple<Tensor, Tensor> sort(const Tensor& x, std::optional<bool> stable, int64_t dim = -1,
                                bool descending = false);
std::tuple<Tensor, Tensor> topk(const Tensor& x, int64_t k, int64_t dim = -1, bool largest = true,
                                bool sorted = true);
/// `k` counts from one.
std::tuple<Tensor, Tensor> kthvalue(const Tensor& x, int64_t k, int64_t dim = -1,
                                    bool keepdim = false);
/// Of two middle elements, the lower.
std::tuple<Tensor, Tensor> median(const Tensor& x, int64_t dim, bool keepdim = false);
std::tuple<Tensor, Tensor> nanmedian(const Tensor& x, int64_t dim, bool keepdim = false);

Tensor median(const Tensor& x);
Tensor nanmedian(const Tensor& x);
Tensor msort(const Tensor& x);
Tensor argsort(const Tensor& x, int64_t dim = -1, bool descending = false);
Tensor argsort(const Tensor& x, std::same_as<bool> auto /*stable*/, int64_t dim = -1,
               bool descending = false) {
  return argsort(x, dim, descending);
}

/// Where each of `values` would go along the last axis of `sequence`: before its equals, or after
/// them if `right`. `sorter` holds the indices that sort `sequence`, if it is not sorted already.
Tensor searchsorted(const Tensor& sequence, const TensorOrScalar& values, bool out_int32 = false,
                    bool right = false, std::optional<std::string_view> side = {},
                    const std::optional<Tensor>& sorter = {});
Tensor bucketize(const TensorOrScalar& values, const Tensor& boundaries, bool out_int32 = false,
                 bool right = false);

/// The distinct elements, or slices along `dim`, in rising order. Evaluates their count.
Tensor unique(const Tensor& x, std::optional<int64_t> dim = {});

// The same, then where each of `x` lies among them, then how often each occurs. A part that is not
// asked for is empty.
// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): LibTorch's names.
std::tuple<Tensor, Tensor> _unique(const Tensor& x, bool sorted = true,
                                   bool return_inverse = false);
std::tuple<Tensor, Tensor, Tensor> _unique2(const Tensor& x, bool sorted = true,
                                            bool return_inverse = false,
                                            bool return_counts = false);
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
std::tuple<Tensor, Tensor, Tensor> unique_dim(const Tensor& x, int64_t dim, bool sorted = true,
                                              bool return_inverse = false,
                                              bool return_counts = false);
/// Merges only equal neighbours.
std::tuple<Tensor, Tensor, Tensor> unique_consecutive(const Tensor& x, bool return_inverse = false,
                                                      bool return_counts = false,
                                                      std::optional<int64_t> dim = {});

/// Draws positions along the last axis of a vector or a matrix, in proportion to the weights there.
Tensor multinomial(const Tensor& weights, int64_t num_samples, bool replacement = false);

}  // namespace weft
