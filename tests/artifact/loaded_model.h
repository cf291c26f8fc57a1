#pragma once

#include <dlfcn.h>

#include <catch2/catch.hpp>
#include <weft/runtime/core/abi.h>

#include "compiler/scratch.h"
#include "compiler/values.h"

namespace weft::test {

/// Describes a dense tensor's own memory.
inline weft_tensor as_argument(const Tensor& tensor) {
  weft_tensor argument{tensor.data_ptr(),
                       static_cast<weft_dtype>(tensor.dtype()),
                       static_cast<int32_t>(tensor.dim()),
                       {}};
  std::ranges::copy(tensor.sizes(), argument.shape);
  return argument;
}

/// A model saved, loaded with `dlopen`, and given a context.
class LoadedModel {
 public:
  LoadedModel(const CompiledModel& compiled, const std::vector<int64_t>& max_sizes) {
    const std::filesystem::path path = folder_.path() / "net.so";
    compiled.save(path);
    library_ = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
    REQUIRE(library_ != nullptr);
    void* entry = dlsym(library_, "net_model");
    REQUIRE(entry != nullptr);
    abi = reinterpret_cast<const weft_model* (*)()>(entry)();
    REQUIRE(abi->abi_version == WEFT_ABI_VERSION);
    const weft_options options{3, max_sizes.data()};
    REQUIRE(abi->create(&options, &context) == WEFT_OK);
  }
  ~LoadedModel() {
    abi->destroy(context);
    dlclose(library_);
  }
  LoadedModel(const LoadedModel&) = delete;
  LoadedModel& operator=(const LoadedModel&) = delete;

  std::string error() const { return abi->error(context); }

  /// Also checks that nothing is written around the outputs.
  Tensors run(const Tensors& inputs, size_t output_count = 1) const {
    constexpr int kMargin = 256;
    constexpr char kUnwritten = 0x7b;
    std::vector<weft_tensor> in;
    for (const Tensor& input : inputs) in.push_back(as_argument(input));
    std::vector<weft_tensor> out(output_count);
    succeed(abi->describe_outputs(context, in.data(), out.data()));

    std::vector<std::string> memory(output_count);
    for (size_t i = 0; i < output_count; ++i) {
      const int64_t count = element_count(shape_of(out[i])).constant();
      memory[i].assign((count * size_of(DType(out[i].dtype))) + (2 * kMargin), kUnwritten);
      out[i].data = &memory[i][kMargin];
    }
    succeed(abi->run(context, in.data(), out.data()));

    Tensors results;
    const std::string margin(kMargin, kUnwritten);
    for (size_t i = 0; i < output_count; ++i) {
      CHECK((memory[i].starts_with(margin) && memory[i].ends_with(margin)));
      results.push_back(
          stored(from_blob(out[i].data, shape_of(out[i]), DType(out[i].dtype)).clone()));
    }
    return results;
  }

  const weft_model* abi = nullptr;
  weft_context* context = nullptr;

 private:
  static IntList shape_of(const weft_tensor& tensor) {
    return std::span(tensor.shape, tensor.rank);
  }

  void succeed(weft_status status) const {
    INFO(error());
    REQUIRE(status == WEFT_OK);
  }

  ScratchFolder folder_;
  void* library_ = nullptr;
};

}  // namespace weft::test
