#pragma once

#include <stdexcept>

namespace weft {

/// Everything that Weft throws. The message names the operation and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace weft
