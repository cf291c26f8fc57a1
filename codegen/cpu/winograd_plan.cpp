// Prices the ways to run a correlation, in cycles of one core.

#include <cmath>
#include <numeric>

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/cpu/winograd.h"

namespace weft::codegen::cpu {
namespace {

using Shared = WinogradPlan::Shared;

// For each transformed vector.
constexpr double kImageCost = 2.6;
constexpr double kFilterCost = 1.6;
constexpr double kResultCost = 3.5;
constexpr double kGatherCostPerLane = 2;

// For each byte that leaves a core's cache, to the next one or to memory.
constexpr double kWriteCost = 0.07;
constexpr double kReadCost = 0.025;
constexpr double kSlownessOfMemory = 3;
constexpr double kLargestCached = 12 << 20;
constexpr double kLargestShared = 64 << 20;

/// Starting and storing a register tile takes as long as this many of its steps.
constexpr double kStepsPerTile = 5;
/// Tasks should divide evenly among about this many workers.
constexpr double kWorkers = 4;
/// A direct product is exact on whole numbers and compiles sooner, so it wins a close race.
constexpr double kLeastGain = 1.1;
constexpr double kFewestCycles = 20'000;

double real(const SymInt& size) { return static_cast<double>(sym::estimate(size)); }
double padded(double size, double unit) { return std::ceil(size / unit) * unit; }

/// The split of `points` into outputs and taps that needs the fewest multiplications.
ToomCook best_split(const Window& window, int64_t points) {
  const auto blocks = [&](int64_t taps) {
    return sym::estimate(sym::ceil_divide(extent_of(window.position), points + 1 - taps) *
                         sym::ceil_divide(window.taps_in_phase(), taps));
  };
  const int64_t taps = std::ranges::min(std::views::iota(int64_t{2}, points), {}, blocks);
  return {points + 1 - taps, taps};
}

/// The products that are left after the transforms, one for each point.
class Products {
 public:
  Products(const Correlation& match, const Machine& machine, std::vector<ToomCook> axes)
      : machine_(machine),
        axes_(std::move(axes)),
        lanes_(machine.lanes(kFloat32)),
        panel_width_(match.panel_width),
        batch_(real(match.batch.extent())),
        rows_(Flattened{match.rows}.extent()),
        depth_(Flattened{match.depth}.extent()),
        columns_(match.columns.extent()) {
    const SymInt plain_rows = rows_;
    double run = match.contiguous ? real(extent_of(*match.contiguous)) : 0;
    for (const auto [window, axis] : llvm::zip(match.windows, axes_)) {
      rows_ *= sym::ceil_divide(extent_of(window.position), axis.outputs);
      depth_ *= sym::ceil_divide(window.taps_in_phase(), axis.taps) * window.stride;
      points_ *= real(axis.points());
      if (match.contiguous == window.tap) run = real(window.stride);
    }
    runs_along_rows_ = match.contiguous && llvm::is_contained(match.rows, *match.contiguous);
    if (runs_along_rows_ && rows_ != plain_rows) run = 0;
    const double lanes = real(lanes_);
    image_cost_ = run > 0 ? kImageCost / lanes * padded(run, lanes) / run : kGatherCostPerLane;
    filter_cost_ = match.has_contiguous_columns ? kFilterCost / lanes : kGatherCostPerLane;
    vectors_ = tile_vectors(machine, panel_width_, kFloat32, machine.vector_registers / 8);
  }

  WinogradPlan best_plan() const {
    WinogradPlan best{.axes = axes_, .cycles = INFINITY};
    WinogradPlan plan = best;
    plan.tile_height = tile_height(machine_, rows_, vectors_, vectors_ + 1);
    const int64_t row_unit =
        runs_along_rows_ ? std::lcm(plan.tile_height, lanes_) : plan.tile_height;
    for (const int64_t rows : {6, 12, 18, 24, 36, 48, 72, 96, 192}) {
      plan.rows = even_piece(sym::estimate(rows_), rows, row_unit);
      for (const int64_t columns : {16, 32, 48, 64, 96, 128, 256}) {
        plan.columns = even_piece(sym::estimate(columns_), columns, panel_width_);
        for (const int64_t depth : {32, 64, 128, 256}) {
          plan.depth = std::min(depth, sym::estimate(depth_));
          for (const Shared shared : {Shared::kNeither, Shared::kImage, Shared::kFilter}) {
            plan.shared = shared;
            plan.cycles = price(plan);
            if (plan.cycles < best.cycles) best = plan;
          }
        }
      }
    }
    return best;
  }

