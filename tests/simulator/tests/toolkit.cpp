// Compares api.h with the CUDA Toolkit's cuda.h.

#include <cuda.h>

#include <type_traits>
#include <vector>

#include <catch2/catch.hpp>

#include "simulator/api.h"

namespace weft::simulator {
namespace {

/// How a type is passed. Enumerations count as integers, and opaque pointers as handles.
template <typename T>
std::string abi() {
  using Pointee = std::remove_pointer_t<T>;
  if constexpr (std::is_void_v<T> || std::is_function_v<T>)
    return std::is_void_v<T> ? "void" : "function";
  else if constexpr (std::is_pointer_v<T> &&
                     (!std::is_class_v<Pointee> || requires { sizeof(Pointee); }))
    return abi<Pointee>() + "*";
  else
    return (std::is_floating_point_v<T> ? "float" : "bytes") + std::to_string(sizeof(T));
}

template <typename Returned, typename... Parameters>
std::vector<std::string> signature(Returned (*)(Parameters...)) {
  return {abi<Returned>(), abi<Parameters>()...};
}

TEST_CASE("constants have cuda.h's values") {
#define WEFT_CHECK_VALUE(name, value, official, ...) CHECK(value == static_cast<int>(official));
  WEFT_DRIVER_RESULTS(WEFT_CHECK_VALUE)
  WEFT_DRIVER_CONSTANTS(WEFT_CHECK_VALUE)
}

// A toolkit of another major version gives some functions other versions.
#if CUDA_VERSION / 1000 == 13
TEST_CASE("functions have cuda.h's names and signatures") {
#define WEFT_QUOTE(symbol) std::string(#symbol)
#define WEFT_CHECK_FUNCTION(name, symbol, ...) \
  CHECK(WEFT_QUOTE(name) == #symbol);          \
  CHECK(signature(decltype(&::name){}) == signature(std::add_pointer_t<Result(__VA_ARGS__)>{}));
  WEFT_DRIVER_FUNCTIONS(WEFT_CHECK_FUNCTION)
}
#endif

}  // namespace
}  // namespace weft::simulator
