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

#include "weft/frontend/accessor.h"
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

using std::nullopt, std::optional;

using Tensors = std::vector<Tensor>;
using TensorList = Tensors;
using TensorPair = std::tuple<Tensor, Tensor>;
using TensorTriple = std::tuple<Tensor, Tensor, Tensor>;
using TensorOrScalar = std::variant<Tensor, Scalar>;
/// One side of `clamp`.
using Limit = std::optional<TensorOrScalar>;

// clang-format off
/// The elementwise methods with no parameters. Each has a form in place too, such as `abs_`.
#define WEFT_UNARY_METHODS(X)                                                                  \
  X(abs) X(acos) X(acosh) X(asin) X(asinh) X(atan) X(atanh) X(bitwise_not) X(ceil) X(cos)      \
  X(cosh) X(deg2rad) X(erf) X(erfc) X(exp) X(exp2) X(expm1) X(floor) X(frac) X(lgamma) X(log)  \
  X(log10) X(log1p) X(log2) X(logical_not) X(neg) X(rad2deg) X(reciprocal) X(relu) X(rsqrt)    \
  X(sigmoid) X(sign) X(sin) X(sinc) X(sinh) X(sqrt) X(square) X(tan) X(tanh) X(trunc)

/// Second names of a function, of its method and of the method's form in place.
#define WEFT_ALIASES(X)                                                                        \
  X(absolute, abs) X(arccos, acos) X(arccosh, acosh) X(arcsin, asin) X(arcsinh, asinh)         \
  X(arctan, atan) X(arctan2, atan2) X(arctanh, atanh) X(divide, div) X(fix, trunc)             \
  X(greater, gt) X(greater_equal, ge) X(less, lt) X(less_equal, le) X(multiply, mul)           \
  X(negative, neg) X(not_equal, ne) X(sgn, sign) X(subtract, sub) X(swapaxes, transpose)       \
  X(swapdims, transpose) X(true_divide, div)
