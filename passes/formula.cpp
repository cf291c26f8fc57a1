#include "weft/passes/formula.h"

#include <bit>

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace weft::passes {
namespace {

Shape indices_of(const Expr& expr) {
  Shape all{expr.index};
  llvm::append_range(all, expr.guards);
  for (const Range& range : expr.ranges) all.insert(all.end(), {range.variable, range.count});
  llvm::append_range(all, expr.anchors);
  return all;
}

/// Puts `replacement` where the first of the counters in `substitution` stood, and drops the rest.
Shape regrouped(const Shape& counters, const Substitution& substitution, const Shape& replacement) {
  Shape result;
  bool placed = false;
  for (const Index& counter : counters) {
    if (!substitution.contains(id_of(counter))) {
      result.push_back(counter);
    } else if (!std::exchange(placed, true)) {
      llvm::append_range(result, replacement);
    }
  }
  return result;
}

}  // namespace

/// Rebuilds expressions from the leaves up.
class Formula::Rewriter {
 public:
  Rewriter(Formula& formula, Substitution substitution)
      : formula_(formula), substitution_(std::move(substitution)) {}

  Replacements done;
  VariableSet fixed;
  /// If set, reductions over substituted counters run over these instead of hiding them.
  std::optional<Shape> rebound;

  Index operator()(const Index& index) {
    return sym::substitute(index, [&](const sym::Atom& atom) -> std::optional<Index> {
      if (atom.kind != sym::Atom::Kind::kVariable) return std::nullopt;
      if (const Expr* value = formula_.definition(atom.id))
        return formula_.as_index((*this)(value));
      const auto found = substitution_.find(atom.id);
      return found == substitution_.end() ? std::nullopt : std::optional(found->second);
    });
  }

  const Expr* operator()(const Expr* expr) {
    if (const Expr* known = done.lookup(expr)) return known;
    const Expr* result = (bound_by(expr) & fixed).any() ? expr : rebuild(*expr);
    return done[expr] = result;
  }

  void operator()(std::vector<Store>& stores) {
    for (Store& store : stores) store = {store.buffer, (*this)(store.offset), (*this)(store.value)};
  }

 private:
  const Expr* rebuild(Expr expr) {
    Substitution visible = substitution_;
    for (const Range& range : expr.ranges) visible.erase(id_of(range.variable));
    if (visible.size() < substitution_.size()) {
      if (!rebound) return Rewriter(formula_, std::move(visible)).rebuild(std::move(expr));
      Shape counters;
      for (const Range& range : expr.ranges) counters.push_back(range.variable);
      expr.ranges = llvm::map_to_vector<1>(regrouped(counters, substitution_, *rebound), whole);
    }
    for (Range& range : expr.ranges) range.count = (*this)(range.count);
    for (const Expr*& operand : expr.operands) operand = (*this)(operand);
    for (Index& guard : expr.guards) guard = (*this)(guard);
    for (Index& anchor : expr.anchors) anchor = (*this)(anchor);
    expr.index = (*this)(expr.index);
    return formula_.make(std::move(expr));
  }

  Formula& formula_;
  Substitution substitution_;
};

bool Formula::Less::operator()(const Expr& a, const Expr& b) const {
  const auto head = [](const Expr& expr) {
    return std::tuple(expr.kind, expr.dtype, expr.code, expr.guards.size(), expr.ranges.size());
  };
  if (head(a) != head(b)) return head(a) < head(b);
  if (a.operands != b.operands) return a.operands < b.operands;
  return std::ranges::lexicographical_compare(indices_of(a), indices_of(b), sym::Less());
}

const Expr* Formula::make(Expr expr) {
  expr.free = variables.used_by(indices_of(expr));
  for (const Expr* operand : expr.operands) expr.free |= operand->free;
  expr.free &= ~bound_by(&expr);
  return &*expressions_.insert(std::move(expr)).first;
}

const Expr* Formula::constant(DType dtype, double value) {
  const int64_t bits =
      is_floating(dtype) ? std::bit_cast<int64_t>(value) : static_cast<int64_t>(value);
  return make({.kind = Expr::Kind::kConstant, .dtype = dtype, .code = bits});
}

const Expr* Formula::apply(ScalarOp op, DType dtype, llvm::ArrayRef<const Expr*> operands) {
  return make({.kind = Expr::Kind::kApply,
               .dtype = dtype,
               .code = static_cast<int64_t>(op),
               .operands = llvm::SmallVector<const Expr*, 3>(operands)});
}

const Expr* Formula::load(int buffer, const Index& offset, const Shape& anchors) {
  return make({.kind = Expr::Kind::kLoad,
               .dtype = buffers[buffer].dtype,
               .code = buffer,
               .index = offset,
               .anchors = anchors});
}

int Formula::add_buffer(KernelBuffer::Space space, DType dtype, const SymInt& elements) {
  buffers.push_back({space, dtype, elements});
  return static_cast<int>(buffers.size()) - 1;
}

Index Formula::as_index(const Expr* value) {
  if (value->kind == Expr::Kind::kIndex) return value->index;
  if (value->kind == Expr::Kind::kConstant) return value->code;
  const auto [entry, is_new] = dependents_.try_emplace(value);
  if (is_new) {
    entry->second = variables.add_dependent(value->free);
    definitions_[id_of(entry->second)] = value;
  }
  return entry->second;
}

void Formula::for_each_input(const Index& index,
                             llvm::function_ref<void(const Expr*)> visit) const {
  if (definitions_.empty()) return;
  sym::for_each_atom(index, [&](const sym::Atom& atom) {
    if (atom.kind == sym::Atom::Kind::kVariable && definition(atom.id)) visit(definition(atom.id));
  });
}

void Formula::for_each_input(const Expr* expr, llvm::function_ref<void(const Expr*)> visit) const {
  for (const Expr* operand : expr->operands) visit(operand);
  for_each_input(expr->index, visit);
  for (const Index& guard : expr->guards) for_each_input(guard, visit);
}

std::vector<const Expr*> Formula::expressions(llvm::ArrayRef<Store> stores) const {
  std::vector<const Expr*> order;
  llvm::DenseSet<const Expr*> seen;
  const std::function<void(const Expr*)> visit = [&](const Expr* expr) {
    if (!seen.insert(expr).second) return;
    for_each_input(expr, visit);
    order.push_back(expr);
  };
  for (const Store& store : stores) {
    for_each_input(store.offset, visit);
    visit(store.value);
  }
  return order;
}

std::vector<const Expr*> Formula::expressions(const Expr* root) const {
  return expressions(Store{0, 0, root});
}

const Expr* Formula::substitute(const Expr* expr, const Substitution& substitution) {
  return Rewriter(*this, substitution)(expr);
}

void Formula::substitute(std::vector<Store>& stores, const Substitution& substitution) {
  Rewriter(*this, substitution)(stores);
}

void Formula::replace(std::vector<Store>& stores, Replacements replacements,
                      const VariableSet& fixed) {
  Rewriter rewrite(*this, {});
  rewrite.done = std::move(replacements);
  rewrite.fixed = fixed;
  rewrite(stores);
}

void Formula::regroup(Nest& nest, const Substitution& substitution, const Shape& replacement) {
  Rewriter rewrite(*this, substitution);
  rewrite.rebound = replacement;
  rewrite(nest.stores);
  nest.variables = regrouped(nest.variables, substitution, replacement);
}

VariableSet bound_by(const Expr* reduction) {
  VariableSet bound;
  for (const Range& range : reduction->ranges) bound.set(id_of(range.variable));
  return bound;
}

int own_cost(const Expr* expr) {
  if (expr->kind == Expr::Kind::kConstant) return 0;
  return expr->kind == Expr::Kind::kApply ? info(static_cast<ScalarOp>(expr->code)).cost : 1;
}

double total_cost(const Formula& formula, llvm::ArrayRef<Store> stores) {
  double cost = 0;
  for (const Expr* expr : formula.expressions(stores)) {
    cost += own_cost(expr) * formula.variables.count(expr->free | bound_by(expr));
  }
  for (const Store& store : stores)
    cost += formula.variables.count(formula.variables.used_by(store.offset));
  return cost;
}

}  // namespace weft::passes
