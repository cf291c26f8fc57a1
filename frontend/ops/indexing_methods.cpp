// The methods of `Tensor` that are another spelling of an indexing or a sorting function.

#include "weft/frontend/ops/indexing.h"
#include "weft/frontend/ops/sorting.h"

namespace weft {

using indexing::IndexList;
using Pair = std::tuple<Tensor, Tensor>;

Tensor Tensor::index(const IndexList& indices) const { return weft::index(*this, indices); }
Tensor Tensor::index_put(const IndexList& indices, const Tensor& values, bool accumulate) const {
  return weft::index_put(*this, indices, values, accumulate);
}
Tensor& Tensor::index_put_(const IndexList& indices, const Tensor& values, bool accumulate) const {
  return const_cast<Tensor&>(weft::index_put_(*this, indices, values, accumulate));
}

#define WEFT_WRITER(name, parameters, ...)                                        \
  Tensor Tensor::name parameters const { return weft::name(*this, __VA_ARGS__); } \
  Tensor& Tensor::name##_ parameters const { return copy_(name(__VA_ARGS__)); }
WEFT_WRITER(scatter, (int64_t dim, const Tensor& index, const TensorOrScalar& source), dim, index,
            source)
WEFT_WRITER(scatter,
            (int64_t dim, const Tensor& index, const TensorOrScalar& source,
             std::string_view reduce),
            dim, index, source, reduce)
WEFT_WRITER(scatter_reduce,
            (int64_t dim, const Tensor& index, const Tensor& source, std::string_view reduce,
             bool include_self),
            dim, index, source, reduce, include_self)
WEFT_WRITER(index_reduce,
            (int64_t dim, const Tensor& index, const Tensor& source, std::string_view reduce,
             bool include_self),
            dim, index, source, reduce, include_self)
WEFT_WRITER(index_copy, (int64_t dim, const Tensor& index, const Tensor& source), dim, index,
            source)
WEFT_WRITER(index_fill, (int64_t dim, const Tensor& index, const TensorOrScalar& value), dim, index,
            value)
WEFT_WRITER(masked_scatter, (const Tensor& mask, const Tensor& source), mask, source)
#undef WEFT_WRITER

Tensor Tensor::take(const Tensor& index) const { return weft::take(*this, index); }
Tensor Tensor::take_along_dim(const Tensor& indices, std::optional<int64_t> dim) const {
  return weft::take_along_dim(*this, indices, dim);
}
Tensor Tensor::argwhere() const { return weft::argwhere(*this); }
std::vector<Tensor> Tensor::nonzero_numpy() const { return weft::nonzero_numpy(*this); }
Tensor Tensor::bincount() const { return weft::bincount(*this); }
Tensor Tensor::bincount(const Tensor& weights, int64_t minlength) const {
  return weft::bincount(*this, weights, minlength);
}

Pair Tensor::sort(int64_t dim, bool descending) const { return weft::sort(*this, dim, descending); }
Pair Tensor::sort(std::optional<bool> stable, int64_t dim, bool descending) const {
  return weft::sort(*this, stable, dim, descending);
}
Tensor Tensor::argsort(int64_t dim, bool descending) const {
  return weft::argsort(*this, dim, descending);
}
Tensor Tensor::msort() const { return weft::msort(*this); }
Pair Tensor::topk(int64_t k, int64_t dim, bool largest, bool sorted) const {
  return weft::topk(*this, k, dim, largest, sorted);
}
Pair Tensor::kthvalue(int64_t k, int64_t dim, bool keepdim) const {
  return weft::kthvalue(*this, k, dim, keepdim);
}
Tensor Tensor::median() const { return weft::median(*this); }
Pair Tensor::median(int64_t dim, bool keepdim) const { return weft::median(*this, dim, keepdim); }
Tensor Tensor::nanmedian() const { return weft::nanmedian(*this); }
Pair Tensor::nanmedian(int64_t dim, bool keepdim) const {
  return weft::nanmedian(*this, dim, keepdim);
}
Tensor Tensor::multinomial(int64_t num_samples, bool replacement) const {
  return weft::multinomial(*this, num_samples, replacement);
}

}  // namespace weft
