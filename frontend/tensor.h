#pragma once

#include <atomic>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <vector>

#include "weft/frontend/scalar.h"
#include "weft/frontend/value.h"

namespace weft {

namespace detail {
class TensorState;
}

/// A handle to a lazy array. As in LibTorch, copies and views share their elements. Ops only build
/// a graph; it runs when a value is read.
class Tensor {
 public:
  // NOLINTNEXTLINE(modernize-use-equals-default): a defaulted one could be no default argument
  // below.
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
  void backward(const Tensor& gradient = {}, bool retain_graph = false) const;
  Tensor detach() const;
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

  // Views.
  Tensor view(const Shape& shape) const;
  Tensor expand(const Shape& shape) const;
  Tensor unfold(int64_t dim, int64_t size, int64_t step) const;
  Tensor operator[](int64_t index) const { return select(0, index); }

  Tensor to(DType dtype) const;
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

  // clang-format off
#define WEFT_UNARY_METHODS(X)                                                      \
  X(abs) X(cos) X(erf) X(exp) X(floor) X(log) X(neg) X(reciprocal) X(relu) X(rsqrt) \
  X(sigmoid) X(sin) X(sqrt) X(square) X(tanh)
  // clang-format on
#define WEFT_DECLARE(name) Tensor name() const;
  WEFT_UNARY_METHODS(WEFT_DECLARE)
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
