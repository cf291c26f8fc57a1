#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <weft/frontend/onnx/onnx.h>
#include <weft/runtime/core/abi.h>

/// Libraries that can be called by name. The C ABI knows only positions, so the names follow the
/// library's last section, where a loader does not look.
namespace weft::cli {

/// Writes the library and its header, or neither.
void save_artifact(const CompiledModel& compiled, const std::vector<InputSpec>& inputs,
                   const std::vector<std::string>& outputs, const std::filesystem::path& path);

bool is_artifact(const std::filesystem::path& path);

/// A library, loaded and ready to run on one set of inputs.
class ArtifactCall {
 public:
  ArtifactCall(const std::filesystem::path& path, const TensorMap& inputs);

  void run();
  /// Of the last run.
  TensorMap outputs() const;

 private:
  void check(weft_status status) const;

  std::shared_ptr<void> library_;
  const weft_model* model_ = nullptr;
  std::shared_ptr<weft_context> context_;
  std::vector<std::string> output_names_;
  Tensors input_memory_, output_memory_;
  /// A run lowers the sizes that depend on values, so each starts again from the bounds.
  std::vector<weft_tensor> inputs_, bounds_, outputs_;
};

}  // namespace weft::cli
