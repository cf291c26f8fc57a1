#include "weft/runtime/core/cuda/driver.h"

#include <dlfcn.h>

#include <cstdio>

#include "weft/runtime/core/execution.h"

namespace weft::core::cuda {

bool Driver::load(char* message) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  const auto find = [library](auto& function) {
    function.address =
        reinterpret_cast<decltype(function.address)>(dlsym(library, function.symbol));
    return function.address != nullptr;
  };
#define WEFT_FIND(name, ...) &&find(name)
  if (library != nullptr WEFT_CUDA_FUNCTIONS(WEFT_FIND)) return true;
#undef WEFT_FIND
  snprintf(message, kMessageBytes, "NVIDIA's driver is %s: %s",
           library == nullptr ? "not installed" : "too old",
           dlerror());  // NOLINT(concurrency-mt-unsafe)
  return false;
}

}  // namespace weft::core::cuda
