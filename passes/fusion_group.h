#pragma once

#include <deque>

#include <llvm/ADT/SetVector.h>

#include "weft/passes/indexing.h"
#include "weft/passes/machine.h"

namespace weft::passes {

inline double elements(mlir::Value value) {
  return static_cast<double>(sym::estimate(element_count(ir::shape_of(value))));
}

/// Whether writing only the update saves most of a pass over the base.
inline bool is_small_update(mlir::Value update, mlir::Value base) {
  return 4 * elements(update) <= elements(base);
}

/// On a scatter: no two elements of the update meet, and each reads the base only where it goes.
inline constexpr llvm::StringLiteral kInStep = "weft.in_step";

/// Whether `offset` takes each value below `count` once, as a number whose digits are counters.
bool counts_up_to(const SymInt& count, Index offset, const Variables& variables);

class Group;

/// The loops of one reduction inside a kernel.
struct Scope {
  const Scope* parent;
  mlir::Operation* op;
  VariableSet free, bound;
  double evaluations;  ///< Of its operands, in one run of the kernel.
  /// Whether these are the scores of a `softmax_product`, which all its columns share.
  bool is_scores = false;
};

/// One place where a kernel needs an element of a value.
struct Use {
  Group* group;
  Element element;
  const Scope* scope = nullptr;  ///< The innermost reduction that the element changes within.
};

/// Why an op cannot join a kernel; empty if it can.
using Refusal = llvm::StringRef;

/// A kernel as it grows from its root toward its operands. It knows which loops it has, and so
/// whether another op fits into them without being computed twice.
class Group {
 public:
  using Demand = std::pair<mlir::Value, Use>;

  Group(mlir::Operation* root, llvm::StringRef reason, const Machine& machine);

  mlir::Operation* root() const { return ops_.front(); }
  const Machine& machine() const { return machine_; }
  llvm::StringRef reason() const { return reason_; }
  /// From the root backward.
  llvm::ArrayRef<mlir::Operation*> ops() const { return ops_.getArrayRef(); }
  llvm::ArrayRef<mlir::Value> stored() const { return stored_; }

  /// What the root reads.
  std::vector<Demand> start();

  /// Whether `op` can be computed at `use`.
  Refusal check(mlir::Operation* op, const Use& use);
  /// Whether the kernel can also store the whole of `op`'s result from `use`.
  Refusal check_store(mlir::Operation* op, const Use& use);

  /// Computes `op` at `use`, and returns what that reads.
  std::vector<Demand> add(mlir::Operation* op, const Use& use);
  void add_store(mlir::Operation* op, const Use& use);

  /// How often the element at `use` is computed in one run of the kernel.
  double evaluations(const Use& use) const;

 private:
  VariableSet counters(const Element& element) const;
  Use make_use(Element element, const Scope* scope);

  /// `index` over counters split so that reshapes need no division.
  Index refine(Index index);
  VariableSet refined_counters(const Shape& at, const Shape& shape);
  VariableSet refined(const VariableSet& set);

  Refusal check_level(const VariableSet& level, double row_length);
  Refusal check_reduction(mlir::Operation* op, const Use& use);
  Refusal check_product(mlir::Operation* op, const Use& use);
  bool visits_each_once(const Shape& at, const Shape& shape);

  Machine machine_;
  llvm::StringRef reason_;
  llvm::SetVector<mlir::Operation*> ops_;
  llvm::SmallVector<mlir::Value> stored_;
  llvm::DenseSet<mlir::Value> operands_;
  /// What a scatter hopes to update in place.
  mlir::Value overwritten_;
  size_t instances_ = 0;

  Variables variables_;
  Shape at_;
  std::vector<Split> splits_;
  std::deque<Scope> scopes_;
  /// The element of each reduction and stored value that is computed directly in the root's loops.
  std::vector<Shape> levels_;
  bool has_product_ = false;
};

}  // namespace weft::passes
