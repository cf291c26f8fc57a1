#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <print>
#include <string>
#include <utility>

/// One line of progress. A terminal sees it grow; a pipe or a log gets only the finished line.
class ProgressBar {
 public:
  ProgressBar(std::string label, int64_t steps) : label_(std::move(label)), steps_(steps) {}

  /// Counts a step, and shows the mean loss so far.
  void advance(double loss) {
    total_loss_ += loss;
    const bool finished = ++done_ == steps_;
    const bool redraws = is_terminal_ && done_ % kStepsPerRedraw == 1;
    if (!finished && !redraws) return;

    std::string bar(kWidth * done_ / steps_, '#');
    bar.resize(kWidth, '.');
    const std::chrono::duration<double> elapsed = Clock::now() - start_;
    std::print("{}{} [{}] loss {:.3f} {:5.1f} s{}", is_terminal_ ? "\r" : "", label_, bar,
               total_loss_ / static_cast<double>(done_), elapsed.count(), finished ? "\n" : "");
    std::fflush(stdout);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int kWidth = 30;
  static constexpr int kStepsPerRedraw = 8;

  std::string label_;
  int64_t steps_;
  int64_t done_ = 0;
  double total_loss_ = 0;
  bool is_terminal_ = isatty(STDOUT_FILENO) != 0;
  Clock::time_point start_ = Clock::now();
};
