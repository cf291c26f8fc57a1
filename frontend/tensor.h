#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "weft/frontend/ops/options.h"
#include "weft/frontend/scalar.h"
#include "weft/frontend/value.h"

namespace weft {

namespace detail {
class TensorState;
}

namespace indexing {
class IndexList;
class Subscript;
}  // namespace indexing

using TensorOrScalar = std::variant<Tensor, Scalar>;

/// A handle to a lazy array. As in LibTorch, copies and views share their elements. Ops only build
/// a graph; it runs when a value is read.
class Tensor {
 public:
  // A defaulted constructor could not be a default argument below.
  // NOLINTNEXTLINE(modernize-use-equals-default)
  Tensor() noexcept {}
  explicit Tensor(detail::Value value);
  explicit Tensor(std::shared_ptr<detail::TensorState> state) : state_(std::move(state)) {}
  Tensor(const Tensor& other) : state_(other.collapsed()) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): collapsing an expression allocates.
  Tensor(Tensor&& other) : state_(std::move(other.collapsed())) {}
  ~Tensor() = default;

  /// Assigning to a variable rebinds it. Assigning to a temporary, such as `t[0]`, writes elements.
  Tensor& operator=(const Tensor& other) &;
  // NOLINTBEGIN(misc-unconventional-assign-operator, *-self-assignment, *-member-function-const)
  Tensor& operator=(const Tensor& other) && { return copy_(other); }
  Tensor& operator=(Scalar value) && { return fill_(value); }
  // NOLINTEND(misc-unconventional-assign-operator, *-self-assignment, *-member-function-const)

  bool defined() const { return collapsed() != nullptr; }
  DType dtype() const;
  DType scalar_type() const { return dtype(); }
  bool is_floating_point() const { return is_floating(dtype()); }
  int64_t dim() const { return sym_sizes().ssize(); }
  const Shape& sym_sizes() const;
  SymInt sym_size(int64_t dim) const;
  /// These throw for a named dimension.
  IntList sizes() const;
  int64_t size(int64_t dim) const;
  int64_t numel() const;
  bool is_contiguous() const;

  // Reading. Each evaluates what is pending.
  Scalar item() const;
  template <class T>
  T item() const {
    return item().to<T>();
  }
  /// The elements in row-major order, converted to `T`.
  template <class T>
  std::vector<T> to_vector() const {
    const BufferRef buffer = to(dtype_of<T>()).elements();
    const auto* first = reinterpret_cast<const T*>(buffer->data());
    return std::vector<T>(first, first + numel());
  }
  /// Pins the memory for as long as the tensor lives: later ops copy from it, and writes run at
  /// once.
  void* data_ptr() const;
  template <class T>
  T* data_ptr() const {
    return static_cast<T*>(typed_data(dtype_of<T>()));
  }

  // Autograd.
  bool requires_grad() const;
  bool is_leaf() const;
  Tensor& requires_grad_(bool required = true);
  Tensor& set_requires_grad(bool required) { return requires_grad_(required); }
  /// Undefined until a backward pass has reached this leaf.
  Tensor grad() const;
  Tensor& mutable_grad() const;
  /// `retain_graph` defaults to `create_graph`.
  void backward(const Tensor& gradient = {}, std::optional<bool> retain_graph = {},
                bool create_graph = false) const;
  /// Makes a backward pass fill `grad()` although this is no leaf.
  void retain_grad() const;
  /// `hook` sees this tensor's gradient, and replaces it if it returns a defined tensor.
  unsigned register_hook(std::function<Tensor(Tensor)> hook) const;
  Tensor detach() const;
  Tensor& detach_() const;
  /// Gives every handle of this leaf a copy of `source`, whatever its dtype and shape.
  void set_data(const Tensor& source) const;

