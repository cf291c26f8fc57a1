#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <ranges>
#include <span>
#include <vector>

#include "weft/frontend/tensor.h"

namespace weft {

/// A number, or braces around lists of one shape: the argument of `tensor({{1, 2}, {3, 4}})`.
struct NestedList {
  template <std::convertible_to<Scalar> Number>
  NestedList(Number number) : values{Scalar(number)} {}  // NOLINT(google-explicit-constructor)
  NestedList(std::initializer_list<NestedList> items);

  Shape shape;
  std::vector<Scalar> values;
};

namespace detail {
Tensor copy_elements(const void* first, int64_t count, DType dtype, TensorOptions options);
}

/// Holds zeros, which cost nothing until they are read.
Tensor empty(const Shape& shape, TensorOptions options = {});
Tensor full(const Shape& shape, Scalar value, TensorOptions options = {});
Tensor zeros(const Shape& shape, TensorOptions options = {});
Tensor ones(const Shape& shape, TensorOptions options = {});
Tensor empty_like(const Tensor& model, TensorOptions options = {});
Tensor full_like(const Tensor& model, Scalar value, TensorOptions options = {});
Tensor zeros_like(const Tensor& model, TensorOptions options = {});
Tensor ones_like(const Tensor& model, TensorOptions options = {});
Tensor arange(const SymInt& end, TensorOptions options = {});
Tensor arange(Scalar start, Scalar end, Scalar step, TensorOptions options = {});
Tensor arange(Scalar start, Scalar end, TensorOptions options = {});
template <class Number>
  requires std::floating_point<Number> || std::same_as<Number, Scalar>
Tensor arange(Number end, TensorOptions options = {}) {
  return arange(0, end, options);
}
/// Unlike `arange`, includes `end` and gives floats by default.
Tensor range(Scalar start, Scalar end, Scalar step = 1, TensorOptions options = {});
Tensor linspace(Scalar start, Scalar end, int64_t steps, TensorOptions options = {});
Tensor logspace(Scalar start, Scalar end, int64_t steps, double base = 10,
                TensorOptions options = {});
Tensor eye(int64_t rows, TensorOptions options = {});
Tensor eye(int64_t rows, int64_t columns, TensorOptions options = {});
Tensor scalar_tensor(Scalar value, TensorOptions options = {});
/// Floats take the default dtype and integers int64, unless `options` says otherwise.
Tensor tensor(Scalar value, TensorOptions options = {});
Tensor tensor(std::span<const Scalar> values, TensorOptions options = {});
Tensor tensor(std::initializer_list<NestedList> items, TensorOptions options = {});
/// Copies a vector, an array or a span. As in LibTorch, elements of 8 or 16 bits keep their dtype.
template <std::ranges::sized_range Range, class T = std::ranges::range_value_t<Range>>
  requires(std::convertible_to<T, Scalar> && !std::same_as<T, Scalar>)
Tensor tensor(const Range& values, TensorOptions options = {}) {
  if constexpr (std::ranges::contiguous_range<Range> && Element<T>) {
    return detail::copy_elements(std::ranges::data(values), std::ssize(values), dtype_of<T>(),
                                 options);
  } else {
    std::vector<Scalar> scalars;
    for (const T value : values) scalars.emplace_back(value);
    return tensor(std::span<const Scalar>(scalars), options);
  }
}

// These wrap memory without a copy; without `strides`, it is dense and row-major. `deleter` is
// called when nothing refers to the memory, but not if the call throws.
using Deleter = std::function<void(void*)>;
Tensor from_blob(void* data, const Shape& shape, TensorOptions options = {});
Tensor from_blob(void* data, const Shape& shape, Deleter deleter, TensorOptions options = {});
Tensor from_blob(void* data, const Shape& shape, const IntList& strides,
                 TensorOptions options = {});
Tensor from_blob(void* data, const Shape& shape, const IntList& strides, Deleter deleter,
                 TensorOptions options = {});

// Random numbers. A draw is fixed when it is written.
void manual_seed(uint64_t seed);
Tensor rand(const Shape& shape, TensorOptions options = {});
Tensor randn(const Shape& shape, TensorOptions options = {});
Tensor randint(int64_t high, const Shape& shape, TensorOptions options = {});
Tensor randint(int64_t low, int64_t high, const Shape& shape, TensorOptions options = {});
Tensor randperm(int64_t count, TensorOptions options = {});
Tensor rand_like(const Tensor& model, TensorOptions options = {});
Tensor randn_like(const Tensor& model, TensorOptions options = {});
Tensor randint_like(const Tensor& model, int64_t high, TensorOptions options = {});
Tensor randint_like(const Tensor& model, int64_t low, int64_t high, TensorOptions options = {});
Tensor normal(double mean, double deviation, const Shape& shape, TensorOptions options = {});
Tensor normal(const Tensor& mean, double deviation = 1);
Tensor normal(double mean, const Tensor& deviation);
Tensor normal(const Tensor& mean, const Tensor& deviation);
Tensor bernoulli(const Tensor& probabilities);
Tensor bernoulli(const Tensor& model, double p);

}  // namespace weft
