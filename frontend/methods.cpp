// The methods of `Tensor` that are another spelling of a function.

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"

namespace weft {
namespace {

/// Ends an op in place. Its result may narrow, but not from float to integer, or integer to bool.
Tensor& store(const char* op, const Tensor& target, const Tensor& result) {
  const bool fits = target.is_floating_point() || result.dtype() == kBool ||
                    (!result.is_floating_point() && target.dtype() != kBool);
  WEFT_CHECK(fits && result.sym_sizes() == target.sym_sizes(), op, ": cannot write a result of ",
             result.dtype(), ' ', result.sym_sizes(), " into ", target.dtype(), ' ',
             target.sym_sizes());
  return target.copy_(result);
}

}  // namespace

#define WEFT_DEFINE(name)                                   \
  Tensor Tensor::name() const { return weft::name(*this); } \
  Tensor& Tensor::name##_() const { return store(#name "_", *this, name()); }
WEFT_UNARY_METHODS(WEFT_DEFINE)
#undef WEFT_DEFINE

#define WEFT_DEFINE(name, Other)                                                     \
  Tensor Tensor::name(const Other& other) const { return weft::name(*this, other); } \
  Tensor& Tensor::name##_(const Other& other) const { return store(#name "_", *this, name(other)); }
WEFT_BINARY_METHODS(WEFT_DEFINE)
#undef WEFT_DEFINE

#define WEFT_IN_PLACE(method, symbol)                 \
  Tensor& Tensor::method(const Tensor& other) const { \
    return store(#method, *this, *this symbol other); \
  }                                                   \
  Tensor& Tensor::method(Scalar other) const { return store(#method, *this, *this symbol other); }
WEFT_IN_PLACE(add_, +)
WEFT_IN_PLACE(sub_, -)
WEFT_IN_PLACE(mul_, *)
WEFT_IN_PLACE(div_, /)
#undef WEFT_IN_PLACE

Tensor Tensor::t() const { return weft::t(*this); }
Tensor Tensor::clone() const { return weft::clone(*this); }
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
Tensor Tensor::squeeze() const { return weft::squeeze(*this); }
Tensor Tensor::diagonal(int64_t offset, int64_t dim1, int64_t dim2) const {
  return weft::diagonal(*this, offset, dim1, dim2);
}
Tensor Tensor::diag(int64_t offset) const { return weft::diag(*this, offset); }
Tensor Tensor::repeat(const IntList& repeats) const { return weft::repeat(*this, repeats); }
Tensor Tensor::repeat_interleave(int64_t repeats, std::optional<int64_t> dim) const {
  return weft::repeat_interleave(*this, repeats, dim);
}
Tensor Tensor::roll(const IntList& shifts, const IntList& dims) const {
  return weft::roll(*this, shifts, dims);
}
Tensor Tensor::index_add(int64_t dim, const Tensor& index, const Tensor& source,
                         Scalar alpha) const {
  return weft::index_add(*this, dim, index, source, alpha);
}
Tensor Tensor::nonzero() const { return weft::nonzero(*this); }
Tensor Tensor::isnan() const { return weft::isnan(*this); }
Tensor Tensor::isinf() const { return weft::isinf(*this); }
Tensor Tensor::isfinite() const { return weft::isfinite(*this); }
Tensor Tensor::add(const TensorOrScalar& other, Scalar alpha) const {
  return weft::add(*this, other, alpha);
}
Tensor Tensor::sub(const TensorOrScalar& other, Scalar alpha) const {
  return weft::sub(*this, other, alpha);
}
Tensor Tensor::mul(const TensorOrScalar& other) const { return weft::mul(*this, other); }
Tensor Tensor::div(const TensorOrScalar& other,
                   std::optional<std::string_view> rounding_mode) const {
  return weft::div(*this, other, rounding_mode);
}
Tensor Tensor::pow(const Tensor& exponent) const { return weft::pow(*this, exponent); }
Tensor Tensor::lerp(const Tensor& end, const TensorOrScalar& weight) const {
  return weft::lerp(*this, end, weight);
}
Tensor Tensor::clamp_min(Scalar min) const { return weft::clamp_min(*this, min); }
Tensor Tensor::clamp_max(Scalar max) const { return weft::clamp_max(*this, max); }
Tensor Tensor::maximum(const Tensor& other) const { return weft::maximum(*this, other); }
Tensor Tensor::minimum(const Tensor& other) const { return weft::minimum(*this, other); }
Tensor Tensor::max(const Tensor& other) const { return weft::max(*this, other); }
Tensor Tensor::min(const Tensor& other) const { return weft::min(*this, other); }
Tensor Tensor::mm(const Tensor& other) const { return weft::mm(*this, other); }
Tensor Tensor::bmm(const Tensor& other) const { return weft::bmm(*this, other); }
Tensor Tensor::mv(const Tensor& other) const { return weft::mv(*this, other); }
Tensor Tensor::dot(const Tensor& other) const { return weft::dot(*this, other); }
Tensor Tensor::outer(const Tensor& other) const { return weft::outer(*this, other); }
Tensor Tensor::std(const IntList& dims, bool unbiased, bool keepdim) const {
  return weft::std(*this, dims, unbiased, keepdim);
}
Tensor Tensor::norm(Scalar p, const IntList& dims, bool keepdim) const {
  return weft::norm(*this, p, dims, keepdim);
}
Tensor Tensor::logsumexp(const IntList& dims, bool keepdim) const {
  return weft::logsumexp(*this, dims, keepdim);
}
std::tuple<Tensor, Tensor> Tensor::max(int64_t dim, bool keepdim) const {
  return weft::max(*this, dim, keepdim);
}
std::tuple<Tensor, Tensor> Tensor::min(int64_t dim, bool keepdim) const {
  return weft::min(*this, dim, keepdim);
}
std::vector<Tensor> Tensor::split(int64_t size, int64_t dim) const {
  return weft::split(*this, size, dim);
}
std::vector<Tensor> Tensor::split(const IntList& sizes, int64_t dim) const {
  return weft::split(*this, sizes, dim);
}
std::vector<Tensor> Tensor::split_with_sizes(const IntList& sizes, int64_t dim) const {
  return weft::split_with_sizes(*this, sizes, dim);
}
std::vector<Tensor> Tensor::chunk(int64_t chunks, int64_t dim) const {
  return weft::chunk(*this, chunks, dim);
}
std::vector<Tensor> Tensor::unbind(int64_t dim) const { return weft::unbind(*this, dim); }
bool Tensor::equal(const Tensor& other) const { return weft::equal(*this, other); }
bool Tensor::allclose(const Tensor& other, double rtol, double atol, bool equal_nan) const {
  return weft::allclose(*this, other, rtol, atol, equal_nan);
}

Tensor& Tensor::add_(const TensorOrScalar& other, Scalar alpha) const {
  return store("add_", *this, add(other, alpha));
}
Tensor& Tensor::sub_(const TensorOrScalar& other, Scalar alpha) const {
  return store("sub_", *this, sub(other, alpha));
}
Tensor& Tensor::div_(const TensorOrScalar& other,
                     std::optional<std::string_view> rounding_mode) const {
  return store("div_", *this, div(other, rounding_mode));
}
Tensor& Tensor::pow_(Scalar exponent) const { return store("pow_", *this, pow(exponent)); }
Tensor& Tensor::pow_(const Tensor& exponent) const { return store("pow_", *this, pow(exponent)); }
Tensor& Tensor::lerp_(const Tensor& end, const TensorOrScalar& weight) const {
  return store("lerp_", *this, lerp(end, weight));
}
Tensor& Tensor::clamp_(std::optional<Scalar> min, std::optional<Scalar> max) const {
  return store("clamp_", *this, clamp(min, max));
}
Tensor& Tensor::clamp_min_(Scalar min) const { return store("clamp_min_", *this, clamp_min(min)); }
Tensor& Tensor::clamp_max_(Scalar max) const { return store("clamp_max_", *this, clamp_max(max)); }
Tensor& Tensor::masked_fill_(const Tensor& mask, Scalar value) const {
  return store("masked_fill_", *this, masked_fill(mask, value));
}
Tensor& Tensor::tril_(int64_t diagonal) const { return store("tril_", *this, tril(diagonal)); }
Tensor& Tensor::triu_(int64_t diagonal) const { return store("triu_", *this, triu(diagonal)); }
Tensor& Tensor::scatter_add_(int64_t dim, const Tensor& index, const Tensor& source) const {
  return store("scatter_add_", *this, scatter_add(dim, index, source));
}
Tensor& Tensor::index_add_(int64_t dim, const Tensor& index, const Tensor& source,
                           Scalar alpha) const {
  return store("index_add_", *this, index_add(dim, index, source, alpha));
}

Tensor Tensor::new_empty(const Shape& shape, TensorOptions options) const {
  return empty(shape, options.with_default(dtype()));
}
Tensor Tensor::new_zeros(const Shape& shape, TensorOptions options) const {
  return zeros(shape, options.with_default(dtype()));
}
Tensor Tensor::new_ones(const Shape& shape, TensorOptions options) const {
  return ones(shape, options.with_default(dtype()));
}
Tensor Tensor::new_full(const Shape& shape, Scalar value, TensorOptions options) const {
  return full(shape, value, options.with_default(dtype()));
}

}  // namespace weft