  // Writing. A write through a view reaches its base.
  Tensor& copy_(const Tensor& source) const;
  Tensor& fill_(Scalar value) const;
  Tensor& zero_() const { return fill_(0); }
#define WEFT_IN_PLACE(method, symbol)                                          \
  Tensor& method(const Tensor& other) const;                                   \
  Tensor& method(Scalar other) const;                                          \
  Tensor& operator symbol(const Tensor& other) const { return method(other); } \
  Tensor& operator symbol(Scalar other) const { return method(other); }
  WEFT_IN_PLACE(add_, +=)
  WEFT_IN_PLACE(sub_, -=)
  WEFT_IN_PLACE(mul_, *=)
  WEFT_IN_PLACE(div_, /=)
#undef WEFT_IN_PLACE
  Tensor& add_(const TensorOrScalar& other, Scalar alpha) const;
  Tensor& sub_(const TensorOrScalar& other, Scalar alpha) const;
  Tensor& div_(const TensorOrScalar& other, std::optional<std::string_view> rounding_mode) const;
  Tensor& pow_(Scalar exponent) const;
  Tensor& pow_(const Tensor& exponent) const;
  Tensor& lerp_(const Tensor& end, const TensorOrScalar& weight) const;
  Tensor& clamp_(std::optional<Scalar> min, std::optional<Scalar> max = {}) const;
  Tensor& clamp_min_(Scalar min) const;
  Tensor& clamp_max_(Scalar max) const;
  Tensor& masked_fill_(const Tensor& mask, Scalar value) const;
  Tensor& tril_(int64_t diagonal = 0) const;
  Tensor& triu_(int64_t diagonal = 0) const;
  Tensor& scatter_add_(int64_t dim, const Tensor& index, const Tensor& source) const;
  Tensor& index_add_(int64_t dim, const Tensor& index, const Tensor& source,
                     Scalar alpha = 1) const;
  Tensor& operator%=(const TensorOrScalar& other) const { return remainder_(other); }
  Tensor& operator&=(const TensorOrScalar& other) const { return bitwise_and_(other); }
  Tensor& operator|=(const TensorOrScalar& other) const { return bitwise_or_(other); }
  Tensor& operator^=(const TensorOrScalar& other) const { return bitwise_xor_(other); }
  Tensor& uniform_(double from = 0, double to = 1) const;
  Tensor& normal_(double mean = 0, double deviation = 1) const;
  Tensor& bernoulli_(double p = 0.5) const;

  // New tensors, of this one's dtype unless `options` says otherwise.
  Tensor new_empty(const Shape& shape, TensorOptions options = {}) const;
  Tensor new_zeros(const Shape& shape, TensorOptions options = {}) const;
  Tensor new_ones(const Shape& shape, TensorOptions options = {}) const;
  Tensor new_full(const Shape& shape, Scalar value, TensorOptions options = {}) const;

  // Views.
  Tensor view(const Shape& shape) const;
  Tensor expand(const Shape& shape) const;
  Tensor unfold(int64_t dim, int64_t size, int64_t step) const;
  Tensor view_as(const Tensor& other) const { return view(other.sym_sizes()); }
  Tensor reshape_as(const Tensor& other) const { return reshape(other.sym_sizes()); }
  Tensor expand_as(const Tensor& other) const { return expand(other.sym_sizes()); }
  Tensor operator[](int64_t index) const { return select(0, index); }

  // Indexing and sorting: see tensor_index.h, ops/indexing.h and ops/sorting.h.
  indexing::Subscript operator[](const Tensor& index) const;
  indexing::Subscript operator[](const indexing::IndexList& indices) const;
  Tensor index(const indexing::IndexList& indices) const;
  Tensor index_put(const indexing::IndexList& indices, const Tensor& values,
                   bool accumulate = false) const;
  Tensor& index_put_(const indexing::IndexList& indices, const Tensor& values,
                     bool accumulate = false) const;
  Tensor& index_put_(const indexing::IndexList& indices, Scalar value) const;
#define WEFT_WRITER(name, ...)    \
  Tensor name(__VA_ARGS__) const; \
  Tensor& name##_(__VA_ARGS__) const;
  WEFT_WRITER(scatter, int64_t dim, const Tensor& index, const TensorOrScalar& source)
  WEFT_WRITER(scatter, int64_t dim, const Tensor& index, const TensorOrScalar& source,
              std::string_view reduce)
  WEFT_WRITER(scatter_reduce, int64_t dim, const Tensor& index, const Tensor& source,
              std::string_view reduce, bool include_self = true)
  WEFT_WRITER(index_reduce, int64_t dim, const Tensor& index, const Tensor& source,
              std::string_view reduce, bool include_self = true)
  WEFT_WRITER(index_copy, int64_t dim, const Tensor& index, const Tensor& source)
  WEFT_WRITER(index_fill, int64_t dim, const Tensor& index, const TensorOrScalar& value)
  WEFT_WRITER(masked_scatter, const Tensor& mask, const Tensor& source)
#undef WEFT_WRITER
  Tensor take(const Tensor& index) const;
  Tensor take_along_dim(const Tensor& indices, std::optional<int64_t> dim = {}) const;
  Tensor argwhere() const;
  std::vector<Tensor> nonzero_numpy() const;
  Tensor bincount() const;
  Tensor bincount(const Tensor& weights, int64_t minlength = 0) const;
  std::tuple<Tensor, Tensor> sort(int64_t dim = -1, bool descending = false) const;
  std::tuple<Tensor, Tensor> sort(std::optional<bool> stable, int64_t dim = -1,
                                  bool descending = false) const;
  Tensor argsort(int64_t dim = -1, bool descending = false) const;
  Tensor argsort(std::same_as<bool> auto /*stable*/, int64_t dim = -1,
                 bool descending = false) const {
    return argsort(dim, descending);
  }
  Tensor msort() const;
  std::tuple<Tensor, Tensor> topk(int64_t k, int64_t dim = -1, bool largest = true,
                                  bool sorted = true) const;
  std::tuple<Tensor, Tensor> kthvalue(int64_t k, int64_t dim = -1, bool keepdim = false) const;
  Tensor median() const;
  std::tuple<Tensor, Tensor> median(int64_t dim, bool keepdim = false) const;
  Tensor nanmedian() const;
  std::tuple<Tensor, Tensor> nanmedian(int64_t dim, bool keepdim = false) const;
  Tensor multinomial(int64_t num_samples, bool replacement = false) const;

