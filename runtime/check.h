#pragma once

#include <sstream>
#include <string>

#include "weft/runtime/error.h"

namespace weft {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);  // NOLINT(bugprone-unintended-char-ostream-output)
  return text.str();
}

/// Reports a mistake of the caller's.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Error(concat(parts...));
}

}  // namespace weft

/// Throws `weft::Error` unless `condition` holds. The message is only built on failure.
#define WEFT_CHECK(condition, ...) ((condition) ? void() : ::weft::fail(__VA_ARGS__))

/// The same for an invariant of Weft's own, which no input should be able to break.
#define WEFT_ASSERT(condition) \
  WEFT_CHECK(condition, "internal error in Weft (", __FILE_NAME__, ":", __LINE__, "): " #condition)
