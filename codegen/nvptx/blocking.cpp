// Times are in cycles of one multiprocessor of an H100.

#include "weft/codegen/nvptx/blocking.h"

namespace weft::codegen::nvptx {
namespace {

constexpr int64_t kShallowestPiece = 64;
/// Pieces need memory, which only few results are worth.
constexpr int64_t kFewResults = kMultiprocessors * 128 * 128;
/// How many bytes of the next tiles a block holds in registers.
constexpr int64_t kMostBytesAhead = int64_t{16} << 10;
constexpr int64_t kMultiprocessorSharedBytes = int64_t{227} << 10;

constexpr double kMemoryLatency = 800;
constexpr double kBarrierTime = 60;
constexpr double kLaunchTime = 3500;
/// From the L2 cache: for one multiprocessor, and for all.
constexpr double kOwnBytesPerCycle = 48;
constexpr double kAllBytesPerCycle = 4400;
constexpr double kSharedBytesPerCycle = 128;
constexpr double kInstructionsPerCycle = 128;

llvm::SmallVector<int64_t, 8> doublings(int64_t from, int64_t to) {
  llvm::SmallVector<int64_t, 8> all;
  for (; from <= to; from *= 2) all.push_back(from);
  return all;
}

std::vector<Tile> tiles_of(Unit unit, int64_t most_sums) {
  std::vector<Tile> all;
  const int64_t units = kBlockThreads / std::to_underlying(unit);
  // The sides of one unit's part, and the depth of one slice.
  const auto [shortest, longest, shallowest] =
      unit == Unit::kThread ? std::array{1, 8, 4} : std::array{16, 64, 16};
  for (const int64_t slices : doublings(1, 8)) {
    for (const int64_t across : doublings(1, std::min<int64_t>(units / slices, 32))) {
      const int64_t down = units / slices / across;
      for (const int64_t rows : doublings(shortest * down, longest * down)) {
        for (const int64_t columns : doublings(shortest * across, longest * across)) {
          for (const int64_t depth : doublings(std::max<int64_t>(shallowest * slices, 16), 128)) {
            const Tile tile{unit, rows, columns, depth, down, across};
            if (std::min(rows, columns) >= 16 && tile.sums_per_thread() <= most_sums)
              all.push_back(tile);
          }
        }
      }
    }
  }
  return all;
}

class Model {
 public:
  Model(const Formula& formula, const ProductSize& size) : size_(size) {
    for (const bool is_left : {true, false}) {
      for (const Operand& operand : is_left ? size.left : size.right)
        inputs_.push_back({operand, is_left, most_copies(formula, {{0, 0, operand.value}})});
    }
  }

  void consider(const Tile& tile) {
    const Step step = step_of(tile);
    const bool has_few_results = size_.batch * size_.rows * size_.columns < kFewResults;
    const int64_t most_pieces = has_few_results ? size_.depth / kShallowestPiece : 1;
    for (int64_t pieces = 1; pieces == 1 || pieces <= most_pieces;
         pieces += ceil_divide(pieces, 3)) {
      const int64_t steps = ceil_divide(size_.depth, tile.depth * pieces);
      for (const int64_t stages : {1, 2, 3, 4, 6, 8}) {
        const Blocking blocking{tile, size_.is_depth_known ? std::min(stages, steps) : stages,
                                pieces};
        const double cycles = time(blocking, step, steps);
        if (cycles < least_) std::tie(least_, best_) = std::pair(cycles, blocking);
      }
    }
  }

  const Blocking& best() const { return best_; }

 private:
  struct Input {
    const Operand& operand;
    bool is_left;
    int64_t most_copies;
  };

  /// What a block does for one tile of the depth.
  struct Step {
    double arithmetic = 0, shared_traffic = 0, bytes_read = 0, instructions = 0;
    int64_t bytes_staged = 0, bytes_held = 0;
  };

