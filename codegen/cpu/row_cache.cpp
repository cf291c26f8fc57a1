#include "weft/codegen/cpu/row_cache.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>

#include "weft/codegen/access.h"

namespace weft::codegen::cpu {
namespace {

/// In additions for each element. A value that saves less is computed again.
constexpr double kLeastSaving = 8;
/// The loops over a shorter row are straight-line code, in which LLVM shares values by itself.
constexpr double kShortestRow = 16;
constexpr double kLongestRow = 1 << 17;
constexpr size_t kMostCached = 8;

/// The first value that is worth caching, inputs first.
const Expr* find_shared_value(const Formula& formula, const Stores& stores,
                              const VariableSet& outer, const VariableSet& rows) {
  // The loops that compute each expression, each named by its reduction, or null for the block's.
  llvm::DenseMap<const Expr*, llvm::SmallPtrSet<const Expr*, 2>> loops;
  llvm::DenseMap<const Expr*, size_t> fewest_of_a_user;
  for (const Store& store : stores) {
    loops[store.value].insert(nullptr);
    fewest_of_a_user[store.value] = 1;
  }
  const std::vector<const Expr*> expressions = formula.expressions(stores);
  for (const Expr* user : llvm::reverse(expressions)) {
    llvm::SmallPtrSet<const Expr*, 2> own = loops[user];
    if (user->kind == Expr::Kind::kReduce) own = {user};
    formula.for_each_input(user, [&](const Expr* input) {
      loops[input].insert_range(own);
      fewest_of_a_user[input] =
          std::min<size_t>(fewest_of_a_user.lookup_or(input, own.size()), own.size());
    });
  }

  for (const Expr* expr : expressions) {
    const VariableSet along = expr->free & ~outer;
    const double length = formula.variables.count(along);
    if (length <= kShortestRow || length > kLongestRow || !passes::contains(expr->free, rows) ||
        loops[expr].size() <= fewest_of_a_user.lookup_or(expr, 1)) {
      continue;
    }
    double cost = 0;
    for (const Expr* part : formula.expressions(expr)) {
      if (passes::contains(part->free, along))
        cost += own_cost(part) * formula.variables.count(passes::bound_by(part));
    }
    if (cost * static_cast<double>(loops[expr].size() - 1) >= kLeastSaving) return expr;
  }
  return nullptr;
}

/// The first reduction that needs `shared`, if one loop over `row` can compute both.
const Expr* first_consumer(const Formula& formula, const Stores& stores, const Expr* shared,
                           const Shape& row, const VariableSet& outer) {
  for (const Expr* expr : formula.expressions(stores)) {
    if (expr->kind != Expr::Kind::kReduce || expr == shared ||
        !llvm::is_contained(formula.expressions(expr), shared))
      continue;
    const bool fits =
        row.size() == 1 && expr->ranges.size() == 1 && expr->ranges[0].variable == row[0] &&
        expr->ranges[0].count == extent_of(row[0]) && passes::contains(outer, expr->free);
    return fits ? expr : nullptr;
  }
  return nullptr;
}

}  // namespace

std::vector<Block> cache_rows(Formula& formula, Block& block, const VariableSet& rows) {
  const VariableSet outer = rows | formula.variables.used_by(block.enclosing);
  std::vector<Block> fills;
  // A hosted reduction must stay the same expression, for the block to find its result.
  Formula::Replacements hosted;
  while (fills.size() < kMostCached) {
    const Expr* shared = find_shared_value(formula, block.stores, outer, rows);
    if (shared == nullptr) break;

    Flattened row{formula.variables.list(shared->free & ~outer)};
    if (const Expr* load = largest_load(formula, shared))
      row.counters = order_by_stride(formula, row.counters, load->index);
    const int buffer = formula.add_buffer(KernelBuffer::Space::kScratch, shared->dtype,
                                          block.slot.count * row.extent());
    const Index offset = block.slot.number * row.extent() + row.position();

    Block fill{{}, {{buffer, offset, shared}}, formula.variables.list(outer)};
    for (const Index& counter : row.counters) fill.ranges.push_back(passes::whole(counter));
    fill.slot = block.slot;
    fill.hosted = first_consumer(formula, block.stores, shared, row.counters, outer);
    if (hosted.contains(fill.hosted)) fill.hosted = nullptr;
    if (fill.hosted != nullptr) hosted[fill.hosted] = fill.hosted;

    Formula::Replacements replacements = hosted;
    replacements[shared] = formula.load(buffer, offset, fill.enclosing);
    formula.replace(block.stores, std::move(replacements), rows);
    fills.push_back(std::move(fill));
  }
  return fills;
}

}  // namespace weft::codegen::cpu
