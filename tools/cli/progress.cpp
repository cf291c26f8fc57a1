#include "progress.h"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <print>

#include <weft/frontend/eval.h>

namespace weft::cli {
namespace {

/// A terminal gets one line that changes, and a log a new one now and then.
void report_until(const std::stop_token& stop) {
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  const std::chrono::seconds interval(is_terminal ? 1 : 10);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  const auto is_done = [&] { return stop.stop_requested(); };
  for (auto elapsed = interval; !sleeper.wait_for(lock, stop, interval, is_done);
       elapsed += interval) {
    std::print(stderr, "Compiling: {} kernels after {}{}", compile_stats().kernels_compiled,
               elapsed, is_terminal ? '\r' : '\n');
  }
  if (is_terminal) std::print(stderr, "\033[K");
}

}  // namespace

std::jthread report_progress() { return std::jthread(report_until); }

}  // namespace weft::cli
