#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

#include "weft/frontend/tensor.h"

/// The ops, under LibTorch's names and in its argument order. Operators and the simplest
/// elementwise functions are in expression.h.
namespace weft {

/// The last argument of a function that creates a tensor: a dtype, `requires_grad()`, or both.
class TensorOptions {
 public:
  TensorOptions() = default;
  TensorOptions(DType dtype) : dtype_(dtype) {}  // NOLINT(google-explicit-constructor)

  TensorOptions dtype(DType dtype) const { return {dtype, requires_grad_}; }
  TensorOptions requires_grad(bool required) const { return {dtype_, required}; }

  DType dtype_or(DType fallback) const { return dtype_.value_or(fallback); }
  Tensor apply_to(detail::Value value) const {
    return Tensor(std::move(value)).requires_grad_(requires_grad_);
  }

 private:
  TensorOptions(std::optional<DType> dtype, bool required)
      : dtype_(dtype), requires_grad_(required) {}

  std::optional<DType> dtype_;
  bool requires_grad_ = false;
};

inline TensorOptions dtype(DType dtype) { return dtype; }
inline TensorOptions requires_grad(bool required = true) {
  return TensorOptions().requires_grad(required);
}

// Creation.
Tensor full(const Shape& shape, Scalar value, TensorOptions options = {});
Tensor zeros(const Shape& shape, TensorOptions options = {});
Tensor ones(const Shape& shape, TensorOptions options = {});
Tensor zeros_like(const Tensor& model, TensorOptions options = {});
Tensor ones_like(const Tensor& model, TensorOptions options = {});
Tensor arange(const SymInt& end, TensorOptions options = {});
Tensor arange(int64_t start, int64_t end, int64_t step = 1, TensorOptions options = {});
/// Floats become float32 and integers int64, unless `options` says otherwise.
Tensor tensor(Scalar value, TensorOptions options = {});
Tensor tensor(std::span<const Scalar> values, TensorOptions options = {});
inline Tensor tensor(std::initializer_list<Scalar> values, TensorOptions options = {}) {
  return tensor(std::span(values), options);
}
template <class T>
Tensor tensor(const std::vector<T>& values, TensorOptions options = {}) {
  const std::vector<Scalar> scalars(values.begin(), values.end());
  return tensor(std::span(scalars), options);
}
/// Wraps dense row-major memory without a copy. `deleter` is called when nothing refers to it.
Tensor from_blob(void* data, const Shape& shape, TensorOptions options = {});
Tensor from_blob(void* data, const Shape& shape, std::function<void(void*)> deleter,
                 TensorOptions options = {});

// Random numbers. A draw is fixed when it is written.
void manual_seed(uint64_t seed);
Tensor rand(const Shape& shape, TensorOptions options = {});
Tensor randn(const Shape& shape, TensorOptions options = {});
Tensor randint(int64_t high, const Shape& shape, TensorOptions options = {});
Tensor randint(int64_t low, int64_t high, const Shape& shape, TensorOptions options = {});
Tensor randperm(int64_t count, TensorOptions options = {});

// Elementwise.
Tensor pow(const Tensor& base, Scalar exponent);
Tensor pow(const Tensor& base, const Tensor& exponent);
Tensor square(const Tensor& x);
Tensor reciprocal(const Tensor& x);
Tensor rsqrt(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor relu(const Tensor& x);
Tensor gelu(const Tensor& x);
Tensor clamp(const Tensor& x, std::optional<Scalar> min, std::optional<Scalar> max = {});
Tensor masked_fill(const Tensor& x, const Tensor& mask, Scalar value);
Tensor logical_not(const Tensor& x);
Tensor isnan(const Tensor& x);
bool equal(const Tensor& a, const Tensor& b);
bool allclose(const Tensor& a, const Tensor& b, double rtol = 1e-5, double atol = 1e-8,
              bool equal_nan = false);

// Views, which share their input's elements. `reshape` and `flatten` copy where PyTorch must.
Tensor reshape(const Tensor& x, const Shape& shape);
Tensor flatten(const Tensor& x, int64_t start_dim = 0, int64_t end_dim = -1);
Tensor squeeze(const Tensor& x, int64_t dim);
Tensor unsqueeze(const Tensor& x, int64_t dim);
Tensor permute(const Tensor& x, const IntList& dims);
Tensor transpose(const Tensor& x, int64_t dim0, int64_t dim1);
Tensor t(const Tensor& x);
Tensor narrow(const Tensor& x, int64_t dim, int64_t start, int64_t length);
Tensor slice(const Tensor& x, int64_t dim = 0, std::optional<int64_t> start = {},
             std::optional<int64_t> end = {}, int64_t step = 1);
Tensor select(const Tensor& x, int64_t dim, int64_t index);

// Rearranging into new tensors.
Tensor clone(const Tensor& x);
Tensor flip(const Tensor& x, const IntList& dims);
Tensor cat(const std::vector<Tensor>& tensors, int64_t dim = 0);
/// `padding` holds a low and a high amount for each axis, starting from the last.
Tensor constant_pad_nd(const Tensor& x, const IntList& padding, Scalar value = 0);
Tensor tril(const Tensor& x, int64_t diagonal = 0);
Tensor triu(const Tensor& x, int64_t diagonal = 0);

// Indexing. An index out of range is an error at evaluation.
Tensor gather(const Tensor& x, int64_t dim, const Tensor& index);
Tensor index_select(const Tensor& x, int64_t dim, const Tensor& index);
Tensor scatter_add(const Tensor& x, int64_t dim, const Tensor& index, const Tensor& source);
Tensor masked_select(const Tensor& x, const Tensor& mask);

// Along axes. No `dims` means all of them.
Tensor sum(const Tensor& x, const IntList& dims = {}, bool keepdim = false);
Tensor mean(const Tensor& x, const IntList& dims = {}, bool keepdim = false);
Tensor var(const Tensor& x, const IntList& dims = {}, bool unbiased = true, bool keepdim = false);
Tensor amax(const Tensor& x, const IntList& dims = {}, bool keepdim = false);
Tensor amin(const Tensor& x, const IntList& dims = {}, bool keepdim = false);
Tensor any(const Tensor& x, const IntList& dims = {}, bool keepdim = false);
Tensor all(const Tensor& x, const IntList& dims = {}, bool keepdim = false);
Tensor argmax(const Tensor& x, std::optional<int64_t> dim = {}, bool keepdim = false);
Tensor argmin(const Tensor& x, std::optional<int64_t> dim = {}, bool keepdim = false);
Tensor cumsum(const Tensor& x, int64_t dim);
Tensor softmax(const Tensor& x, int64_t dim);
Tensor log_softmax(const Tensor& x, int64_t dim);
Tensor layer_norm(const Tensor& x, const Shape& normalized_shape, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5);

// Products and windows. A list with one number stands for that number on each spatial axis.
Tensor matmul(const Tensor& a, const Tensor& b);
Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias = {});
Tensor conv2d(const Tensor& input, const Tensor& weight, const Tensor& bias = {},
              const IntList& stride = 1, const IntList& padding = 0, const IntList& dilation = 1,
              int64_t groups = 1);
/// No `stride` means the kernel's size.
Tensor max_pool2d(const Tensor& input, const IntList& kernel_size, const IntList& stride = {},
                  const IntList& padding = 0, const IntList& dilation = 1);
Tensor dropout(const Tensor& input, double p, bool train);

/// Runs `body` on the carried tensors while `condition` gives true, inside one program. Both are
/// called only to build the graph. Shapes and dtypes must not change, and there is no gradient.
std::vector<Tensor> while_loop(
    const std::function<Tensor(const std::vector<Tensor>&)>& condition,
    const std::function<std::vector<Tensor>(const std::vector<Tensor>&)>& body,
    const std::vector<Tensor>& carried);

}  // namespace weft
