#include "weft/codegen/cpu/row_prefetch.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLExtras.h>

namespace weft::codegen::cpu {

std::vector<Prefetch> NextRow::prefetches(const VariableSet& along) const {
  if (row.is_constant()) return {};
  const Formula& formula = context.formula;
  std::vector<Prefetch> all;
  const auto fetch = [&](int buffer, const Index& offset, bool for_writing) {
    const VariableSet used = formula.variables.used_by(offset);
    bool is_gathered = false;
    formula.for_each_input(offset, [&](const Expr*) { is_gathered = true; });
    if (formula.buffers[buffer].space != KernelBuffer::Space::kCaller ||
        llvm::is_contained(context.phase.streamed, buffer) || !used[id_of(row)] ||
        (used & along).none() || !passes::contains(around | along, used) || is_gathered ||
        sym::count_divisions(offset) > 0) {
      return;
    }
    all.push_back({buffer, passes::substitute(offset, {{id_of(row), row + step}}), for_writing});
  };
  for (const Expr* expr : formula.expressions(stores)) {
    if (expr->kind == Expr::Kind::kLoad) fetch(static_cast<int>(expr->code), expr->index, false);
  }
  for (const Store& store : stores) fetch(store.buffer, store.offset, true);
  return all;
}

void NextRow::share_among(std::vector<RowPass>& passes) const {
  const RowPass& costliest = *std::ranges::max_element(passes, {}, &RowPass::cost);
  if (costliest.cost == 0) return;
  const auto room = [&](const RowPass& pass) {
    const auto cost = static_cast<double>(pass.along == costliest.along ? pass.cost : 0);
    return cost / static_cast<double>(pass.prefetches.size() + 1);
  };
  for (Prefetch& prefetch : prefetches(costliest.along))
    std::ranges::max_element(passes, {}, room)->prefetches.push_back(std::move(prefetch));
}

}  // namespace weft::codegen::cpu
