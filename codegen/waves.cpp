#include "weft/codegen/waves.h"

#include <algorithm>
#include <ranges>

namespace weft::codegen {
namespace {

using core::Step;

/// Passing no more steps than this keeps the work linear.
constexpr size_t kFarthestMove = 128;

bool conflicts(const Footprint& a, const Footprint& b) {
  return std::ranges::any_of(std::views::cartesian_product(a, b), [](const auto& pair) {
    const auto& [x, y] = pair;
    return x.base == y.base && (x.writes || y.writes) && x.begin < y.end && y.begin < x.end;
  });
}

bool writes_port(const Footprint& footprint) {
  return std::ranges::any_of(footprint, [](const Touch& touch) {
    return touch.writes && touch.base >= core::Argument::kFirstPort;
  });
}

/// Each step joins the earliest wave that it can.
void order_run(std::span<Step> steps, std::span<const Footprint> footprints) {
  std::vector<std::pair<int64_t, Step>> by_wave;
  int64_t earliest = 0;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (i > kFarthestMove) earliest = std::max(earliest, by_wave[i - kFarthestMove - 1].first + 1);
    int64_t wave = earliest;
    for (size_t before = i - std::min(i, kFarthestMove); before < i; ++before) {
      // A failed program must leave its inputs alone.
      const bool must_follow = steps[before].checks.count > 0 && writes_port(footprints[i]);
      if (must_follow || conflicts(footprints[before], footprints[i]))
        wave = std::max(wave, by_wave[before].first + 1);
    }
    by_wave.emplace_back(wave, steps[i]);
  }
  std::ranges::stable_sort(by_wave, {}, &std::pair<int64_t, Step>::first);
  for (int64_t last = -1; auto&& [step, placed] : std::views::zip(steps, by_wave)) {
    step = placed.second;
    step.overlap = std::exchange(last, placed.first) == placed.first ? Step::Overlap::kWorking
                                                                     : Step::Overlap::kWaiting;
  }
}

}  // namespace

void order_in_waves(std::span<Step> steps, std::span<const Footprint> footprints) {
  for (size_t first = 0; first < footprints.size(); ++first) {
    size_t count = 0;
    while (first + count < footprints.size() && !footprints[first + count].empty()) ++count;
    order_run(steps.subspan(first, count), footprints.subspan(first, count));
    first += count;
  }
}

}  // namespace weft::codegen
