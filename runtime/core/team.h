#pragma once

#include <sched.h>

#include <cstdint>

#include "weft/runtime/core/abi.h"

namespace weft::core {

/// Threads that run the shares of one job at a time. They spin briefly between jobs, then sleep.
class Team {
 public:
  using Job = weft_job;

  /// `size` counts the calling thread. If the system refuses threads, the team is smaller. With a
  /// `pool`, it starts none, and passes its jobs on.
  explicit Team(int size, const weft_pool* pool = nullptr);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  int size() const { return helper_count_ + lent_threads_ + 1; }

  /// Runs `shares` (at most `size()`) calls of `job` in the caller's floating-point mode. The
  /// caller takes any share that no helper has started, so a late or missing thread delays nothing.
  void run(int64_t shares, Job job, const void* context);

 private:
  struct Helper;
  void keep_helpers_off(int cpu);

  Helper* helpers_ = nullptr;
  int helper_count_ = 0;
  weft_pool pool_{};
  int lent_threads_ = 0;
  int owner_process_;
  cpu_set_t allowed_cpus_{};
  int callers_cpu_ = -1;
};

}  // namespace weft::core
