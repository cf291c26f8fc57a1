#include "artifact.h"

#include <fstream>
#include <ranges>

#include <weft/frontend/ops/creation.h>
#include <weft/runtime/check.h>
#include <weft/runtime/threads.h>

namespace weft::cli {
namespace {

struct ScratchFolder {
  ScratchFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "weft-XXXXXX";
    WEFT_CHECK(mkdtemp(pattern.data()) != nullptr, "cannot create ", pattern, ": ",
               std::generic_category().message(errno));
    path = pattern;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    remove_all(path, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::filesystem::path path;
};

runtime::Model loaded(const std::filesystem::path& path) {
  return runtime::Model(path, {.threads = get_num_threads()});
}

runtime::Model loaded(const CompiledModel& model) {
  const ScratchFolder folder;
  model.save(folder.path / "model.so");
  return loaded(folder.path / "model.so");
}

}  // namespace

bool is_artifact(const std::filesystem::path& path) {
  std::string start(4, '\0');
  return is_regular_file(path) && std::ifstream(path).read(start.data(), 4) && start == "\177ELF";
}

std::vector<InputSpec> specs_of(const TensorMap& inputs, const std::vector<std::string>& names) {
  std::vector<InputSpec> specs;
  for (const Tensor& input : detail::in_order(inputs, names))
    specs.push_back({names[specs.size()], input.sym_sizes(), input.dtype()});
  return specs;
}

ArtifactCall::ArtifactCall(const std::filesystem::path& path, const TensorMap& inputs)
    : ArtifactCall(loaded(path), inputs) {}

ArtifactCall::ArtifactCall(const CompiledModel& model, const TensorMap& inputs)
    : ArtifactCall(loaded(model), inputs) {}

ArtifactCall::ArtifactCall(runtime::Model model, const TensorMap& inputs)
    : model_(std::move(model)) {
  std::vector<runtime::View> views;
  for (const Tensor& input : detail::in_order(inputs, model_.input_names()))
    inputs_.push_back(views.emplace_back(input_memory_.emplace_back(input.contiguous())).abi());
  output_memory_ = model_.forward(views);

  for (const runtime::Array& output : output_memory_) bounds_.push_back(output.abi());
  model_.abi().describe_outputs(model_.context(), inputs_.data(), bounds_.data());
}

TensorMap ArtifactCall::outputs() const {
  TensorMap named;
  for (const auto& [name, output] : std::views::zip(model_.output_names(), output_memory_))
    named[name] =
        from_blob(output.abi().data, output.shape(), static_cast<DType>(output.dtype())).clone();
  return named;
}

void ArtifactCall::repeat() {
  outputs_ = bounds_;
  WEFT_CHECK(model_.abi().run(model_.context(), inputs_.data(), outputs_.data()) == WEFT_OK,
             model_.abi().error(model_.context()));
}

}  // namespace weft::cli
