#pragma once

#include <concepts>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <variant>
#include <vector>

#include "weft/frontend/tensor.h"

/// What stands between the brackets in Python. `x[1, ..., None, ::2, mask]` is written
/// `x.index({1, Ellipsis, None, Slice(None, None, 2), mask})`.
namespace weft::indexing {

struct EllipsisIndexType {};

// NOLINTBEGIN(readability-identifier-naming): LibTorch's names.
inline constexpr std::nullopt_t None = std::nullopt;
inline constexpr EllipsisIndexType Ellipsis;
// NOLINTEND(readability-identifier-naming)

// NOLINTBEGIN(google-explicit-constructor)
class Slice {
 public:
  Slice(std::optional<int64_t> start = None, std::optional<int64_t> stop = None,
        std::optional<int64_t> step = None)
      : start_(start), stop_(stop), step_(step.value_or(1)) {}

  std::optional<int64_t> start() const { return start_; }
  std::optional<int64_t> stop() const { return stop_; }
  int64_t step() const { return step_; }

 private:
  std::optional<int64_t> start_, stop_;
  int64_t step_;
};

class TensorIndex {
 public:
  TensorIndex(std::nullopt_t none) : item_(none) {}
  TensorIndex(EllipsisIndexType ellipsis) : item_(ellipsis) {}
  /// Only "...".
  TensorIndex(const char* ellipsis);
  TensorIndex(std::integral auto integer) : item_(static_cast<int64_t>(integer)) {}
  /// Adds an axis, of size one if true and zero if false.
  template <std::integral Bool>
    requires std::same_as<Bool, bool>
  TensorIndex(Bool flag) : item_(std::in_place_type<bool>, flag) {}
  TensorIndex(Slice slice) : item_(slice) {}
  /// Integer positions along one axis, or a mask over as many axes as it has.
  TensorIndex(const Tensor& tensor) : item_(tensor) {}

  /// Null if this is another kind of index.
  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&item_);
  }

 private:
  std::variant<int64_t, bool, std::nullopt_t, EllipsisIndexType, Slice, Tensor> item_;
};

/// The indices of one call: braces, a vector of `TensorIndex`, or a list with a tensor for each
/// axis, in which an absent one keeps its axis whole.
class IndexList {
 public:
  IndexList(std::initializer_list<TensorIndex> items) : items_(items) {}
  template <std::convertible_to<std::span<const TensorIndex>> Range>
  IndexList(const Range& items) : items_(items) {}
  template <std::ranges::range Range>
    requires std::convertible_to<std::ranges::range_value_t<Range>, std::optional<Tensor>>
  IndexList(const Range& tensors) {
    for (const auto& tensor : tensors) converted_.push_back(or_whole_axis(tensor));
    items_ = converted_;
  }
  IndexList(const IndexList&) = delete;
  IndexList& operator=(const IndexList&) = delete;
  ~IndexList() = default;

  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

 private:
  static TensorIndex or_whole_axis(const std::optional<Tensor>& tensor) {
    return tensor && tensor->defined() ? TensorIndex(*tensor) : Slice();
  }

  std::vector<TensorIndex> converted_;
  std::span<const TensorIndex> items_;
};
// NOLINTEND(google-explicit-constructor)

/// `x[mask]` or `x[{rows, 2}]`. It is the tensor that `index` gives, and assigning to it is
/// `index_put_`, so the write reaches `x` even where that tensor is a copy.
class Subscript : public Tensor {
 public:
  Subscript(const Subscript&) = default;
  ~Subscript() = default;

  // `a[i] = b[j] = v` gives `v` to both.
  // NOLINTBEGIN(misc-unconventional-assign-operator, *-self-assignment)
  Subscript& operator=(const Subscript&) & = default;
  Tensor& operator=(const Tensor& other) & {
    selection_.reset();
    abandon_expression();
    return Tensor::operator=(other);
  }
  const Tensor& operator=(const Subscript& values) && { return assign(values); }
  const Tensor& operator=(const Tensor& values) && { return assign(values); }
  Scalar operator=(Scalar value) &&;
  // NOLINTEND(misc-unconventional-assign-operator, *-self-assignment)

#define WEFT_UPDATE(symbol)                              \
  template <class Operand>                               \
  Tensor& operator symbol(const Operand& other) const& { \
    return Tensor::operator symbol(other);               \
  }                                                      \
  template <class Operand>                               \
  Tensor& operator symbol(const Operand& other) && {     \
    Tensor::operator symbol(other);                      \
    if (selection_) assign(*this);                       \
    return *this;                                        \
  }
  // clang-format off
  WEFT_UPDATE(+=) WEFT_UPDATE(-=) WEFT_UPDATE(*=) WEFT_UPDATE(/=)
  WEFT_UPDATE(%=) WEFT_UPDATE(&=) WEFT_UPDATE(|=) WEFT_UPDATE(^=)
  // clang-format on
#undef WEFT_UPDATE

         private : friend class weft::Tensor;
  struct Pending;

  explicit Subscript(Tensor view) : Tensor(std::move(view)) {}
  explicit Subscript(std::shared_ptr<Pending> selection);
  const Tensor& assign(const Tensor& values) const;

  /// Null for a view. Otherwise the elements are gathered only if they are read.
  std::shared_ptr<Pending> selection_;
};

}  // namespace weft::indexing

namespace weft {
using indexing::Ellipsis;
using indexing::None;
using indexing::Slice;
using indexing::TensorIndex;
}  // namespace weft
