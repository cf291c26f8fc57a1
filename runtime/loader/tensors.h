#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "weft/runtime/core/abi.h"
#include "weft/runtime/error.h"

namespace weft::runtime {

template <class T>
constexpr weft_dtype dtype_of() {
  using std::is_same_v;
  if constexpr (is_same_v<T, bool>)
    return WEFT_BOOL;
  else if constexpr (is_same_v<T, uint8_t>)
    return WEFT_UINT8;
  else if constexpr (is_same_v<T, int8_t>)
    return WEFT_INT8;
  else if constexpr (is_same_v<T, int16_t>)
    return WEFT_INT16;
  else if constexpr (is_same_v<T, int32_t>)
    return WEFT_INT32;
  else if constexpr (is_same_v<T, int64_t>)
    return WEFT_INT64;
  else if constexpr (is_same_v<T, float>)
    return WEFT_FLOAT32;
  else {
    static_assert(is_same_v<T, double>, "for a 16-bit float, give the dtype with a void pointer");
    return WEFT_FLOAT64;
  }
}

/// A tensor in memory that something else owns.
class View {
 public:
  using Sizes = std::vector<int64_t>;

  /// No `strides` means dense and row-major. Any others are checked.
  View(const void* data, weft_dtype dtype, const Sizes& shape, Sizes strides = {});
  template <class T>
  View(const T* data, const Sizes& shape) : View(data, dtype_of<T>(), shape) {}
  template <class T>
  View(const std::vector<T>& values, const Sizes& shape) : View(values.data(), shape) {
    if (std::ssize(values) != numel()) throw Error("a shape does not match its number of values");
  }
  /// From a `weft::Tensor`, where a program links both libraries.
  template <class Tensor>
    requires requires(const Tensor& tensor) { tensor.sym_sizes(); }
  View(const Tensor& tensor)  // NOLINT(google-explicit-constructor)
      : View(tensor.data_ptr(), static_cast<weft_dtype>(tensor.dtype()),
             {tensor.sizes().begin(), tensor.sizes().end()},
             {tensor.strides().begin(), tensor.strides().end()}) {}

  weft_dtype dtype() const { return tensor_.dtype; }
  std::span<const int64_t> shape() const {
    return {tensor_.shape, static_cast<size_t>(tensor_.rank)};
  }
  int64_t numel() const {
    return std::reduce(shape().begin(), shape().end(), int64_t{1}, std::multiplies());
  }
  const void* data() const { return tensor_.data; }
  const weft_tensor& abi() const { return tensor_; }

  template <class T>
  std::span<const T> values() const {
    if (dtype_of<T>() != dtype()) throw Error("values: the tensor has another dtype");
    return {static_cast<const T*>(data()), static_cast<size_t>(numel())};
  }

 private:
  friend class Model;

  weft_tensor tensor_;
  Sizes strides_;
};

/// An output, which owns its memory. Copies share it.
class Array : public View {
 private:
  friend class Model;

  Array(const View& view, std::shared_ptr<void> memory) : View(view), memory_(std::move(memory)) {}

  std::shared_ptr<void> memory_;
};

}  // namespace weft::runtime
