#include "artifact.h"

#include <fstream>
#include <ranges>

#include <weft/frontend/ops/creation.h>
#include <weft/runtime/check.h>
#include <weft/runtime/threads.h>

namespace weft::cli {

bool is_artifact(const std::filesystem::path& path) {
  std::string start(4, '\0');
  return is_regular_file(path) && std::ifstream(path).read(start.data(), 4) && start == "\177ELF";
}

ArtifactCall::ArtifactCall(const std::filesystem::path& path, const TensorMap& inputs)
    : model_(path, {.threads = get_num_threads()}) {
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
