#include "weft/passes/kernel_formula.h"

namespace weft::passes {
namespace {

/// Every index in the nest, and every set of counters that one loop nest or reduction runs over.
struct Survey {
  std::vector<Index> indices;
  std::vector<VariableSet> binders;

  Survey(const Formula& formula, const Nest& nest) {
    binders.push_back(formula.variables.used_by(nest.variables) & ~nest.sequential);
    for (const Store& store : nest.stores) indices.push_back(store.offset);
    for (const Expr* expr : formula.expressions(nest.stores)) {
      if (!expr->index.is_constant()) indices.push_back(expr->index);
      llvm::append_range(indices, expr->guards);
      if (!expr->ranges.empty()) binders.push_back(bound_by(expr));
    }
  }
};

bool split_one(Formula& formula, Nest& nest) {
  for (const Index& index : Survey(formula, nest).indices) {
    const std::optional<Split> split = formula.variables.find_split(index);
    if (!split || nest.sequential[id_of(split->variable)]) continue;
    formula.regroup(nest, split->substitution(), {split->outer, split->inner});
    return true;
  }
  return false;
}

bool move_together(const Variables& variables, const Survey& survey, const Index& outer,
                   const Index& inner) {
  const auto in_same_loops = [&](const VariableSet& set) {
    return set[id_of(outer)] == set[id_of(inner)];
  };
  const auto in_step = [&](const Index& index) {
    const std::optional<Index> stride = variables.stride(index, inner);
    return stride && variables.stride(index, outer) == *stride * extent_of(inner);
  };
  return llvm::all_of(survey.binders, in_same_loops) && llvm::all_of(survey.indices, in_step);
}

bool merge_one(Formula& formula, Nest& nest) {
  const Survey survey(formula, nest);
  for (const VariableSet& binder : survey.binders) {
    const Shape counters = formula.variables.list(binder);
    for (const Index& outer : counters) {
      for (const Index& inner : counters) {
        if (outer == inner || !move_together(formula.variables, survey, outer, inner)) continue;
        const Index both = formula.variables.add(extent_of(outer) * extent_of(inner));
        // Each index depends on the two only through `outer * extent + inner`.
        formula.regroup(nest, {{id_of(outer), 0}, {id_of(inner), both}}, {both});
        return true;
      }
    }
  }
  return false;
}

}  // namespace

void simplify_loops(Formula& formula) {
  for (Nest& nest : formula.nests) {
    for (size_t splits = 0; splits < kMostSplits && split_one(formula, nest); ++splits) {
    }
    while (merge_one(formula, nest)) {
    }
  }
}

}  // namespace weft::passes
