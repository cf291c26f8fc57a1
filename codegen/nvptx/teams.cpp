#include "weft/codegen/nvptx/teams.h"

#include "weft/runtime/check.h"

namespace weft::codegen::nvptx {
namespace {

/// How many elements a tensor is assumed to have when only the length of its rows is unknown.
constexpr int64_t kAssumedElements = int64_t{1} << 20;
/// Enough loads in flight for one thread.
constexpr int64_t kUsualCopies = 16;
/// A thread walks this many elements in the time that another launch would take.
constexpr int64_t kLongestWalk = 64;
/// This many threads side by side use whole sectors of memory.
constexpr int64_t kFewestNeighbours = 8;

}  // namespace

RowShape::RowShape(const SymInt& row_count, const SymInt& row_length, bool lie_along_memory)
    : rows(std::max<int64_t>(sym::estimate(row_count), 1)),
      length(sym::estimate(row_length)),
      is_along(lie_along_memory) {
  if (row_count.is_constant() && !row_length.is_constant())
    length = std::max(length, kAssumedElements / rows);
}

Team RowShape::choose_team(int64_t width, int64_t most_copies) const {
  const int64_t runs = ceil_divide(length, width);
  int64_t size = 1;
  int64_t largest = std::min(power_of_two_above(runs), kBlockThreads);
  if (is_along) {
    size = power_of_two_above(ceil_divide(length, std::min(most_copies, kUsualCopies)));
    size = std::min(std::max(size, kFewestNeighbours), largest);
    // A single warp needs no barrier.
    if (size > kWarpSize && length <= kWarpSize * most_copies) size = kWarpSize;
  } else {
    largest = std::min(power_of_two_below(runs / kFewestNeighbours),
                       kBlockThreads / std::min(power_of_two_above(rows), kWarpSize));
  }
  while (size < largest && rows * size < kBusyThreads) size *= 2;
  return {size, is_along ? 1 : kBlockThreads / size};
}

int64_t RowShape::pieces(Team team) const {
  const int64_t walk = length / team.size;
  if (walk <= kLongestWalk || rows * team.size >= kBusyThreads) return 1;
  return std::min(4 * kBusyThreads / (rows * team.size), walk / kUsualCopies);
}

Teams::Teams(Grid& grid, const Flattened& rows, Team team, int64_t width)
    : grid_(grid),
      team_(team),
      member_(grid.formula().variables.add(team.size)),
      task_(grid.formula().variables.add(
          sym::ceil_divide(rows.extent() / width, kBlockThreads / team.size))),
      group_(grid.formula().variables.add(rows.extent() / width)),
      lane_(grid.formula().variables.add(width)),
      own_(task_ * (kBlockThreads / team.size) +
               grid.thread() / (team.size * team.stride) * team.stride +
               grid.thread() % team.stride,
           0, rows.extent() / width) {
  rows.bind(group_ * width + lane_, position_);
}

Statements Teams::for_each_row(Statements body) const {
  body = {Let{group_, own_.clamped, {Unrolled{lane_, std::move(body)}}}};
  return grid_.for_each_block(
      task_, {Let{member_, grid_.thread() / team_.stride % team_.size, std::move(body)}});
}

std::string Teams::summary() const {
  if (team_.size == 1) return "a thread for each result";
  return concat(team_.size, " threads for each ", team_.stride == 1 ? "row" : "column");
}

}  // namespace weft::codegen::nvptx
