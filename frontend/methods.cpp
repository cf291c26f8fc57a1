// The methods of `Tensor` that are another spelling of a function.

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/tensor_state.h"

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

#define WEFT_OR(...)
#define WEFT_METHOD(Result, name, parameters, ...) \
  Result Tensor::name parameters const { return weft::name(*this __VA_OPT__(, ) __VA_ARGS__); }
#define WEFT_WRITE(name, parameters, ...)            \
  WEFT_METHOD(Tensor, name, parameters, __VA_ARGS__) \
  Tensor& Tensor::name##_ parameters const { return store(#name "_", *this, name(__VA_ARGS__)); }
#define WEFT_VIEW(name, parameters, ...)                          \
  WEFT_METHOD(Tensor, name, parameters, __VA_ARGS__)              \
  Tensor& Tensor::name##_ parameters const {                      \
    state().become(#name "_", [&] { return name(__VA_ARGS__); }); \
    return self();                                                \
  }
#include "weft/frontend/method_table.h"

Tensor Tensor::index(const indexing::IndexList& indices) const {
  return weft::index(*this, indices);
}
Tensor Tensor::index_put(const indexing::IndexList& indices, const Tensor& values,
                         bool accumulate) const {
  return weft::index_put(*this, indices, values, accumulate);
}
Tensor& Tensor::index_put_(const indexing::IndexList& indices, const Tensor& values,
                           bool accumulate) const {
  weft::index_put_(*this, indices, values, accumulate);
  return self();
}

Tensor Tensor::where(const Tensor& condition, const TensorOrScalar& other) const {
  return std::visit([&](const auto& b) -> Tensor { return weft::where(condition, *this, b); },
                    other);
}

Tensor Tensor::new_empty(const Shape& shape, TensorOptions options) const {
  return empty(shape, options.with_default(this->options()));
}
Tensor Tensor::new_zeros(const Shape& shape, TensorOptions options) const {
  return zeros(shape, options.with_default(this->options()));
}
Tensor Tensor::new_ones(const Shape& shape, TensorOptions options) const {
  return ones(shape, options.with_default(this->options()));
}
Tensor Tensor::new_full(const Shape& shape, Scalar value, TensorOptions options) const {
  return full(shape, value, options.with_default(this->options()));
}

}  // namespace weft
