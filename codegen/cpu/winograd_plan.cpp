// Prices the ways to run a correlation, in cycles of one core.

#include <cmath>
#include <numeric>

#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/cpu/winograd.h"

namespace weft::codegen::cpu {
namespace {

// For each transformed vector.
constexpr double kImageCost = 4;
constexpr double kFilterCost = 2.1;
constexpr double kResultCost = 4.5;
constexpr double kGatherCostPerLane = 3;

/// For each byte that is written past a cache and read back.
constexpr double kCostPastL1 = 0.04;
constexpr double kCostPastL2 = 0.06;
constexpr double kL1Bytes = 32 << 10;

/// Starting and storing a register tile takes as long as this many of its steps.
constexpr double kStepsPerTile = 7;
/// Workers that share a block of rows each transform it. There may be about this many.
constexpr double kWorkers = 2;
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
      taps_ *= real(axis.taps);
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
    plan.tile_height = tile_height(rows_, tallest_tile(machine_, vectors_, vectors_ + 1));
    const int64_t row_unit =
        runs_along_rows_ ? std::lcm(plan.tile_height, lanes_) : plan.tile_height;
    for (const int64_t rows : {6, 12, 18, 24, 36, 48, 72, 96, 192}) {
      plan.rows = even_piece(sym::estimate(rows_), rows, row_unit);
      for (const int64_t panels : {1, 2, 4, 8, 16, 32}) {
        plan.panels = even_piece(sym::estimate(sym::ceil_divide(columns_, panel_width_)), panels);
        for (const int64_t depth : {16, 32, 64, 128}) {
          plan.depth = even_piece(sym::estimate(depth_), depth);
          plan.cycles = price(plan);
          if (plan.cycles < best.cycles) best = plan;
        }
      }
    }
    return best;
  }

 private:
  double price(const WinogradPlan& plan) const {
    const double rows = padded(real(rows_), real(plan.tile_height));
    const double width = real(panel_width_);
    const double columns = padded(real(columns_), width);
    const double depth = real(depth_);
    const double row_blocks = std::ceil(rows / real(plan.rows));
    const double depth_blocks = std::ceil(depth / real(plan.depth));
    const double groups = std::max(std::ceil(columns / width / real(plan.panels)),
                                   std::min(kWorkers / (batch_ * row_blocks), columns / width));

    const auto spilled = [](double elements, double cache) {
      return 4 * std::clamp((5 * elements / cache) - 0.6, 0.0, 1.0);
    };
    const double kept_columns = depth_blocks > 1 ? real(plan.panels) * width : width;
    const double past_l2 =
        kCostPastL2 * spilled(points_ * real(plan.rows) * (real(plan.depth) + kept_columns),
                              real(machine_.l2_bytes));
    // A line of the transformed filter, and the taps that it is made of.
    const double line = real(axes_.back().points()) + taps_;
    const double past_l1 = kCostPastL1 * spilled(line * real(plan.depth) * width, 2 * kL1Bytes);

    const double idle =
        std::max(1.0, real(kSumsThatHideLatency) / real(plan.tile_height * vectors_));
    const double steps = depth + (depth_blocks * kStepsPerTile);
    return batch_ * points_ *
           ((rows * columns * ((steps * idle / 2) + kResultCost) / real(lanes_)) +
            (rows * columns * depth_blocks * past_l2 / 2) +
            (rows * depth * groups * (image_cost_ + past_l2)) +
            (columns * depth * row_blocks * (filter_cost_ + past_l1)));
  }

  const Machine& machine_;
  std::vector<ToomCook> axes_;
  int64_t lanes_, panel_width_, vectors_;
  double batch_;
  SymInt rows_, depth_, columns_;
  double points_ = 1, taps_ = 1, image_cost_, filter_cost_;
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
