#pragma once

#include <cfenv>

namespace weft::codegen {

/// The compiler's own arithmetic runs in the default floating-point mode, so that the caller's
/// rounding or traps never reach cached code.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&callers_); }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  std::fenv_t callers_{};
};

}  // namespace weft::codegen
