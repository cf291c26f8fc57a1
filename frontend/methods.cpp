// The methods of `Tensor` that are another spelling of a function.

#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"

namespace weft {

#define WEFT_DEFINE(name) \
  Tensor Tensor::name() const { return weft::name(*this); }
WEFT_UNARY_METHODS(WEFT_DEFINE)
WEFT_DEFINE(t)
WEFT_DEFINE(clone)
#undef WEFT_DEFINE

Tensor Tensor::reshape(const Shape& shape) const { return weft::reshape(*this, shape); }
Tensor Tensor::flatten(int64_t start_dim, int64_t end_dim) const {
  return weft::flatten(*this, start_dim, end_dim);
}
Tensor Tensor::squeeze(int64_t dim) const { return weft::squeeze(*this, dim); }
Tensor Tensor::unsqueeze(int64_t dim) const { return weft::unsqueeze(*this, dim); }
Tensor Tensor::permute(const IntList& dims) const { return weft::permute(*this, dims); }
Tensor Tensor::transpose(int64_t dim0, int64_t dim1) const {
  return weft::transpose(*this, dim0, dim1);
}
Tensor Tensor::narrow(int64_t dim, int64_t start, int64_t length) const {
  return weft::narrow(*this, dim, start, length);
}
Tensor Tensor::slice(int64_t dim, std::optional<int64_t> start, std::optional<int64_t> end,
                     int64_t step) const {
  return weft::slice(*this, dim, start, end, step);
}
Tensor Tensor::select(int64_t dim, int64_t index) const { return weft::select(*this, dim, index); }
Tensor Tensor::flip(const IntList& dims) const { return weft::flip(*this, dims); }
Tensor Tensor::tril(int64_t diagonal) const { return weft::tril(*this, diagonal); }
Tensor Tensor::triu(int64_t diagonal) const { return weft::triu(*this, diagonal); }
Tensor Tensor::gather(int64_t dim, const Tensor& index) const {
  return weft::gather(*this, dim, index);
}
Tensor Tensor::index_select(int64_t dim, const Tensor& index) const {
  return weft::index_select(*this, dim, index);
}
Tensor Tensor::scatter_add(int64_t dim, const Tensor& index, const Tensor& source) const {
  return weft::scatter_add(*this, dim, index, source);
}
Tensor Tensor::masked_select(const Tensor& mask) const { return weft::masked_select(*this, mask); }
Tensor Tensor::masked_fill(const Tensor& mask, Scalar value) const {
  return weft::masked_fill(*this, mask, value);
}
Tensor Tensor::clamp(std::optional<Scalar> min, std::optional<Scalar> max) const {
  return weft::clamp(*this, min, max);
}
Tensor Tensor::pow(Scalar exponent) const { return weft::pow(*this, exponent); }
Tensor Tensor::matmul(const Tensor& other) const { return weft::matmul(*this, other); }
Tensor Tensor::sum(const IntList& dims, bool keepdim) const {
  return weft::sum(*this, dims, keepdim);
}
Tensor Tensor::mean(const IntList& dims, bool keepdim) const {
  return weft::mean(*this, dims, keepdim);
}
Tensor Tensor::var(const IntList& dims, bool unbiased, bool keepdim) const {
  return weft::var(*this, dims, unbiased, keepdim);
}
Tensor Tensor::amax(const IntList& dims, bool keepdim) const {
  return weft::amax(*this, dims, keepdim);
}
Tensor Tensor::amin(const IntList& dims, bool keepdim) const {
  return weft::amin(*this, dims, keepdim);
}
Tensor Tensor::any(const IntList& dims, bool keepdim) const {
  return weft::any(*this, dims, keepdim);
}
Tensor Tensor::all(const IntList& dims, bool keepdim) const {
  return weft::all(*this, dims, keepdim);
}
Tensor Tensor::argmax(std::optional<int64_t> dim, bool keepdim) const {
  return weft::argmax(*this, dim, keepdim);
}
Tensor Tensor::argmin(std::optional<int64_t> dim, bool keepdim) const {
  return weft::argmin(*this, dim, keepdim);
}
Tensor Tensor::cumsum(int64_t dim) const { return weft::cumsum(*this, dim); }
Tensor Tensor::softmax(int64_t dim) const { return weft::softmax(*this, dim); }
Tensor Tensor::log_softmax(int64_t dim) const { return weft::log_softmax(*this, dim); }

}  // namespace weft
