#include "weft/codegen/access.h"

#include <numeric>

#include <llvm/ADT/STLExtras.h>

namespace weft::codegen {

int64_t common_factor(const Index& index) {
  int64_t factor = std::abs(index.constant());
  for (const sym::Term& term : index.terms()) factor = std::gcd(factor, term.coefficient);
  return factor;
}

const Expr* largest_load(const Formula& formula, const Expr* root) {
  const Expr* largest = nullptr;
  double most = 0;
  for (const Expr* expr : formula.expressions(root)) {
    if (expr->kind != Expr::Kind::kLoad) continue;
    const double count = formula.variables.count(formula.variables.used_by(expr->index));
    if (count > most) std::tie(largest, most) = std::pair(expr, count);
  }
  return largest;
}

Shape order_by_stride(const Formula& formula, Shape counters, const Index& offset) {
  const auto distance = [&](const Index& counter) {
    const std::optional<Index> stride = formula.variables.stride(offset, counter);
    if (!stride || *stride == 0) return std::numeric_limits<int64_t>::max();
    return std::abs(sym::estimate(*stride));
  };
  std::ranges::stable_sort(counters, std::greater(), distance);
  return counters;
}

llvm::SmallVector<Range, 2> order_ranges(const Formula& formula, const Expr* reduction) {
  llvm::SmallVector<Range, 2> ranges(reduction->ranges.begin(), reduction->ranges.end());
  const Expr* load = largest_load(formula, reduction);
  if (load == nullptr || info(reduction->reducer()).gives_index) return ranges;
  const Shape order = order_by_stride(
      formula, llvm::map_to_vector(ranges, [](const Range& r) { return r.variable; }), load->index);
  std::ranges::sort(ranges, {}, [&](const Range& range) {
    return llvm::find(order, range.variable) - order.begin();
  });
  return ranges;
}

SymInt Flattened::extent() const {
  SymInt count = 1;
  for (const Index& counter : counters) count *= extent_of(counter);
  return count;
}

Index Flattened::position() const {
  Index position;
  for (const Index& counter : counters) position = position * extent_of(counter) + counter;
  return position;
}

void Flattened::bind(const Index& position, passes::Substitution& substitution) const {
  Index rest = position;
  for (const Index& counter : llvm::reverse(counters)) {
    substitution[id_of(counter)] = counter == counters.front() ? rest : rest % extent_of(counter);
    rest = rest / extent_of(counter);
  }
}

VariableSet counters_of(const Formula& formula, const Store& store) {
  return formula.variables.used_by(store.offset) | store.value->free;
}

VariableSet ragged_counters(const Formula& formula, llvm::ArrayRef<Store> stores) {
  VariableSet counters;
  for (const Expr* expr : formula.expressions(stores)) {
    for (const Range& range : expr->ranges) counters |= formula.variables.used_by(range.count);
  }
  return counters;
}

std::vector<VariableSet> hoisted_levels(const Formula& formula, const VariableSet& counters,
                                        llvm::ArrayRef<Store> stores) {
  std::vector<VariableSet> levels;
  const auto note = [&](VariableSet level) {
    level &= counters;
    if (level != counters && !llvm::is_contained(levels, level)) levels.push_back(level);
  };
  for (const Expr* expr : formula.expressions(stores)) {
    if (expr->kind == Expr::Kind::kReduce) note(expr->free);
  }
  for (const Store& store : stores) note(counters_of(formula, store));
  return levels;
}

}  // namespace weft::codegen
