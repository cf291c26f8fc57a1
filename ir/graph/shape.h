#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <ranges>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "weft/ir/graph/sym_int.h"

namespace weft {

inline constexpr int64_t kMaxRank = 16;

namespace detail {
[[noreturn]] void refuse_list_slice(int64_t start, int64_t count, int64_t size);
}

// GCC takes small_vector's move of its inline elements for a read past their end.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif

/// A short list that converts from one integer, from a brace list and from any range of integers.
template <class T>
class SmallList : public boost::container::small_vector<T, 5> {
  using Base = boost::container::small_vector<T, 5>;

 public:
  SmallList() = default;
  SmallList(std::nullopt_t) {}  // NOLINT(google-explicit-constructor)
  SmallList(std::initializer_list<T> items) : Base(items) {}

  template <std::integral Integer>
  SmallList(Integer item) : Base{T(item)} {}  // NOLINT(google-explicit-constructor)

  template <std::ranges::sized_range Range>
    requires std::convertible_to<std::ranges::range_value_t<Range>, T>
  SmallList(const Range& items)  // NOLINT(google-explicit-constructor)
      : Base(std::ranges::begin(items), std::ranges::end(items)) {}

  template <std::integral Integer>
  SmallList(const Integer* items, size_t count) : Base(items, items + count) {}

  static SmallList filled(int64_t count, const T& value) {
    SmallList list;
    list.assign(static_cast<size_t>(count), value);
    return list;
  }

  SmallList first(int64_t count) const {
    return std::ranges::subrange(this->begin(), this->begin() + count);
  }
  SmallList last(int64_t count) const {
    return std::ranges::subrange(this->end() - count, this->end());
  }

  SmallList slice(int64_t start) const { return slice(start, ssize() - start); }
  SmallList slice(int64_t start, int64_t count) const {
    if (start < 0 || count < 0 || count > ssize() - start)
      detail::refuse_list_slice(start, count, ssize());
    return std::ranges::subrange(this->begin() + start, this->begin() + start + count);
  }

  bool equals(const SmallList& other) const { return *this == other; }

  int64_t ssize() const { return static_cast<int64_t>(this->size()); }

  std::vector<T> vec() const { return {this->begin(), this->end()}; }

  friend bool operator==(const SmallList& a, const SmallList& b) {
    return static_cast<const Base&>(a) == static_cast<const Base&>(b);
  }
};

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

using Shape = SmallList<SymInt>;
using IntList = SmallList<int64_t>;
using IntArrayRef = IntList;

inline SymInt element_count(const Shape& shape) {
  SymInt count = 1;
  for (const SymInt& size : shape) count *= size;
  return count;
}

inline Shape followed_by(Shape leading, const Shape& rest) {
  leading.insert(leading.end(), rest.begin(), rest.end());
  return leading;
}

/// `count` neighbouring axes, from `first`.
inline IntList axis_range(int64_t count, int64_t first = 0) {
  IntList axes;
  for (int64_t axis = first; axis < first + count; ++axis) axes.push_back(axis);
  return axes;
}

/// Row-major strides, in elements.
Shape dense_strides(const Shape& shape);

std::ostream& operator<<(std::ostream& out, const Shape& shape);
std::ostream& operator<<(std::ostream& out, const IntList& list);

}  // namespace weft