// clang-format on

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
  /// Lets go of the elements, and leaves this handle undefined.
  void reset() { *this = Tensor(); }
  /// Whether both are handles of one tensor, and whether they share their storage.
  bool is_same(const Tensor& other) const { return collapsed() == other.collapsed(); }
  bool is_alias_of(const Tensor& other) const;

  DType dtype() const;
  DType scalar_type() const { return dtype(); }
  bool is_floating_point() const { return is_floating(dtype()); }
  bool is_signed() const { return is_floating_point() || is_signed_integer(dtype()); }
  int64_t element_size() const { return size_of(dtype()); }
  int64_t itemsize() const { return element_size(); }
  Device device() const;
  bool is_cpu() const { return device().is_cpu(); }
  bool is_cuda() const { return device().is_cuda(); }
  int get_device() const { return device().index(); }
  TensorOptions options() const { return TensorOptions(dtype()).device(device()); }

  int64_t dim() const { return sym_sizes().ssize(); }
  int64_t ndimension() const { return dim(); }
  const Shape& sym_sizes() const;
  SymInt sym_size(int64_t dim) const;
  bool is_same_size(const Tensor& other) const { return sym_sizes() == other.sym_sizes(); }
  bool is_contiguous() const;
  // These throw for a named dimension. The lists live as long as the tensor.
  const IntList& sizes() const&;
  const IntList& strides() const&;
  IntList sizes() const&& { return sizes(); }
  IntList strides() const&& { return strides(); }
  int64_t size(int64_t dim) const;
  int64_t stride(int64_t dim) const;
  int64_t storage_offset() const;
  int64_t numel() const;
  size_t nbytes() const { return numel() * element_size(); }

  // Reading. Each evaluates what is pending.
  Scalar item() const;
  template <class T>
  T item() const {
    return item().to<T>();
  }
  bool is_nonzero() const { return item<bool>(); }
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
    return static_cast<T*>(typed_data("data_ptr", dtype_of<std::remove_const_t<T>>(), dim()));
  }
  template <class T>
  T* mutable_data_ptr() const {
    return data_ptr<T>();
  }
  template <class T>
  const T* const_data_ptr() const {
    return data_ptr<T>();
  }
  /// Pins the memory as `data_ptr` does.
  template <class T, size_t Rank>
  TensorAccessor<T, Rank> accessor() const& {
    void* first = typed_data("accessor", dtype_of<std::remove_const_t<T>>(), Rank);
    return {static_cast<T*>(first), sizes().data(), strides().data()};
  }
  template <class T, size_t Rank>
  TensorAccessor<T, Rank> accessor() const&& = delete;

  // Autograd.
  bool requires_grad() const;
  bool is_leaf() const;
  Tensor& requires_grad_(bool required = true) const;
  Tensor& set_requires_grad(bool required) const { return requires_grad_(required); }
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
  Tensor data() const { return detach(); }
  /// Gives every handle of this leaf a copy of `source`, whatever its dtype and shape.
  void set_data(const Tensor& source) const;

  // Writing. A write through a view reaches its base.
  Tensor& copy_(const Tensor& source, bool non_blocking = false) const;
  Tensor& fill_(Scalar value) const;
  Tensor& fill_(const Tensor& value) const;
  Tensor& zero_() const { return fill_(0); }
  Tensor& fill_diagonal_(Scalar value, bool wrap = false) const;
  Tensor& operator+=(const TensorOrScalar& other) const { return add_(other); }
  Tensor& operator-=(const TensorOrScalar& other) const { return sub_(other); }
  Tensor& operator*=(const TensorOrScalar& other) const { return mul_(other); }
  Tensor& operator/=(const TensorOrScalar& other) const { return div_(other); }
  Tensor& operator%=(const TensorOrScalar& other) const { return remainder_(other); }
  Tensor& operator&=(const TensorOrScalar& other) const { return bitwise_and_(other); }
  Tensor& operator|=(const TensorOrScalar& other) const { return bitwise_or_(other); }
  Tensor& operator^=(const TensorOrScalar& other) const { return bitwise_xor_(other); }
  /// Keeps the elements in the order of their storage. New ones are zero.
  Tensor& resize_(const IntList& sizes) const;
  Tensor& resize_as_(const Tensor& other) const { return resize_(other.sizes()); }

  // Filling with random numbers.
  Tensor& uniform_(double from = 0, double to = 1) const;
  Tensor& normal_(double mean = 0, double deviation = 1) const;
  Tensor& log_normal_(double mean = 1, double deviation = 2) const;
  Tensor& exponential_(double rate = 1) const;
  Tensor& cauchy_(double median = 0, double scale = 1) const;
  Tensor& geometric_(double p) const;
  Tensor& bernoulli_() const { return bernoulli_(0.5); }
  Tensor& bernoulli_(const Tensor& probabilities) const;
  /// Whole numbers below `to`; without it, up to the last of those that the dtype holds exactly.
  Tensor& random_(int64_t from, std::optional<int64_t> to) const;
  Tensor& random_(std::optional<int64_t> to = {}) const { return random_(0, to); }

  // New tensors, of this one's dtype and device unless `options` says otherwise.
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
  Tensor alias() const;
  /// The last two dimensions swapped, and all of them reversed.
  Tensor mT() const;       // NOLINT(readability-identifier-naming)
  Tensor numpy_T() const;  // NOLINT(readability-identifier-naming)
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
  /// Sorting is always stable.
  Tensor argsort(std::same_as<bool> auto /*stable*/, int64_t dim = -1,
                 bool descending = false) const {
    return argsort(dim, descending);
  }

  // Converting. Each gives this tensor itself if nothing changes, unless told to copy.
  Tensor to(DType dtype, bool non_blocking = false, bool copy = false) const;
  Tensor to(TensorOptions options, bool non_blocking = false, bool copy = false) const;
  Tensor to(Device device, DType dtype, bool non_blocking = false, bool copy = false) const {
    return to(TensorOptions(dtype).device(device), non_blocking, copy);
  }
  Tensor to(const Tensor& other, bool non_blocking = false, bool copy = false) const {
    return to(other.options(), non_blocking, copy);
  }
  Tensor toType(DType dtype) const { return to(dtype); }  // NOLINT(readability-identifier-naming)
  Tensor type_as(const Tensor& other) const { return to(other.options()); }
  Tensor cpu() const { return to(kCPU); }
  Tensor cuda() const { return to(kCUDA); }
  Tensor contiguous() const { return is_contiguous() ? *this : clone(); }

  Tensor where(const Tensor& condition, const TensorOrScalar& other) const;
  /// Sums over the dimensions that broadcasting from `shape` would have added or stretched.
  Tensor sum_to_size(const Shape& shape) const;

  // Over all elements. These are templates so that a dimension or `{}` never chooses them.
  Tensor sum(std::same_as<DType> auto dtype) const { return sum({}, false, dtype); }
  Tensor prod(std::same_as<DType> auto dtype) const { return prod({}, false, dtype); }
  Tensor mean(std::same_as<DType> auto dtype) const { return mean({}, false, dtype); }
  Tensor var(std::same_as<bool> auto unbiased) const { return var({}, unbiased); }
  Tensor std(std::same_as<bool> auto unbiased) const { return std({}, unbiased); }

#define WEFT_OR(...) = __VA_ARGS__
#define WEFT_METHOD(Result, name, parameters, ...) Result name parameters const;
#define WEFT_WRITE(name, parameters, ...) \
  Tensor name parameters const;           \
  Tensor& name##_ parameters const;
#define WEFT_VIEW WEFT_WRITE
#include "weft/frontend/method_table.h"
#undef WEFT_VIEW
#undef WEFT_WRITE
#undef WEFT_METHOD
#undef WEFT_OR

#define WEFT_ALIAS(alias, name)                           \
  template <class... Arguments>                           \
  Tensor alias(const Arguments&... arguments) const {     \
    return name(arguments...);                            \
  }                                                       \
  template <class... Arguments>                           \
  Tensor& alias##_(const Arguments&... arguments) const { \
    return name##_(arguments...);                         \
  }
  WEFT_ALIASES(WEFT_ALIAS)
#undef WEFT_ALIAS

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
  void* typed_data(const char* op, DType expected, int64_t rank) const;
  /// LibTorch's in-place methods are const, since they change the tensor and not the handle.
  Tensor& self() const { return const_cast<Tensor&>(*this); }

  mutable std::shared_ptr<detail::TensorState> state_;
  mutable std::atomic<Collapse> collapse_ = nullptr;
};

std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace weft
