#include "weft/frontend/onnx/onnx.h"

#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>

#include "weft/frontend/files/elements.h"
#include "weft/frontend/onnx/link.h"
#include "weft/frontend/onnx/parse.h"
#include "weft/frontend/onnx/scope.h"
#include "weft/runtime/check.h"

namespace weft {
namespace {

using files::excerpt;

/// Turns the file's names for sizes, which may be any text or none, into those that `dim` takes.
class DimensionNames {
 public:
  SymInt size_of(const onnx::Dimension& dimension, const std::string& fallback) {
    if (dimension.size) return *dimension.size;
    if (dimension.name.empty() || dimension.name == "?") return unused(fallback);
    if (!named_.contains(dimension.name)) named_[dimension.name] = unused(dimension.name);
    return named_[dimension.name];
  }

 private:
  SymInt unused(std::string name) {
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    const bool is_counter = name[0] == 'i' && name.size() > 1 &&
                            name.find_first_not_of("0123456789", 1) == std::string::npos;
    if (is_counter || std::isalpha(static_cast<unsigned char>(name[0])) == 0) name = "dim_" + name;
    while (!used_.insert(name).second) name += '_';
    return dim(name);
  }

  std::map<std::string, SymInt> named_;
  std::set<std::string> used_;
};

std::string describe(const std::vector<onnx::Dimension>& shape) {
  std::string text;
  for (const auto& [size, name] : shape)
    text += concat(text.empty() ? "" : ", ", size           ? concat(*size)
                                             : name.empty() ? "?"
                                                            : excerpt(name));
  return '[' + text + ']';
}

void check_input(const onnx::Port& port, const Tensor& given) {
  WEFT_CHECK(given.defined(), "the input ", excerpt(port.name), " is undefined");
  const DType dtype = port.dtype.value_or(given.dtype());
  WEFT_CHECK(dtype == given.dtype(), "the input ", excerpt(port.name), " must be ", dtype, ", not ",
             given.dtype());
  const auto fits = [](const onnx::Dimension& declared, const SymInt& size) {
    return !declared.size || !size.is_constant() || size == *declared.size;
  };
  WEFT_CHECK(!port.shape || std::ranges::equal(*port.shape, given.sym_sizes(), fits), "the input ",
             excerpt(port.name), " must have shape ", describe(*port.shape), ", not ",
             given.sym_sizes());
}

std::vector<std::string> names_of(const std::vector<onnx::Port>& ports) {
  return {std::from_range, std::views::transform(ports, &onnx::Port::name)};
}

}  // namespace

OnnxModel load_onnx(const std::string& path) {
  try {
    const auto model = std::make_shared<onnx::Model>(onnx::parse_model(path));
    onnx::link(*model);
    return OnnxModel(model);
  } catch (const Error& error) {
    fail("load_onnx: cannot load ", excerpt(path), ": ", error.what());
  }
}

std::vector<InputSpec> OnnxModel::inputs() const {
  DimensionNames names;
  std::vector<InputSpec> specs;
  for (const onnx::Port& port : model_->graph.inputs) {
    const std::string& name = port.name;
    if (!port.dtype || !port.shape)
      fail("the model declares no type or no shape for its input ", excerpt(name));
    Shape& sizes = specs.emplace_back(name, Shape(), *port.dtype).shape;
    for (const onnx::Dimension& dimension : *port.shape)
      sizes.push_back(names.size_of(dimension, concat(name, '_', sizes.size())));
  }
  return specs;
}

std::vector<std::string> OnnxModel::input_names() const { return names_of(model_->graph.inputs); }
std::vector<std::string> OnnxModel::output_names() const { return names_of(model_->graph.outputs); }

Tensors OnnxModel::forward(const Tensors& inputs) const {
  const onnx::Graph& graph = model_->graph;
  WEFT_CHECK(inputs.size() == graph.inputs.size(), "the model takes ", graph.inputs.size(),
             " inputs, not ", inputs.size());
  for (const auto& [port, input] : std::views::zip(graph.inputs, inputs)) check_input(port, input);
  return onnx::as_tensors(onnx::build(*model_, onnx::as_values(inputs)));
}

TensorMap OnnxModel::forward(const TensorMap& inputs) const {
  const Tensors outputs = forward(detail::in_order(inputs, input_names()));
  return {std::from_range, std::views::zip(output_names(), outputs)};
}

Tensors detail::in_order(const TensorMap& inputs, const std::vector<std::string>& names) {
  std::string expected;
  for (const std::string& name : names) expected += (expected.empty() ? "" : ", ") + excerpt(name);
  for (const std::string& name : std::views::keys(inputs)) {
    WEFT_CHECK(std::ranges::contains(names, name), "the model has no input ", excerpt(name),
               "; it takes ", names.empty() ? "none" : expected);
  }
  Tensors ordered;
  for (const std::string& name : names) {
    WEFT_CHECK(inputs.contains(name), "the input ", excerpt(name), " is missing; the model takes ",
               expected);
    ordered.push_back(inputs.at(name));
  }
  return ordered;
}

}  // namespace weft
