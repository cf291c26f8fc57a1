#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weft/frontend/onnx/scope.h"
#include "weft/runtime/check.h"

namespace weft::onnx {

/// A node with its inputs: all that an operator's builder sees. Asking for what is missing, or of
/// the wrong kind, is an error.
struct Call {
  const Node& node;
  const Scope& scope;
  const Values& inputs;

  int64_t opset() const { return scope.opset(); }
  bool wants_output(size_t position) const {
    return position < node.outputs.size() && !node.outputs[position].empty();
  }

  // Inputs.
  bool has(int position) const;
  const Value& value(int position) const;
  const Tensor& operator[](int position) const { return as_tensor(value(position)); }
  /// Undefined if it is left out.
  Tensor optional(int position) const { return has(position) ? (*this)[position] : Tensor(); }
  /// The same as `[position]`, with its number of dimensions checked.
  const Tensor& of_rank(int position, int64_t least, int64_t most) const;
  const Tensor& of_rank(int position, int64_t rank) const { return of_rank(position, rank, rank); }
  const Tensors& sequence(int position) const;

  // Attributes. One with no `fallback` is required.
  bool has(std::string_view name) const { return find(name) != nullptr; }
  template <class T>
  T get(std::string_view name, std::optional<T> fallback = {}) const {
    const Attribute* attribute = find(name);
    if (attribute == nullptr && fallback) return *fallback;
    const T* held = std::get_if<T>(attribute);
    if (held == nullptr)
      fail("the attribute ", name, attribute != nullptr ? " has the wrong type" : " is missing");
    return *held;
  }
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  /// Of at least one, and small enough to multiply.
  int64_t count(std::string_view name, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const;
  double real(std::string_view name, std::optional<double> fallback = {}) const;
  /// Empty if it is left out.
  IntList integers(std::string_view name) const;
  /// One of `choices`, of which the first is the default.
  std::string_view choice(std::string_view name,
                          std::initializer_list<std::string_view> choices) const;
  DType dtype(std::string_view name, std::optional<DType> fallback = {}) const;
  const Graph& graph(std::string_view name) const { return *get<std::shared_ptr<Graph>>(name); }
  /// The attribute "axis", as an axis of the first input.
  int64_t axis(std::optional<int64_t> fallback) const;

  /// A list that is an attribute in older opsets and an input in newer ones. Empty if it is
  /// neither.
  Shape sizes(std::string_view name, int position) const;
  IntList integers(std::string_view name, int position) const;

  const Attribute* find(std::string_view name) const;
};

/// For messages.
std::string describe(const Node& node);

}  // namespace weft::onnx
