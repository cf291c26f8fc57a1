#include "weft/runtime/core/team.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <new>

#include "weft/runtime/core/processor.h"

namespace weft::core {
namespace {

// A few hundred microseconds: longer than a training loop takes to build its next graph.
constexpr int kSpinsBeforeSleep = 20'000;

enum State : uint8_t { kIdle, kPosted, kRunning, kQuit };

}  // namespace

// One cache line carries both the signal and the job, so starting a helper moves one line.
struct alignas(128) Team::Helper {
  std::atomic<uint32_t> state{kIdle};
  std::atomic<bool> asleep{false};
  uint32_t float_mode = 0;
  Job job = nullptr;
  const void* context = nullptr;
  int64_t share = 0;
  int64_t shares = 0;
  pthread_t thread{};

  void signal(State next) {
    state = next;
    if (asleep) syscall(SYS_futex, &state, FUTEX_WAKE_PRIVATE, 1);
  }

  bool claim(State next) {
    uint32_t expected = kPosted;
    return state.compare_exchange_strong(expected, next);
  }

  uint32_t await_signal() {
    while (true) {
      for (int spin = 0; spin < kSpinsBeforeSleep; ++spin) {
        if (const uint32_t seen = state.load(std::memory_order_acquire); seen != kIdle) return seen;
        pause_spinning();
      }
      asleep = true;
      syscall(SYS_futex, &state, FUTEX_WAIT_PRIVATE, kIdle, nullptr);
      asleep = false;
    }
  }

  void await_idle() const {
    for (int64_t spin = 0; state.load(std::memory_order_acquire) != kIdle; ++spin) {
      if (spin < kSpinsBeforeSleep) {
        pause_spinning();
      } else {
        sched_yield();
      }
    }
  }

  static void* serve(void* self) {
    auto& helper = *static_cast<Helper*>(self);
    while (helper.await_signal() != kQuit) {
      if (!helper.claim(kRunning)) continue;
      set_float_mode(helper.float_mode);
      helper.job(helper.context, helper.share, helper.shares);
      helper.state.store(kIdle, std::memory_order_release);
    }
    return nullptr;
  }
};

Team::Team(int size, const weft_pool* pool) : owner_process_(getpid()) {
  if (size <= 1) return;
  if (pool != nullptr) {
    pool_ = *pool;
    lent_threads_ = size - 1;
    return;
  }
  helpers_ = static_cast<Helper*>(aligned_alloc(alignof(Helper), sizeof(Helper) * (size - 1)));
  if (helpers_ == nullptr) return;

  sched_getaffinity(0, sizeof(allowed_cpus_), &allowed_cpus_);

  // Helpers inherit a full mask, so the host's signal handlers never run on them.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  for (; helper_count_ < size - 1; ++helper_count_) {
    auto* helper = new (helpers_ + helper_count_) Helper;
    if (pthread_create(&helper->thread, nullptr, Helper::serve, helper) != 0) break;
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

Team::~Team() {
  const bool threads_exist = getpid() == owner_process_;  // They do not survive a fork.
  for (int i = 0; threads_exist && i < helper_count_; ++i) {
    helpers_[i].signal(kQuit);
    pthread_join(helpers_[i].thread, nullptr);
  }
  free(helpers_);
}

// Linux tends to wake a thread on its waker's CPU, and may leave the two there for many
// milliseconds while others idle.
void Team::keep_helpers_off(int cpu) {
  callers_cpu_ = cpu;
  cpu_set_t others = allowed_cpus_;
  CPU_CLR(cpu, &others);
  if (CPU_COUNT(&others) == 0 || getpid() != owner_process_) return;
  for (int i = 0; i < helper_count_; ++i)
    pthread_setaffinity_np(helpers_[i].thread, sizeof(others), &others);
}

void Team::run(int64_t shares, Job job, const void* context) {
  if (lent_threads_ > 0) return pool_.run(pool_.self, shares, job, context);
  if (const int cpu = sched_getcpu(); cpu != callers_cpu_) keep_helpers_off(cpu);
  for (int64_t share = 1; share < shares; ++share) {
    Helper& helper = helpers_[share - 1];
    helper.float_mode = float_mode();
    helper.job = job;
    helper.context = context;
    helper.share = share;
    helper.shares = shares;
    helper.signal(kPosted);
  }
  job(context, 0, shares);
  for (int64_t share = 1; share < shares; ++share) {
    if (helpers_[share - 1].claim(kIdle)) job(context, share, shares);
  }
  for (int64_t share = 1; share < shares; ++share) helpers_[share - 1].await_idle();
}

}  // namespace weft::core
