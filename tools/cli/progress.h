#pragma once

#include <thread>

namespace weft::cli {

/// For as long as the result lives, a long compile is reported on the standard error.
[[nodiscard]] std::jthread report_progress();

}  // namespace weft::cli