  Step step_of(const Tile& tile) const {
    Step step;
    const double speed =
        tile.unit == Unit::kWarp ? 1200 : 440.0 / std::max(size_of(size_.dtype), 4);
    step.arithmetic = static_cast<double>(tile.rows * tile.columns * tile.depth) / speed;
    for (const auto& [operand, is_left, most_copies] : inputs_) {
      const int64_t side = is_left ? tile.rows : tile.columns;
      const int64_t elements = side * tile.depth;
      const int64_t bytes = elements * size_of(operand.value->dtype);
      // Threads that read the same address share the access.
      const double readers = static_cast<double>(is_left ? tile.across : tile.down) *
                             (tile.unit == Unit::kThread ? 0.5 : 1);
      const int64_t runs = elements / operand.run_length(elements);
      step.bytes_staged += tile.form_for(operand, side).bytes();
      step.shared_traffic += static_cast<double>(bytes) * (readers + 1);
      step.bytes_read += static_cast<double>(operand.is_contiguous ? bytes : 16 * runs);
      step.instructions += static_cast<double>(runs * (operand.is_copied(elements) ? 8 : 12));
      if (!operand.is_copied(elements))
        step.bytes_held += runs * std::max<int64_t>(bytes / runs, 4);
      if (runs > kBlockThreads * std::min<int64_t>(most_copies, 16)) step.bytes_held = INT32_MAX;
    }
    return step;
  }

  double time(const Blocking& blocking, const Step& step, int64_t steps) const {
    const auto& [tile, stages, pieces] = blocking;
    const int64_t merged =
        tile.slices() > 1 ? tile.slices() * tile.merging_form(size_.dtype).bytes() : 0;
    const int64_t shared = (stages * step.bytes_staged) + merged;
    if (shared > kSharedBytes || step.bytes_held > kMostBytesAhead) return HUGE_VAL;

    const int64_t blocks = size_.batch * pieces * ceil_divide(size_.rows, tile.rows) *
                           ceil_divide(size_.columns, tile.columns);
    const int64_t turns = ceil_divide(blocks, kMultiprocessors);
    const auto resident = static_cast<double>(std::min(
        {turns, kMultiprocessorSharedBytes / shared, tile.sums_per_thread() < 64 ? 2L : 1L}));
    const double bandwidth =
        std::min(kOwnBytesPerCycle,
                 kAllBytesPerCycle / static_cast<double>(std::min(blocks, kMultiprocessors)));
    const double issuing = step.instructions / kInstructionsPerCycle;
    const double computing = std::max(step.arithmetic, step.shared_traffic / kSharedBytesPerCycle);
    const double reading = step.bytes_read / bandwidth;
    const double busy = std::max(computing + issuing + (kBarrierTime / resident), reading);

    int64_t ahead = Pipeline::lookahead(steps, stages);
    if (step.bytes_held > 0) ahead = std::min<int64_t>(ahead, 1);
    const double fetch = (kMemoryLatency + reading) / resident;
    const double each = ahead == 0       ? busy + fetch
                        : ahead == steps ? busy
                                         : std::max(busy, fetch / static_cast<double>(ahead));
    const double ends = (ahead > 0 ? fetch : 0) +
                        (static_cast<double>(tile.rows * tile.columns) / 12) +
                        (2 * static_cast<double>(merged) / kSharedBytesPerCycle);
    const auto stored = static_cast<double>(size_.batch * size_.rows * size_.columns * pieces *
                                            size_of(size_.dtype));
    return (static_cast<double>(turns) * ((static_cast<double>(steps) * each) + ends)) +
           (pieces > 1 ? kLaunchTime + (2 * stored / kAllBytesPerCycle) : 0);
  }

  const ProductSize& size_;
  std::vector<Input> inputs_;
  double least_ = HUGE_VAL;
  /// This fits any operands.
  Blocking best_{size_.uses_tensor_cores ? Tile{Unit::kWarp, 32, 64, 16, 2, 4}
                                         : Tile{Unit::kThread, 16, 16, 16, 16, 16}};
};

}  // namespace

Blocking choose_blocking(const Formula& formula, const ProductSize& size) {
  Model model(formula, size);
  const Unit unit = size.uses_tensor_cores ? Unit::kWarp : Unit::kThread;
  const int64_t most_sums = size_of(size.dtype) <= 4 ? 64 : 16;
  for (const Tile& tile : tiles_of(unit, std::min(most_sums, size.most_sums))) model.consider(tile);
  return model.best();
}

}  // namespace weft::codegen::nvptx
