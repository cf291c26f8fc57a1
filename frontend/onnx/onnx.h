#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <vector>

#include "weft/frontend/compile.h"
#include "weft/frontend/files/files.h"
#include "weft/frontend/tensor.h"

/// ONNX models as functions of tensors. See docs/onnx.md.
namespace weft {

namespace onnx {
struct Model;
}

namespace detail {
/// One tensor for each name. A missing or a stray one is an error.
Tensors in_order(const TensorMap& inputs, const std::vector<std::string>& names);
}  // namespace detail

/// Calling it builds the same graph as hand-written ops would, and so runs nothing. Copies share
/// the weights, and any number of threads may call it.
class OnnxModel {
 public:
  explicit OnnxModel(std::shared_ptr<const onnx::Model> model) : model_(std::move(model)) {}

  /// The inputs as the file declares them. Each size that it leaves open is a `dim`.
  std::vector<InputSpec> inputs() const;
  std::vector<std::string> input_names() const;
  std::vector<std::string> output_names() const;

  /// In the order of the names.
  Tensors forward(const Tensors& inputs) const;
  TensorMap forward(const TensorMap& inputs) const;

  Tensors operator()(const Tensors& inputs) const { return forward(inputs); }
  TensorMap operator()(const TensorMap& inputs) const { return forward(inputs); }
  template <std::derived_from<Tensor>... Inputs>
  Tensors operator()(const Inputs&... inputs) const {
    return forward(Tensors{inputs...});
  }

 private:
  std::shared_ptr<const onnx::Model> model_;
};

/// Reads and checks a model and its external data. If it needs operators or types that Weft lacks,
/// the error names them all.
OnnxModel load_onnx(const std::string& path);

/// `inputs` may fix or rename dimensions.
template <class Model>
  requires std::same_as<std::remove_cvref_t<Model>, OnnxModel>
CompiledModel compile(Model&& model, const std::vector<InputSpec>& inputs,
                      const CompileOptions& options = {}) {
  const EntryPoint::Function forward = [&](const Tensors& tensors) {
    return model.forward(tensors);
  };
  return compile({EntryPoint("forward", forward, inputs, model.output_names())}, options);
}
inline CompiledModel compile(const OnnxModel& model) { return compile(model, model.inputs()); }

}  // namespace weft
