#include <llvm/ADT/STLExtras.h>

#include "weft/codegen/nvptx/schedules.h"
#include "weft/runtime/check.h"

namespace weft::codegen::nvptx {
namespace {

/// Along a shorter axis, the cache gathers a transposed operand well enough.
constexpr int64_t kShortestTransposed = 16;
constexpr int64_t kSmallTile = 32;
constexpr int64_t kLargeTile = 64;

/// Each thread takes a run of neighbours in the first result. Any left over go one by one.
Phase in_runs(Formula& formula, const Nest& nest, const Flattened& elements) {
  Grid grid(formula);
  const auto pass = [&](const Index& first, const SymInt& runs, int64_t width) -> Statements {
    if (runs == 0) return {};
    const Index run = formula.variables.add(runs);
    const Index lane = formula.variables.add(width);
    Substitution position;
    elements.bind(first + run * width + lane, position);
    Stores stores = nest.stores;
    formula.substitute(stores, position);
    return grid.for_each_thread(
        run, {Unrolled{lane, write_once(formula, nest.stores, stores, position)}});
  };
  const SymInt count = elements.extent();
  const int64_t width = access_width(formula, nest.stores);
  Statements body =
      in_order({pass(0, count / width, width), pass(count / width * width, count % width, 1)});
  return grid.finish(std::move(body), concat(width, " elements for each thread"));
}

/// Loads that lie along `read_along` in memory, whereas the result lies along `written_along`.
struct Transposition {
  Index read_along{}, written_along{};
  std::vector<const Expr*> loads{};
  int64_t element_bytes = 0;

  bool fits(int64_t side) const { return side * (side + 4) * element_bytes <= kSharedBytes; }
};

Transposition find_transposition(const Formula& formula, const Nest& nest,
                                 const Flattened& elements) {
  const auto is_long = [](const Index& counter) {
    return estimate_extent(counter) >= kShortestTransposed;
  };
  if (elements.counters.empty() || !is_long(elements.counters.back())) return {};
  Transposition found{.written_along = elements.counters.back()};
  for (const Expr* load : formula.expressions(nest.stores)) {
    if (load->kind != Expr::Kind::kLoad ||
        load->free != formula.variables.used_by(nest.variables) ||
        !formula.variables.stride(load->index, found.written_along) ||
        distance(formula, load->index, found.written_along) < kShortestTransposed)
      continue;
    const Index along = order_by_stride(formula, elements.counters, load->index).back();
    if (!is_long(along) || distance(formula, load->index, along) != 1 ||
        (!found.loads.empty() && along != found.read_along))
      continue;
    found.element_bytes += size_of(load->dtype);
    if (!found.fits(kSmallTile)) break;
    found.read_along = along;
    found.loads.push_back(load);
  }
  return found;
}

/// Each block turns a square tile in shared memory, so that reads and writes are both coalesced.
Phase in_tiles(Formula& formula, const Nest& nest, const Flattened& elements,
               const Transposition& turn) {
  Grid grid(formula);
  const bool is_large =
      turn.fits(kLargeTile) && sym::estimate(elements.extent()) >= 16 * kBusyThreads &&
      most_copies(formula, nest.stores) >= kLargeTile * kLargeTile / kBlockThreads &&
      std::min(estimate_extent(turn.read_along), estimate_extent(turn.written_along)) >= kLargeTile;
  const int64_t side = is_large ? kLargeTile : kSmallTile;

  Flattened others = elements;
  llvm::erase_if(others.counters, [&](const Index& counter) {
    return counter == turn.read_along || counter == turn.written_along;
  });
  const SymInt read_tiles = sym::ceil_divide(extent_of(turn.read_along), side);
  const SymInt written_tiles = sym::ceil_divide(extent_of(turn.written_along), side);
  const Index task = formula.variables.add(others.extent() * read_tiles * written_tiles);
  const auto along_reads = [&](const Index& offset) {
    return Slot(task / written_tiles % read_tiles * side + offset, 0, extent_of(turn.read_along));
  };
  const auto along_writes = [&](const Index& offset) {
    return Slot(task % written_tiles * side + offset, 0, extent_of(turn.written_along));
  };
  const auto at = [&](const Index& read, const Index& written) {
    Substitution position{{id_of(turn.read_along), read}, {id_of(turn.written_along), written}};
    others.bind(task / written_tiles / read_tiles, position);
    return position;
  };

  const Index step = formula.variables.add(side * side / kBlockThreads);
  const Index near = grid.thread() % side;
  const Index far = (step * kBlockThreads + grid.thread()) / side;
  Stores staged;
  Formula::Replacements turned;
  for (const Expr* load : turn.loads) {
    // One more bank for each row spreads a column over all banks.
    const int64_t pitch = side + std::max(4 / size_of(load->dtype), 1);
    const int tile = grid.add_shared(load->dtype, side * pitch);
    staged.push_back({tile, far * pitch + near, load});
    turned[load] = grid.read(tile, near * pitch + far);
  }
  formula.substitute(staged, at(along_reads(near).clamped, along_writes(far).clamped));

  Stores stores = nest.stores;
  const Substitution position = at(along_reads(far).position, along_writes(near).position);
  formula.replace(stores, turned);
  formula.substitute(stores, position);
  const If write{{along_reads(far).guard, along_writes(near).guard},
                 write_once(formula, nest.stores, stores, position)};
  Statements body = grid.for_each_block(
      task, {Unrolled{step, {staged}}, Barrier{}, Unrolled{step, {write}}, Barrier{}});
  return grid.finish(std::move(body), concat("transposed in ", side, "x", side, " tiles"));
}

}  // namespace

Phase schedule_elementwise(Formula& formula, const Nest& nest) {
  const Flattened elements{order_by_stride(formula, nest.variables, nest.stores[0].offset)};
  const Transposition turn = find_transposition(formula, nest, elements);
  return turn.loads.empty() ? in_runs(formula, nest, elements)
                            : in_tiles(formula, nest, elements, turn);
}

}  // namespace weft::codegen::nvptx
