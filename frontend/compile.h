#pragma once

#include <functional>
#include <memory>
#include <string>
#include <tuple>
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
  /// "x86-64" has code for SSE4.2, AVX2 and AVX-512, and picks one when a context is made. The
  /// others are "x86-64-v2", "x86-64-v3", "x86-64-v4", "native", "aarch64", and GPUs such as
  /// "cuda:sm_90".
  std::string target = "x86-64";
  /// Lets the function write to tensors from outside, draw random numbers, take gradients and step
  /// an optimiser. Each context keeps what that changes; here, nothing changes.
  bool keeps_state = false;
};

struct SaveOptions {
  /// Otherwise they go to NAME.weights, which a shared library maps from its own folder.
  bool embeds_weights = true;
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
    if (inputs.size() == kCount) {
      if constexpr (std::is_void_v<decltype(model(inputs[Positions]...))>) {
        model(inputs[Positions]...);
        return {};
      } else {
        return as_list(model(inputs[Positions]...));
      }
    }
  }
  if constexpr (kCount < kMostSeparateInputs) {
    return call_with(model, inputs, std::make_index_sequence<kCount + 1>());
  } else {
    refuse_input_count(inputs.size());
  }
}

}  // namespace detail

/// One function of a compiled model.
struct EntryPoint {
  using Function = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

  /// `model` is a module or a function, which must outlive `compile`. It takes one tensor for each
  /// input, and returns a tensor, a vector of them or nothing.
  template <class Model>
  EntryPoint(std::string name, Model&& model, std::vector<InputSpec> inputs,
             std::vector<std::string> output_names = {})
      : name(std::move(name)), inputs(std::move(inputs)), output_names(std::move(output_names)) {
    if constexpr (std::is_same_v<std::remove_cvref_t<Model>, Function>) {
      function = std::forward<Model>(model);
    } else {
      // This holds a reference to an lvalue, and takes over a temporary.
      auto held = std::make_shared<std::tuple<Model>>(std::forward<Model>(model));
      function = [held](const std::vector<Tensor>& tensors) {
        return detail::call_with(std::get<0>(*held), tensors, std::index_sequence<>());
      };
    }
  }

  std::string name;
  Function function;
  std::vector<InputSpec> inputs;
  /// If empty, the outputs are named by their positions.
  std::vector<std::string> output_names;
};

/// A model compiled for one target, with its weights as they were.
class CompiledModel {
 public:
  using Function = EntryPoint::Function;
  CompiledModel(const Function& function, const std::vector<InputSpec>& inputs,
                const CompileOptions& options = {})
      : CompiledModel({EntryPoint("forward", function, inputs)}, options) {}
  CompiledModel(const std::vector<EntryPoint>& entries, const CompileOptions& options);

  /// Writes NAME.so or NAME.a, a library that needs only the C library, and NAME.h beside it. If
  /// that throws, no file has changed.
  void save(const std::string& path, const SaveOptions& options = {}) const;

  // These describe the code for the target's best CPU.
  const Explanation& explanation() const;
  /// `form` is "mlir", "llvm", "asm" or "ptx".
  std::string emit(const std::string& form) const;

 private:
  std::shared_ptr<const codegen::Artifact> artifact_;
};

/// Compiles entry points that share their weights and their state, ahead of time.
inline CompiledModel compile(const std::vector<EntryPoint>& entries,
                             const CompileOptions& options = {}) {
  return {entries, options};
}

/// The same for one, which is named "forward".
template <class Model>
CompiledModel compile(Model&& model, const std::vector<InputSpec>& inputs,
                      const CompileOptions& options = {}) {
  return compile({EntryPoint("forward", model, inputs)}, options);
}

}  // namespace weft
