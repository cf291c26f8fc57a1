#include "weft/frontend/onnx/scope.h"

#include <ranges>

#include "weft/frontend/files/elements.h"
#include "weft/frontend/onnx/operators.h"

namespace weft::onnx {

Values as_values(const Tensors& tensors) { return {tensors.begin(), tensors.end()}; }

const Tensor& as_tensor(const Value& value) {
  const Tensor* tensor = std::get_if<Tensor>(&value);
  if (tensor == nullptr) fail("expected a tensor, got a sequence");
  WEFT_CHECK(tensor->defined(), "expected a tensor, got an empty optional");
  return *tensor;
}

Tensors as_tensors(const Values& values) {
  return {std::from_range, std::views::transform(values, as_tensor)};
}

Values build(const Model& model, const Values& inputs) {
  int64_t nodes_built = 0;
  const Scope::Frame frame{model.opset.value_or(0), {}, &nodes_built, model.producer};
  return Scope(frame).build(model.graph, inputs);
}

Scope Scope::inner() const {
  Scope scope(*frame_);
  scope.outer_ = this;
  return scope;
}

const Attribute* Scope::resolve(const Attribute& attribute) const {
  if (const auto* reference = std::get_if<Reference>(&attribute)) {
    const auto found = frame_->attributes.find(reference->name);
    return found != frame_->attributes.end() ? &found->second : nullptr;
  }
  return std::holds_alternative<std::monostate>(attribute) ? nullptr : &attribute;
}

const Value& Scope::operator[](std::string_view name) const {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  if (outer_ == nullptr) fail("nothing defines ", files::excerpt(name));
  return (*outer_)[name];
}

void Scope::define(std::string_view name, const Value& value) {
  // ONNX has no views. A handle of its own shares nothing with the caller's tensors.
  const Tensor* tensor = std::get_if<Tensor>(&value);
  values_[name] = tensor != nullptr && tensor->defined() ? Tensor(tensor->value()) : value;
}

Values Scope::build(const Graph& graph, const Values& inputs) {
  WEFT_CHECK(inputs.size() == graph.inputs.size(), "its graph takes ", graph.inputs.size(),
             " inputs, but is given ", inputs.size());
  *frame_->nodes_built += std::max<int64_t>(std::ssize(graph.nodes), 1);
  WEFT_CHECK(*frame_->nodes_built <= kMostNodes, "unrolled, the model has more than ", kMostNodes,
             " nodes");
  for (const auto& [name, value] : graph.initializers) define(name, Tensor(value));
  for (const auto& [port, value] : std::views::zip(graph.inputs, inputs)) define(port.name, value);
  for (const Node& node : graph.nodes) {
    for (const auto& [name, value] : std::views::zip(node.outputs, build(node)))
      define(name, value);
  }
  Values outputs;
  for (const Port& port : graph.outputs) outputs.push_back((*this)[port.name]);
  return outputs;
}

Values Scope::build(const Node& node) const {
  try {
    Values inputs;
    for (const std::string& name : node.inputs)
      inputs.push_back(name.empty() ? Value() : (*this)[name]);
    Values results = node.function != nullptr ? call_function(node, std::move(inputs))
                                              : node.builtin->build({node, *this, inputs}).values;
    for (const std::string& name : std::views::drop(node.outputs, std::ssize(results)))
      WEFT_CHECK(name.empty(), "it has no result for ", files::excerpt(name));
    return results;
  } catch (const Error& error) {
    fail(describe(node), ": ", error.what());
  }
}

Values Scope::call_function(const Node& node, Values inputs) const {
  const Function& function = *node.function;
  Frame frame{function.opset.value_or(0), function.defaults, frame_->nodes_built, frame_->producer};
  for (const auto& [name, attribute] : node.attributes) {
    if (const Attribute* value = resolve(attribute)) frame.attributes[name] = *value;
  }
  inputs.resize(std::max(inputs.size(), function.body.inputs.size()));
  return Scope(frame).build(function.body, inputs);
}

}  // namespace weft::onnx
