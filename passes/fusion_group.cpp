#include "weft/passes/fusion_group.h"

#include "weft/passes/effects.h"

namespace weft::passes {
namespace {

// These bound a kernel's compile time, its argument list and the depth of recursion over it.
constexpr size_t kMostInstances = 160;
constexpr size_t kMostBuffers = 64;
constexpr size_t kMostReductions = 8;

/// A row up to this long is still in cache when its statistics are known.
constexpr double kLongestRow = 1 << 16;
/// This many rows keep the threads busy.
constexpr double kEnoughRows = 32;

}  // namespace

bool counts_up_to(const SymInt& count, Index offset, const Variables& variables) {
  SymInt weight = 1;
  while (offset != 0) {
    const Shape digits = variables.list(variables.used_by(offset));
    const auto digit = llvm::find_if(
        digits, [&](const Index& counter) { return variables.stride(offset, counter) == weight; });
    if (digit == digits.end()) return false;
    offset = offset - *digit * weight;
    weight *= extent_of(*digit);
  }
  return weight == count;
}

Group::Group(mlir::Operation* root, llvm::StringRef reason, const Machine& machine)
    : machine_(machine), reason_(reason), stored_{root->getResult(0)} {
  ops_.insert(root);
  at_ = add_root_coordinates(variables_, stored_[0]);
}

std::vector<Group::Demand> Group::start() {
  if (elements(stored_[0]) == 0) return {};
  auto scatter = llvm::dyn_cast<ir::ScatterOp>(root());
  if (!scatter) return add(root(), {this, {at_}});
  if (scatter->hasAttr(kInStep) || is_small_update(scatter.getUpdate(), scatter.getBase()))
    overwritten_ = overwritable_memory(scatter.getBase());
  const Use update{this, {add_coordinates(variables_, ir::shape_of(scatter.getUpdate()))}};
  std::vector<Demand> demands{{scatter.getBase(), {this, {at_}}}};
  if (elements(scatter.getUpdate()) == 0) return demands;
  demands.emplace_back(scatter.getUpdate(), update);
  for (const mlir::Value index : scatter.getIndices())
    demands.emplace_back(index, ir::shape_of(index).empty() ? Use{this, {}} : update);
  return demands;
}

VariableSet Group::counters(const Element& element) const {
  return variables_.used_by(element.at) | variables_.used_by(element.guards);
}

Use Group::make_use(Element element, const Scope* scope) {
  while (scope != nullptr && (counters(element) & scope->bound).none()) scope = scope->parent;
  return {this, std::move(element), scope};
}

double Group::evaluations(const Use& use) const {
  if (use.scope != nullptr) return use.scope->evaluations;
  // It leaves the loops inside the last one that it depends on.
  Shape loops = at_;
  while (!loops.empty() && (variables_.used_by(loops.back()) & counters(use.element)).none())
    loops.pop_back();
  return variables_.count(variables_.used_by(loops) | counters(use.element));
}

Index Group::refine(Index index) {
  for (const Split& split : splits_) index = substitute(index, split.substitution());
  while (splits_.size() < kMostSplits) {
    const std::optional<Split> split = variables_.find_split(index);
    if (!split) break;
    index = substitute(index, splits_.emplace_back(*split).substitution());
  }
  return index;
}

VariableSet Group::refined_counters(const Shape& at, const Shape& shape) {
  return variables_.used_by(refine(ir::Layout().offset(shape, at)));
}

VariableSet Group::refined(const VariableSet& set) {
  VariableSet result;
  for (const Index& counter : variables_.list(set)) result |= variables_.used_by(refine(counter));
  return result;
}

bool Group::visits_each_once(const Shape& at, const Shape& shape) {
  return counts_up_to(element_count(shape), refine(ir::Layout().offset(shape, at)), variables_);
}

Refusal Group::check_level(const VariableSet& level, double row_length) {
  const VariableSet all = refined(variables_.used_by(at_));
  if (level == all) return {};
  if (has_product_) return "it is broadcast across the tiles of a product";
  for (const Shape& other : levels_) {
    VariableSet others;
    for (const Index& index : other) others |= variables_.used_by(refine(index));
    if (!contains(level, others) && !contains(others, level)) {
      return "it is broadcast along other axes than a value already in the kernel";
    }
  }
  const double rows = variables_.count(level);
  const double longest = std::max(row_length, variables_.count(all) / rows);
  if (longest > kLongestRow) return "its rows are too long to stay in cache";
  if (rows < kEnoughRows && rows * longest > kLongestRow)
    return "it has too few rows to share among threads";
  return {};
}

Refusal Group::check_reduction(mlir::Operation* op, const Use& use) {
  const mlir::Value result = op->getResult(0);
  if (has_product_) return "its user's kernel already has a product";
  const VariableSet level = refined_counters(use.element.at, ir::shape_of(result));
  if (variables_.count(level) > elements(result) ||
      (use.scope != nullptr && !contains(level, refined(use.scope->free | use.scope->bound)))) {
    return "its user would compute it more than once";
  }
  if (is_product(op)) return check_product(op, use);
  if (use.scope != nullptr) return {};
  return check_level(level, elements(op->getOperand(0)) / std::max(elements(result), 1.0));
}

Refusal Group::check_product(mlir::Operation* op, const Use& use) {
  const Shape& at = use.element.at;
  const VariableSet all = variables_.used_by(at_);
  if (!visits_each_once(at, ir::shape_of(op->getResult(0)))) return "its user reads it out of step";
  const auto is_at = [&](const VariableSet& level) {
    return [this, level](const Shape& other) { return variables_.used_by(other) == level; };
  };
  if (scopes_.empty() && llvm::all_of(levels_, is_at(all))) {
    if (refined_counters(at, ir::shape_of(op->getResult(0))) == refined(all)) return {};
    return "its user would compute it more than once";
  }

  // The kernel reduces, so it needs whole rows of the product at a time.
  const VariableSet rows = variables_.used_by(Shape(llvm::drop_end(at)));
  const auto is_row_or_element = [&](const Shape& level) {
    return is_at(rows)(level) || is_at(all)(level);
  };
  if (!llvm::isa<ir::MatmulOp>(op) || !sym::as_atom(at.back()) || !contains(all, rows) ||
      !contains(counters(use.element), all) || !llvm::all_of(levels_, is_row_or_element) ||
      !llvm::all_of(scopes_, [&](const Scope& scope) { return scope.free == rows; })) {
    return "its user reduces across the tiles of the product";
  }
  if (!machine_.packs_operands()) return "its user needs whole rows, which span several tiles";
  const ir::TensorType rhs = ir::type_of(op->getOperand(1));
  const SymInt matrix = element_count(llvm::drop_begin(rhs.shape(), rhs.rank() - 2));
  if (sym::estimate(matrix) * size_of(rhs.dtype()) > machine_.packed_operand_bytes()) {
    return "its user needs whole rows, and the right operand would not stay in cache";
  }
  return {};
}

Refusal Group::check(mlir::Operation* op, const Use& use) {
  if (op->getNumOperands() == 0) return {};
  if (llvm::isa<ir::PackOp>(op)) return "it exists to be stored";
  if (is_sequential(op)) return "its loops run in order";
  if (overwritten_ && op->getResult(0) != root()->getOperand(0)) {
    if (!root()->hasAttr(kInStep) && llvm::is_contained(op->getOperands(), overwritten_))
      return "its user overwrites what it reads";
    if (can_fail(op) && op->getParentOfType<ir::LoopOp>() == nullptr)
      return "checks come before a write in place";
  }

  if (instances_ >= kMostInstances || operands_.size() + stored_.size() >= kMostBuffers ||
      llvm::any_of(use.element.at, sym::is_intricate)) {
    return "its user's kernel is full";
  }
  const bool in_product = use.scope != nullptr && is_product(use.scope->op);
  if (!reduces(op)) return {};
  if (scopes_.size() >= kMostReductions) return "its user's kernel is full";
  if (use.scope != nullptr && use.scope->is_scores && llvm::isa<ir::MatmulOp>(op)) {
    const auto is_nested = [](const Scope& scope) { return scope.parent != nullptr; };
    if (use.element.guards.empty() && llvm::none_of(scopes_, is_nested) &&
        elements(op->getResult(0)) == use.scope->evaluations &&
        visits_each_once(use.element.at, ir::shape_of(op->getResult(0))))
      return {};
  }
  if (in_product) return "it is an operand of a product";
  if (is_sequential(root())) return "its user's loops run in order";
  if (!use.element.guards.empty()) return "it is padded or joined to another tensor";
  return check_reduction(op, use);
}

Refusal Group::check_store(mlir::Operation* op, const Use& use) {
  const Shape& shape = ir::shape_of(op->getResult(0));
  if (is_sequential(root()) || use.scope != nullptr || !use.element.guards.empty() ||
      !visits_each_once(use.element.at, shape)) {
    return "its first user does not visit each element once";
  }
  return check_level(refined_counters(use.element.at, shape), 1);
}

void Group::add_store(mlir::Operation* op, const Use& use) {
  stored_.push_back(op->getResult(0));
  levels_.push_back(use.element.at);
}

std::vector<Group::Demand> Group::add(mlir::Operation* op, const Use& use) {
  ops_.insert(op);
  operands_.erase(op->getResult(0));
  instances_ += op->getNumOperands() > 0 ? 1 : 0;

  Shape inner = reduction_counters(op, use.element, variables_);
  const Scope* scope = use.scope;
  if (reduces(op)) {
    const VariableSet free = counters(use.element);
    const VariableSet bound = variables_.used_by(inner);
    const double count =
        std::min(variables_.count(free), elements(op->getResult(0))) * variables_.count(bound);
    scope = &scopes_.emplace_back(Scope{use.scope, op, free, bound, count});
    if (use.scope == nullptr) levels_.push_back(use.element.at);
    has_product_ |= is_product(op);
  } else if (auto view = llvm::dyn_cast<ir::ViewOp>(op)) {
    for (const mlir::Value index : view.getIndices()) {
      // A slice's start is one broadcast number, and changes with no counter.
      auto broadcast = index.getDefiningOp<ir::ViewOp>();
      const bool is_uniform =
          broadcast && broadcast.is_plain() && ir::shape_of(broadcast.getSource()).empty();
      inner.push_back(variables_.add_dependent(is_uniform ? VariableSet() : counters(use.element)));
    }
  }

  std::vector<Demand> demands;
  for (mlir::OpOperand& operand : op->getOpOperands()) {
    operands_.insert(operand.get());
    if (elements(operand.get()) == 0) continue;
    const Scope* own = scope;
    if (llvm::isa<ir::SoftmaxProductOp>(op) && operand.getOperandNumber() == 0)
      own = &scopes_.emplace_back(
          Scope{use.scope, op, scope->free, scope->bound, elements(operand.get()), true});
    demands.emplace_back(operand.get(),
                         make_use(operand_element(operand, use.element, inner), own));
  }
  return demands;
}

}  // namespace weft::passes
