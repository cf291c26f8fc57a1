#include "modes.h"

#include <optional>
#include <string>

#include "cli/artifact.h"

namespace bench {

using namespace weft;

std::vector<float> values_of(const Tensor& tensor) {
  const NoGradGuard no_grad;
  const Tensor copy = tensor.to(kCPU, kFloat32).reshape({tensor.numel()}).clone();
  const float* values = copy.data_ptr<float>();
  return {values, values + copy.numel()};
}

Loaded ahead_of_time(const EntryPoint::Function& function, const Tensors& inputs,
                     bool keeps_state) {
  TensorMap named;
  std::vector<std::string> names;
  for (const Tensor& input : inputs)
    named[names.emplace_back("input" + std::to_string(names.size()))] = input;

  const auto artifact = std::make_shared<std::optional<cli::ArtifactCall>>();
  const auto call = [=] {
    if (*artifact) return (*artifact)->repeat();
    const CompileOptions options{.target = "native", .keeps_state = keeps_state};
    artifact->emplace(CompiledModel(function, cli::specs_of(named, names), options), named);
  };
  return {call, [=] { return values_of(artifact->value().outputs().begin()->second); }};
}

}  // namespace bench
