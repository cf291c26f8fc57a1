#include "weft/codegen/nvptx/grid.h"

#include <bit>

#include <llvm/ADT/STLExtras.h>

namespace weft::codegen::nvptx {
namespace {

/// In additions, for all the copies of an unrolled body.
constexpr int64_t kLongestBody = 2048;
constexpr int64_t kMostCopies = 32;
/// What a thread may hold of its operands: a quarter of the registers that it can have.
constexpr int64_t kMostBytesHeld = 256;
/// A thread unrolls its own reductions up to this length.
constexpr double kLongestUnrolledReduction = 32;

/// The element sizes of the loads that read the most elements, and of stores that write as many.
struct LargestAccesses {
  int64_t loaded_bytes = 0;
  int64_t widest = 1;

  LargestAccesses(const Formula& formula, const Stores& stores) {
    double most = 0;
    const auto note = [&](int64_t buffer, const Index& offset, bool is_load) {
      const double count = formula.variables.count(formula.variables.used_by(offset));
      if (count < most) return;
      if (count > std::exchange(most, count)) std::tie(loaded_bytes, widest) = std::pair(0, 1);
      const int64_t bytes = size_of(formula.buffers[buffer].dtype);
      widest = std::max(widest, bytes);
      loaded_bytes += is_load ? std::max<int64_t>(bytes, 4) : 0;
    };
    llvm::SmallVector<int64_t> seen;
    for (const Expr* expr : formula.expressions(stores)) {
      if (expr->kind != Expr::Kind::kLoad) continue;
      // Passes over a row share what they read.
      note(expr->code, expr->index, !llvm::is_contained(seen, expr->code));
      seen.push_back(expr->code);
    }
    for (const Store& store : stores) note(store.buffer, store.offset, false);
  }
};

}  // namespace

Grid::Grid(Formula& formula) : formula_(formula) {
  phase_.thread = formula.variables.add(kBlockThreads);
  phase_.moment = formula.variables.add(2);
}

int Grid::add_shared(DType dtype, int64_t elements) {
  return phase_.local_buffers.emplace_back(
      formula_.add_buffer(KernelBuffer::Space::kShared, dtype, elements));
}

int Grid::add_registers(DType dtype, int64_t elements) {
  return phase_.local_buffers.emplace_back(
      formula_.add_buffer(KernelBuffer::Space::kRegisters, dtype, elements));
}

const Expr* Grid::read(int buffer, const Index& offset) const {
  return formula_.load(buffer, offset, {phase_.moment});
}

Statements Grid::for_each_block(const Index& counter, Statements body) {
  phase_.useful_workers = sym::max(phase_.useful_workers, span(counter) * kBlockThreads);
  if (counter.is_constant()) return {If{{-worker()}, std::move(body)}};
  return {Loop{counter, worker(), extent_of(counter), std::move(body), {}, workers()}};
}

Statements Grid::for_each_block(const Flattened& counters, Statements body) {
  const Index task = formula_.variables.add(counters.extent());
  Substitution position;
  counters.bind(task, position);
  for (const Index& counter : counters.counters)
    body = {Let{counter, position[id_of(counter)], std::move(body)}};
  return for_each_block(task, std::move(body));
}

Statements Grid::for_each_thread(const Index& counter, Statements body) {
  const Index task = formula_.variables.add(sym::ceil_divide(span(counter), kBlockThreads));
  const Slot own(task * kBlockThreads + thread(), 0, span(counter));
  return for_each_block(task, {If{{own.guard}, {Let{counter, own.position, std::move(body)}}}});
}

void Grid::set_loops(const Expr* expr, ReductionLoops loops) {
  phase_.reductions[expr] = std::move(loops);
}

void Grid::reduce_serially(const Stores& stores) {
  for (const Expr* expr : formula_.expressions(stores)) {
    if (expr->kind != Expr::Kind::kReduce) continue;
    ReductionLoops loops{order_ranges(formula_, expr)};
    const auto is_fixed = [](const Range& range) { return range.count.is_constant(); };
    const auto reduces = [](const Expr* part) { return part->kind == Expr::Kind::kReduce; };
    if (llvm::all_of(loops.ranges, is_fixed) &&
        llvm::none_of(formula_.expressions(expr->operands[0]), reduces) &&
        formula_.variables.count(passes::bound_by(expr)) <= kLongestUnrolledReduction)
      loops.unrolled = passes::bound_by(expr);
    phase_.reductions.try_emplace(expr, std::move(loops));
  }
}

Phase Grid::finish(Statements body, std::string summary) {
  phase_.body = std::move(body);
  phase_.summary = std::move(summary);
  return std::move(phase_);
}

Shape without_constants(const Shape& counters) {
  Shape result;
  llvm::copy_if(counters, std::back_inserter(result),
                [](const Index& counter) { return !counter.is_constant(); });
  return result;
}

Statements in_order(std::initializer_list<Statements> parts) {
  Statements all;
  for (const Statements& part : parts) append(all, part);
  return all;
}

Statements unroll(const Shape& counters, Statements body, bool interleaves) {
  for (const Index& counter : llvm::reverse(counters))
    body = {Unrolled{counter, std::move(body), interleaves}};
  return body;
}

int64_t power_of_two_above(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max<int64_t>(value, 1)));
}

