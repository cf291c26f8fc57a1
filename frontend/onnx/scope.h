#pragma once

#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

#include "weft/frontend/onnx/model.h"
#include "weft/frontend/tensor.h"

/// Walking a model's nodes, each of which adds to Weft's graph.
namespace weft::onnx {

struct Sequence {
  Tensors items;
};

/// What a name stands for. An undefined tensor is an input left out, or an empty optional.
using Value = std::variant<Tensor, Sequence>;
using Values = std::vector<Value>;

Values as_values(const Tensors& tensors);
/// Throws unless each is a tensor.
const Tensor& as_tensor(const Value& value);
Tensors as_tensors(const Values& values);

/// The outputs of a linked model.
Values build(const Model& model, const Values& inputs);

/// The names of one graph, and through it those of the graphs around it.
class Scope {
 public:
  /// What the graphs of one function, or those of the model itself, share.
  struct Frame {
    int64_t opset;
    /// Of the call.
    Attributes attributes;
    int64_t* nodes_built;
    std::string_view producer;
  };

  explicit Scope(const Frame& frame) : frame_(&frame) {}
  Scope inner() const;

  int64_t opset() const { return frame_->opset; }
  std::string_view producer() const { return frame_->producer; }
  /// Follows a reference to the call's attribute. Null if there is no value.
  const Attribute* resolve(const Attribute& attribute) const;

  const Value& operator[](std::string_view name) const;
  /// `name` must outlive the scope.
  void define(std::string_view name, const Value& value);

  /// Defines the names of `graph` here, and returns its outputs.
  Values build(const Graph& graph, const Values& inputs);

 private:
  Values build(const Node& node) const;
  Values call_function(const Node& node, Values inputs) const;

  const Frame* frame_;
  const Scope* outer_ = nullptr;
  std::unordered_map<std::string_view, Value> values_;
};

}  // namespace weft::onnx