  Tensor to(DType dtype) const;
  Tensor type_as(const Tensor& other) const { return to(other.dtype()); }
  TensorOptions options() const { return dtype(); }
  Tensor contiguous() const { return is_contiguous() ? *this : clone(); }

  // The rest call the functions of the same names in ops.h.
  Tensor reshape(const Shape& shape) const;
  Tensor flatten(int64_t start_dim = 0, int64_t end_dim = -1) const;
  Tensor squeeze(int64_t dim) const;
  Tensor unsqueeze(int64_t dim) const;
  Tensor permute(const IntList& dims) const;
  Tensor transpose(int64_t dim0, int64_t dim1) const;
  Tensor t() const;
  Tensor narrow(int64_t dim, int64_t start, int64_t length) const;
  Tensor slice(int64_t dim = 0, std::optional<int64_t> start = {}, std::optional<int64_t> end = {},
               int64_t step = 1) const;
  Tensor select(int64_t dim, int64_t index) const;
  Tensor clone() const;
  Tensor flip(const IntList& dims) const;
  Tensor tril(int64_t diagonal = 0) const;
  Tensor triu(int64_t diagonal = 0) const;
  Tensor gather(int64_t dim, const Tensor& index) const;
  Tensor index_select(int64_t dim, const Tensor& index) const;
  Tensor scatter_add(int64_t dim, const Tensor& index, const Tensor& source) const;
  Tensor masked_select(const Tensor& mask) const;
  Tensor masked_fill(const Tensor& mask, Scalar value) const;
  Tensor clamp(std::optional<Scalar> min, std::optional<Scalar> max = {}) const;
  Tensor pow(Scalar exponent) const;
  Tensor matmul(const Tensor& other) const;
  Tensor sum(const IntList& dims = {}, bool keepdim = false) const;
  Tensor mean(const IntList& dims = {}, bool keepdim = false) const;
  Tensor var(const IntList& dims = {}, bool unbiased = true, bool keepdim = false) const;
  Tensor amax(const IntList& dims = {}, bool keepdim = false) const;
  Tensor amin(const IntList& dims = {}, bool keepdim = false) const;
  Tensor max() const { return amax(); }
  Tensor min() const { return amin(); }
  Tensor any(const IntList& dims = {}, bool keepdim = false) const;
  Tensor all(const IntList& dims = {}, bool keepdim = false) const;
  Tensor argmax(std::optional<int64_t> dim = {}, bool keepdim = false) const;
  Tensor argmin(std::optional<int64_t> dim = {}, bool keepdim = false) const;
  Tensor cumsum(int64_t dim) const;
  Tensor softmax(int64_t dim) const;
  Tensor log_softmax(int64_t dim) const;
  Tensor squeeze() const;
  Tensor diagonal(int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1) const;
  Tensor diag(int64_t offset = 0) const;
  Tensor repeat(const IntList& repeats) const;
  Tensor repeat_interleave(int64_t repeats, std::optional<int64_t> dim = {}) const;
  Tensor roll(const IntList& shifts, const IntList& dims = {}) const;
  Tensor index_add(int64_t dim, const Tensor& index, const Tensor& source, Scalar alpha = 1) const;
  Tensor nonzero() const;
  Tensor isnan() const;
  Tensor isinf() const;
  Tensor isfinite() const;
  Tensor add(const TensorOrScalar& other, Scalar alpha = 1) const;
  Tensor sub(const TensorOrScalar& other, Scalar alpha = 1) const;
  Tensor mul(const TensorOrScalar& other) const;
  Tensor div(const TensorOrScalar& other, std::optional<std::string_view> rounding_mode = {}) const;
  Tensor pow(const Tensor& exponent) const;
  Tensor lerp(const Tensor& end, const TensorOrScalar& weight) const;
  Tensor clamp_min(Scalar min) const;
  Tensor clamp_max(Scalar max) const;
  Tensor maximum(const Tensor& other) const;
  Tensor minimum(const Tensor& other) const;
  Tensor max(const Tensor& other) const;
  Tensor min(const Tensor& other) const;
  Tensor mm(const Tensor& other) const;
  Tensor bmm(const Tensor& other) const;
  Tensor mv(const Tensor& other) const;
  Tensor dot(const Tensor& other) const;
  Tensor outer(const Tensor& other) const;
  Tensor std(const IntList& dims = {}, bool unbiased = true, bool keepdim = false) const;
  Tensor norm(Scalar p = 2, const IntList& dims = {}, bool keepdim = false) const;
  Tensor logsumexp(const IntList& dims, bool keepdim = false) const;
  std::tuple<Tensor, Tensor> max(int64_t dim, bool keepdim = false) const;
  std::tuple<Tensor, Tensor> min(int64_t dim, bool keepdim = false) const;
  std::vector<Tensor> split(int64_t size, int64_t dim = 0) const;
  std::vector<Tensor> split(const IntList& sizes, int64_t dim = 0) const;
  std::vector<Tensor> split_with_sizes(const IntList& sizes, int64_t dim = 0) const;
  std::vector<Tensor> chunk(int64_t chunks, int64_t dim = 0) const;
  std::vector<Tensor> unbind(int64_t dim = 0) const;
  bool equal(const Tensor& other) const;
  bool allclose(const Tensor& other, double rtol = 1e-5, double atol = 1e-8,
                bool equal_nan = false) const;

