#pragma once

#include <charconv>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "simulator/api.h"

namespace weft::simulator {

/// Ends a driver call with a result. The message, unless it is empty, goes to stderr.
struct Failure : std::runtime_error {
  Failure(Result result, const std::string& message) : runtime_error(message), result(result) {}
  Result result;
};

template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  [[maybe_unused]] const auto append = [&]<typename Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>)
      text += std::to_string(part);
    else
      text += part;
  };
  (append(parts), ...);
  return text;
}

inline std::string hex(uint64_t value) {
  char digits[16];
  return "0x" + std::string(digits, std::to_chars(digits, std::end(digits), value, 16).ptr);
}

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Result result, const Parts&... parts) {
  throw Failure(result, concat(parts...));
}

template <typename... Parts>
void require(bool condition, Result result, const Parts&... parts) {
  if (!condition) fail(result, parts...);
}

}  // namespace weft::simulator
