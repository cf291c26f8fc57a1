#pragma once

#include <filesystem>

#include <weft/frontend/onnx/onnx.h>
#include <weft/runtime.h>

namespace weft::cli {

bool is_artifact(const std::filesystem::path& path);

/// A library, loaded and called once on one set of inputs.
class ArtifactCall {
 public:
  ArtifactCall(const std::filesystem::path& path, const TensorMap& inputs);

  TensorMap outputs() const;
  /// The same call again, as a C program would make it.
  void repeat();

 private:
  runtime::Model model_;
  Tensors input_memory_;
  std::vector<runtime::Array> output_memory_;
  /// A run lowers the sizes that depend on values, so each starts again from the bounds.
  std::vector<weft_tensor> inputs_, bounds_, outputs_;
};

}  // namespace weft::cli