  // Each of these has a form in place too, such as `abs_`.
  // clang-format off
#define WEFT_UNARY_METHODS(X)                                                                  \
  X(abs) X(acos) X(acosh) X(asin) X(asinh) X(atan) X(atanh) X(bitwise_not) X(ceil) X(cos)      \
  X(cosh) X(erf) X(exp) X(expm1) X(floor) X(log) X(log10) X(log1p) X(log2) X(logical_not)      \
  X(neg) X(reciprocal) X(relu) X(round) X(rsqrt) X(sigmoid) X(sign) X(sin) X(sinh) X(sqrt)     \
  X(square) X(tan) X(tanh) X(trunc)
#define WEFT_BINARY_METHODS(X)                                                                 \
  X(atan2, Tensor) X(logical_and, Tensor) X(logical_or, Tensor) X(logical_xor, Tensor)         \
  X(bitwise_and, TensorOrScalar) X(bitwise_or, TensorOrScalar) X(bitwise_xor, TensorOrScalar)  \
  X(floor_divide, TensorOrScalar) X(fmod, TensorOrScalar) X(remainder, TensorOrScalar)         \
  X(eq, TensorOrScalar) X(ne, TensorOrScalar) X(lt, TensorOrScalar) X(le, TensorOrScalar)      \
  X(gt, TensorOrScalar) X(ge, TensorOrScalar)
  // clang-format on
#define WEFT_DECLARE(name) \
  Tensor name() const;     \
  Tensor& name##_() const;
  WEFT_UNARY_METHODS(WEFT_DECLARE)
#undef WEFT_DECLARE
#define WEFT_DECLARE(name, Other)        \
  Tensor name(const Other& other) const; \
  Tensor& name##_(const Other& other) const;
  WEFT_BINARY_METHODS(WEFT_DECLARE)
#undef WEFT_DECLARE

  /// What the tensor holds now; later writes to it do not change the result.
  detail::Value value() const;
  detail::TensorState& state() const;

 protected:
  /// An expression starts with no state, and a function that builds its value when first needed.
  using Collapse = detail::Value (*)(const Tensor&);
  explicit Tensor(Collapse collapse) : collapse_(collapse) {}

  /// If this is still an expression, makes it an undefined tensor and returns true.
  bool abandon_expression() {
    const bool was_pending = collapse_.load(std::memory_order_relaxed) != nullptr;
    collapse_.store(nullptr, std::memory_order_relaxed);
    return was_pending;
  }

 private:
  std::shared_ptr<detail::TensorState>& collapsed() const {
    if (collapse_.load(std::memory_order_acquire) != nullptr) collapse();
    return state_;
  }
  void collapse() const;
  BufferRef elements() const;
  void* typed_data(DType expected) const;

  mutable std::shared_ptr<detail::TensorState> state_;
  mutable std::atomic<Collapse> collapse_ = nullptr;
};

std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace weft