 private:
  double price(const WinogradPlan& plan) const {
    const double rows = padded(real(rows_), real(plan.tile_height));
    const double columns = padded(real(columns_), real(panel_width_));
    const double depth = real(depth_);
    const double row_blocks = std::ceil(rows / real(plan.rows));
    const double column_blocks = std::ceil(columns / real(plan.columns));
    const double bytes = 4 * points_;
    const auto l2 = real(machine_.l2_bytes);

    // The share of a block's own memory that does not stay in its core's cache.
    const double own_bytes =
        bytes * real((plan.rows * plan.columns) +
                     (plan.depth * ((plan.shared == Shared::kImage ? 0 : plan.rows) +
                                    (plan.shared == Shared::kFilter ? 0 : plan.columns))));
    const double spilled = std::clamp((1.25 * own_bytes / l2) - 0.6, 0.0, 1.0);
    const double round_trip = bytes * spilled * (kWriteCost + kReadCost);
    const auto operand = [&](Shared which, double elements, double each, double uses) -> double {
      if (plan.shared != which) return elements * uses * ((points_ * each) + round_trip);
      const double total = batch_ * elements * bytes;
      if (total > kLargestShared) return INFINITY;
      const double slowness = total > kLargestCached ? kSlownessOfMemory : 1;
      const double reads = total < l2 / 4 ? 1 : uses;
      return elements *
             ((points_ * each) + (bytes * slowness * (kWriteCost + (reads * kReadCost))));
    };

    const double idle =
        std::max(1.0, real(kSumsThatHideLatency) / real(plan.tile_height * vectors_));
    const double depth_blocks = std::ceil(depth / real(plan.depth));
    const double steps = depth + (depth_blocks * kStepsPerTile);
    const double cycles =
        (rows * columns * points_ * ((steps * idle / 2) + kResultCost) / real(lanes_)) +
        (rows * columns * depth_blocks * round_trip / 2) +
        operand(Shared::kImage, rows * depth, image_cost_, column_blocks) +
        operand(Shared::kFilter, columns * depth, filter_cost_, row_blocks);
    const double tasks = batch_ * row_blocks * column_blocks;
    return batch_ * cycles * padded(tasks, kWorkers) / tasks;
  }

  const Machine& machine_;
  std::vector<ToomCook> axes_;
  int64_t lanes_, panel_width_, vectors_;
  double batch_;
  SymInt rows_, depth_, columns_;
  double points_ = 1, image_cost_, filter_cost_;
  bool runs_along_rows_;
};

double direct_cycles(const Correlation& match, const Machine& machine) {
  SymInt terms = match.batch.extent() * Flattened{match.rows}.extent() *
                 Flattened{match.depth}.extent() * match.columns.extent();
  for (const Window& window : match.windows)
    terms *= extent_of(window.position) * extent_of(window.tap);
  return real(terms) / real(2 * machine.lanes(kFloat32));
}

}  // namespace

std::optional<WinogradPlan> plan_winograd(const Correlation& match, const Machine& machine) {
  const double direct = direct_cycles(match, machine);
  if (direct < kFewestCycles) return std::nullopt;
  std::optional<WinogradPlan> best;
  for (unsigned wide = 0; wide < 1U << match.windows.size(); ++wide) {
    std::vector<ToomCook> axes;
    for (const auto [axis, window] : llvm::enumerate(match.windows))
      axes.push_back(best_split(window, (wide >> axis & 1) != 0 ? 6 : 4));
    WinogradPlan plan = Products(match, machine, std::move(axes)).best_plan();
    if (plan.cycles < (best ? best->cycles : direct / kLeastGain)) best = std::move(plan);
  }
  return best;
}

}  // namespace weft::codegen::cpu
