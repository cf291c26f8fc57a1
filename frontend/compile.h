#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/frontend/tensor.h"
#include "weft/ir/graph/report.h"

namespace weft {

namespace codegen {
class Artifact;
}

/// One input of a compiled model. Each size is a number or a `dim("name")`.
struct InputSpec {
  std::string name;
  Shape shape;
  DType dtype = kFloat32;
};

struct CompileOptions {
  /// "native" for this machine's CPU, or a GPU such as "cuda:sm_90", which need not be present.
  std::string target = "native";
};

/// A model compiled for one target, with its weights as they were.
class CompiledModel {
 public:
  using Function = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;
  CompiledModel(const Function& function, const std::vector<InputSpec>& inputs,
                const CompileOptions& options = {});

  /// Writes a shared library that needs only the C library, and its C header beside it.
  void save(const std::string& path) const;

  const Explanation& explanation() const;

 private:
  std::shared_ptr<const codegen::Artifact> artifact_;
};

namespace detail {

inline constexpr size_t kMostSeparateInputs = 8;

[[noreturn]] void refuse_input_count(size_t count);

inline std::vector<Tensor> as_list(const Tensor& result) { return {result}; }
inline std::vector<Tensor> as_list(std::vector<Tensor> results) { return results; }

template <size_t>
using TensorArgument = const Tensor&;

/// Calls `model` with the inputs as separate arguments, trying each count in turn.
template <class Model, size_t... Positions>
std::vector<Tensor> call_with(Model& model, const std::vector<Tensor>& inputs,
                              std::index_sequence<Positions...>) {
  constexpr size_t kCount = sizeof...(Positions);
  if constexpr (std::is_invocable_v<Model&, TensorArgument<Positions>...>) {
    if (inputs.size() == kCount) return as_list(model(inputs[Positions]...));
  }
  if constexpr (kCount < kMostSeparateInputs) {
    return call_with(model, inputs, std::make_index_sequence<kCount + 1>());
  } else {
    refuse_input_count(inputs.size());
  }
}

}  // namespace detail

/// Compiles a module or a function ahead of time. It takes one tensor for each input, and returns a
/// tensor or a vector of them.
template <class Model>
CompiledModel compile(Model&& model, const std::vector<InputSpec>& inputs,
                      const CompileOptions& options = {}) {
  return {[&](const std::vector<Tensor>& tensors) {
            return detail::call_with(model, tensors, std::index_sequence<>());
          },
          inputs, options};
}

}  // namespace weft
