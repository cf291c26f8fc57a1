#include "weft/codegen/cpu/tiling.h"

#include <llvm/ADT/STLExtras.h>

namespace weft::codegen::cpu {

/// Each is an argument of the kernel.
constexpr size_t kMostCachedColumns = 8;

int64_t tallest_tile(const Machine& machine, int64_t vectors, int64_t spare) {
  // More than eight rows would run out of registers for their addresses.
  return std::clamp<int64_t>((machine.vector_registers - spare) / vectors, 1,
                             vectors == 1 ? 12 : 8);
}

int64_t tile_height(const SymInt& rows, int64_t tallest) {
  if (!rows.is_constant()) return tallest;
  const auto cost = [&](int64_t height) {
    return static_cast<double>(sym::round_up(rows, height).constant()) *
           (1 + (0.5 / static_cast<double>(height)));
  };
  return std::ranges::min(std::views::iota(int64_t{1}, tallest + 1) | std::views::reverse, {},
                          cost);
}

int64_t even_piece(int64_t whole, int64_t most, int64_t unit) {
  const int64_t units = llvm::divideCeilSigned(whole, unit);
  const int64_t pieces = llvm::divideCeilSigned(units, std::max<int64_t>(most / unit, 1));
  return llvm::divideCeilSigned(units, std::max<int64_t>(pieces, 1)) * unit;
}

Flattened DepthBlocks::counters() const {
  Flattened all;
  for (const Range& range : ranges) {
    if (!range.variable.is_constant()) all.counters.push_back(range.variable);
  }
  return all;
}

DepthBlocks cut_depth(passes::Variables& variables, llvm::ArrayRef<Range> ranges, int64_t room,
                      int64_t unit) {
  DepthBlocks blocks{.ranges = {ranges.begin(), ranges.end()}};
  const SymInt terms = blocks.counters().extent();
  if (sym::estimate(terms) <= room) return blocks;
  size_t cut = ranges.size() - 1;
  for (; cut > 0 && estimate_extent(ranges[cut].variable) <= room; --cut)
    room /= estimate_extent(ranges[cut].variable);
  Flattened outer;
  for (const Range& range : ranges.take_front(cut)) {
    if (range.count != extent_of(range.variable)) return blocks;
    outer.counters.push_back(range.variable);
  }

  const Range& whole = ranges[cut];
  const int64_t length =
      even_piece(estimate_extent(whole.variable), room, cut + 1 == ranges.size() ? unit : 1);
  const SymInt pieces = sym::ceil_divide(extent_of(whole.variable), length);
  blocks.block = variables.add(sym::max(outer.extent() * pieces, 1));
  const Index within = variables.add(length);
  const Index start = blocks.block % pieces * length;
  outer.bind(blocks.block / pieces, blocks.position);
  blocks.position[id_of(whole.variable)] = start + within;
  blocks.ranges.erase(blocks.ranges.begin(), blocks.ranges.begin() + cut);
  blocks.ranges.front() = {within, clipped(length, whole.count, start)};
  for (Range& range : blocks.ranges) range.count = passes::substitute(range.count, blocks.position);
  // A sum of nothing still has one block, which must read nothing.
  Range* const looped =
      llvm::find_if(blocks.ranges, [](const Range& range) { return range.variable != 0; });
  if (!terms.is_constant() && looped != blocks.ranges.end())
    looped->count = sym::min(looped->count, terms);
  return blocks;
}

Statements cache_columns(const Context& context, Stores& stores, const Range& column,
                         const Shape& enclosing) {
  Formula& formula = context.formula;
  const VariableSet visible = formula.variables.used_by(followed_by(enclosing, {column.variable}));
  Block fill{{column}, {}, enclosing};
  Formula::Replacements cached;
  for (const Expr* user : formula.expressions(stores)) {
    for (const Expr* value : user->operands) {
      if (passes::contains(visible, user->free) || !passes::contains(visible, value->free) ||
          value->kind != Expr::Kind::kApply || column.variable.is_constant() ||
          !value->free[id_of(column.variable)] || cached.contains(value) ||
          cached.size() == kMostCachedColumns)
        continue;
      const int buffer = formula.add_buffer(KernelBuffer::Space::kScratch, value->dtype,
                                            extent_of(column.variable));
      fill.stores.push_back({buffer, column.variable, value});
      cached[value] = formula.load(buffer, column.variable, enclosing);
    }
  }
  formula.replace(stores, cached);
  return cached.empty() ? Statements() : schedule_block(context, std::move(fill));
}

Index in_next_step(const Index& index, Shape counters) {
  llvm::erase(counters, Index(0));
  const Flattened loops{counters};
  passes::Substitution next;
  loops.bind(loops.position() + 1, next);
  return passes::substitute(index, next);
}

const Expr* accumulated(Formula& formula, const Index& block, const Expr* sum, const Expr* total) {
  if (block.is_constant()) return sum;
  const Expr* is_later = inside(formula, {block - 1});
  return formula.apply(ScalarOp::kWhere, sum->dtype,
                       {is_later, formula.apply(ScalarOp::kAdd, sum->dtype, {sum, total}), sum});
}

}  // namespace weft::codegen::cpu
