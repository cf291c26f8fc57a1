#pragma once

#include <filesystem>

#include <weft/frontend/compile.h>
#include <weft/frontend/onnx/onnx.h>
#include <weft/runtime.h>

namespace weft::cli {

bool is_artifact(const std::filesystem::path& path);

/// The very shapes and dtypes of `inputs`, in the order of `names`.
std::vector<InputSpec> specs_of(const TensorMap& inputs, const std::vector<std::string>& names);

/// A library, loaded and called once on one set of inputs.
class ArtifactCall {
 public:
  ArtifactCall(const std::filesystem::path& path, const TensorMap& inputs);
  /// Goes through a temporary library.
  ArtifactCall(const CompiledModel& model, const TensorMap& inputs);

  TensorMap outputs() const;
  /// The same call again, as a C program would make it.
  void repeat();

 private:
  ArtifactCall(runtime::Model model, const TensorMap& inputs);

  runtime::Model model_;
  Tensors input_memory_;
  std::vector<runtime::Array> output_memory_;
  /// A run lowers the sizes that depend on values, so each starts again from the bounds.
  std::vector<weft_tensor> inputs_, bounds_, outputs_;
};

}  // namespace weft::cli
