#include "weft/runtime/threads.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>

#include "weft/runtime/check.h"
#include "weft/runtime/shared_team.h"

namespace weft {
namespace {

constexpr int kMostThreads = 1024;

std::atomic<int> requested_threads = 0;
std::atomic<bool> lent = false;
core::Team* shared_team = nullptr;  // Never destroyed: tensors may be read during exit.
int shared_team_threads = 0;

int available_cpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

void forget_parents_team() {
  shared_team = nullptr;
  shared_team_threads = 0;
  lent = false;
}

}  // namespace

void set_num_threads(int count) {
  WEFT_CHECK(count >= 1 && count <= kMostThreads, "set_num_threads: expected 1 to ", kMostThreads,
             " threads, got ", count);
  requested_threads = count;
}

int get_num_threads() {
  static const int cpus = available_cpus();
  const int requested = requested_threads;
  return requested > 0 ? requested : cpus;
}

TeamLease::TeamLease() {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, forget_parents_team);
  if (lent.exchange(true, std::memory_order_acquire)) return;
  if (const int threads = get_num_threads(); threads != shared_team_threads) {
    delete shared_team;
    shared_team = new (std::nothrow) core::Team(threads);
    shared_team_threads = threads;
  }
  team_ = shared_team;
  if (team_ == nullptr) lent = false;
}

TeamLease::~TeamLease() {
  if (team_ != nullptr) lent.store(false, std::memory_order_release);
}

}  // namespace weft
