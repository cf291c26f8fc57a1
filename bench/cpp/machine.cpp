#include "machine.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <latch>
#include <string_view>
#include <thread>
#include <vector>

#include "worker.h"

namespace bench {
namespace {

#ifdef __AVX512F__
constexpr size_t kVectorBytes = 64;
#elifdef __AVX__
constexpr size_t kVectorBytes = 32;
#else
constexpr size_t kVectorBytes = 16;
#endif

using Vector = float __attribute__((vector_size(kVectorBytes)));
using Avx2Vector = float __attribute__((vector_size(std::min<size_t>(kVectorBytes, 32))));

constexpr size_t kChains = 12;  // enough to hide an FMA's latency, and they fit in 16 registers
constexpr int kAttempts = 3;
constexpr double kAttemptSeconds = 0.04;

// Left alone, the scheduler may keep new threads on one core for longer than an attempt lasts.
void pin_to_nth_cpu(int n) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) && n-- != 0) CPU_CLR(cpu, &cpus);
  }
  sched_setaffinity(0, sizeof cpus, &cpus);
}

// Calls a second, summed over the threads, of the function that `make_call` gives each of them.
// A limit is the best that the machine can do, so the best attempt counts.
double rate(int threads, auto make_call) {
  double best = 0;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::atomic<double> total = 0;
    std::latch ready(threads);
    std::vector<std::jthread> team(threads);
    for (int i = 0; i < threads; ++i) {
      team[i] = std::jthread([&, i] {
        pin_to_nth_cpu(i);
        const std::function<void()> call = make_call();
        ready.arrive_and_wait();
        total += 1 / median_seconds(call, kAttemptSeconds);
      });
    }
    team.clear();
    best = std::max(best, total.load());
  }
  return best;
}

template <class Lanes>
double fma_peak_of(int threads) {
  constexpr size_t kSteps = 1 << 14;
  const auto multiply_add = [] {
    volatile Lanes opaque = Lanes{} + 0.5F;
    const Lanes half = opaque;
    std::array<Lanes, kChains> chains;
    for (Lanes& chain : chains) chain = opaque;
    for (size_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
      for (Lanes& chain : chains) chain = chain * half + half;
    }
    for (const Lanes& chain : chains) opaque = chain;
  };
  constexpr size_t kFlops = 2 * kSteps * kChains * (sizeof(Lanes) / sizeof(float));
  return kFlops * rate(threads, [&] { return multiply_add; });
}

}  // namespace

double fma_peak(int threads) {
  const char* level = std::getenv("WEFT_CPU");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  if (level && std::string_view(level) == "x86-64-v3") return fma_peak_of<Avx2Vector>(threads);
  return fma_peak_of<Vector>(threads);
}

double bandwidth(int threads, size_t footprint) {
  const size_t half = std::max<size_t>(1, footprint / threads / kVectorBytes / 2);
  const auto streaming = [&](auto access) {
    return rate(threads, [&] {
      return [=, memory = std::vector<Vector>(2 * half)]() mutable {
        volatile Vector* const low = memory.data();
        volatile Vector* const high = low + half;
#pragma GCC unroll 4
        for (size_t i = 0; i < half; ++i) access(low + i, high + i);
      };
    });
  };
  const double reads = streaming([](volatile Vector* a, volatile Vector* b) {
    [[maybe_unused]] const Vector first = *a;
    [[maybe_unused]] const Vector second = *b;
  });
  const double copies = streaming([](volatile Vector* a, volatile Vector* b) { *b = *a; });
  return static_cast<double>(2 * half * kVectorBytes) * std::max(reads, copies);
}

}  // namespace bench
