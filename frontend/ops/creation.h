#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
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
Tensor arange(std::floating_point auto end, TensorOptions options = {}) {
  return arange(0, end, options);
}
/// Unlike `arange`, includes `end` and gives float32 by default.
Tensor range(Scalar start, Scalar end, Scalar step = 1, TensorOptions options = {});
Tensor linspace(Scalar start, Scalar end, int64_t steps, TensorOptions options = {});
Tensor eye(int64_t rows, TensorOptions options = {});
Tensor eye(int64_t rows, int64_t columns, TensorOptions options = {});
/// Floats become float32 and integers int64, unless `options` says otherwise.
Tensor tensor(Scalar value, TensorOptions options = {});
Tensor tensor(std::span<const Scalar> values, TensorOptions options = {});
Tensor tensor(std::initializer_list<NestedList> items, TensorOptions options = {});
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
Tensor rand_like(const Tensor& model, TensorOptions options = {});
Tensor randn_like(const Tensor& model, TensorOptions options = {});
Tensor randint_like(const Tensor& model, int64_t high, TensorOptions options = {});
Tensor randint_like(const Tensor& model, int64_t low, int64_t high, TensorOptions options = {});
Tensor bernoulli(const Tensor& probabilities);
Tensor bernoulli(const Tensor& model, double p);

}  // namespace weft
