#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "weft/ir/graph/shape.h"

namespace weft {

/// Unchecked access to the elements of a tensor of `Rank` dimensions, as `a[i][j]`. The tensor must
/// outlive it.
template <class T, size_t Rank>
class TensorAccessor {
  static_assert(Rank > 0, "use item() or data_ptr() for a 0-d tensor");

 public:
  TensorAccessor(T* data, const int64_t* sizes, const int64_t* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}

  decltype(auto) operator[](int64_t index) const {
    if constexpr (Rank == 1) {
      return data_[index * strides_[0]];
    } else {
      return TensorAccessor<T, Rank - 1>(data_ + (index * strides_[0]), sizes_ + 1, strides_ + 1);
    }
  }

  T* data() const { return data_; }
  int64_t size(int64_t dim) const { return sizes_[dim]; }
  int64_t stride(int64_t dim) const { return strides_[dim]; }
  IntList sizes() const { return std::span(sizes_, Rank); }
  IntList strides() const { return std::span(strides_, Rank); }

 private:
  T* data_;
  const int64_t* sizes_;
  const int64_t* strides_;
};

}  // namespace weft