int64_t power_of_two_below(int64_t value) {
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(value, 1)));
}

Slot::Slot(const Index& group, const Index& lane, const SymInt& count)
    : position(group * span(lane) + lane) {
  if (count % span(lane) == 0) {
    const SymInt last = count / span(lane) - 1;
    clamped = sym::min(group, last) * span(lane) + lane;
    guard = last - group;
  } else {
    clamped = sym::min(position, count - 1);
    guard = count - 1 - position;
  }
}

Statements write_once(const Formula& formula, llvm::ArrayRef<Store> original,
                      llvm::ArrayRef<Store> stores, const Substitution& position) {
  Stores everywhere;
  Statements guarded;
  for (const auto [before, store] : llvm::zip_equal(original, stores)) {
    Shape guards;
    for (const auto& [counter, value] : position) {
      if (!counters_of(formula, before)[counter]) guards.push_back(-value);
    }
    if (guards.empty()) {
      everywhere.push_back(store);
    } else {
      guarded.emplace_back(If{guards, {Stores{store}}});
    }
  }
  return in_order({guarded, {everywhere}});
}

int64_t access_width(const Formula& formula, const Stores& stores) {
  return std::min(kWidestAccess / LargestAccesses(formula, stores).widest,
                  most_copies(formula, stores));
}

int64_t most_copies(const Formula& formula, const Stores& stores) {
  int64_t cost = 1;
  for (const Expr* expr : formula.expressions(stores)) {
    cost += own_cost(expr);
    if (expr->kind != Expr::Kind::kReduce) continue;
    for (const Expr* inner : formula.expressions(expr->operands[0])) {
      if (inner->kind == Expr::Kind::kReduce && (inner->free & passes::bound_by(expr)).any())
        cost += kLongestBody / 8;
    }
  }
  const int64_t bytes = std::max<int64_t>(LargestAccesses(formula, stores).loaded_bytes, 1);
  return power_of_two_below(
      std::min({kMostCopies, kLongestBody / cost, std::max<int64_t>(kMostBytesHeld / bytes, 4)}));
}

int64_t distance(const Formula& formula, const Index& offset, const Index& counter) {
  const std::optional<Index> stride = formula.variables.stride(offset, counter);
  return stride && *stride != 0 ? std::abs(sym::estimate(*stride)) : int64_t{1} << 40;
}

const Expr* as_value(Formula& formula, const Index& index) {
  return formula.make({.kind = Expr::Kind::kIndex, .dtype = kInt64, .index = index});
}

}  // namespace weft::codegen::nvptx
