#pragma once

#include <set>
#include <string>
#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>

#include "weft/ir/graph/scalar_op.h"
#include "weft/passes/variables.h"
#include "weft/runtime/dtype.h"

namespace weft::passes {

/// A counter that runs from zero up to `count`, which is at most its extent.
struct Range {
  Index variable;
  Index count;
};

inline Range whole(const Index& variable) { return {variable, extent_of(variable)}; }

/// One scalar as a function of loop counters. Equal expressions are one object.
struct Expr {
  enum class Kind : uint8_t {
    kConstant,  ///< `code`: the bits of a double, or an integer.
    kIndex,     ///< The int64 value of `index`.
    kInside,    ///< Whether all `guards` hold.
    kLoad,      ///< Element `index` of buffer `code`; anything where the `guards` fail.
    kApply,     ///< `code`: a `ScalarOp`.
    kFma,       ///< (a, b, c): `a * b + c`, rounded once. Only schedules make it.
    kRequire,   ///< (value, ok), reporting check `code` where the `guards` hold but not `ok`.
    /// `code`: a `Reducer` over `ranges`, where the `guards` hold. An arg reducer returns `index`.
    kReduce,
    /// (score, value): the sum over `ranges` of the values, weighted by the softmax of the scores.
    /// Only a schedule for attention can run it.
    kSoftmaxSum,
    /// e to the power of a score less its row's highest, for such a schedule. It may lose what
    /// hardly changes the sum: subnormals, and the last bits of a small result.
    kWeight,
    /// (element, total): adds the element to the running total by the `Reducer` in `code`, and
    /// stores it where that load came from. The total is ignored where the step, `index`, is zero.
    kScan,
  };
  Kind kind;
  DType dtype;
  int64_t code = 0;
  Index index{};
  Shape guards{};
  llvm::SmallVector<const Expr*, 3> operands{};
  llvm::SmallVector<Range, 1> ranges{};
  /// For a load from a buffer that the kernel writes: counters whose next step changes its
  /// contents.
  Shape anchors{};

  /// The counters that the value changes with.
  VariableSet free{};

  bool is(ScalarOp op) const { return kind == Kind::kApply && code == static_cast<int64_t>(op); }
  Reducer reducer() const { return static_cast<Reducer>(code); }
};

struct Store {
  int buffer;
  Index offset;
  const Expr* value;
};

/// Stores for every value of some counters, in any order except along `sequential`.
struct Nest {
  Shape variables;
  std::vector<Store> stores;
  VariableSet sequential{};
};

struct KernelBuffer {
  /// A GPU's shared memory belongs to a block, and its registers to a thread, for one phase.
  enum class Space : uint8_t { kCaller, kWorkspace, kScratch, kShared, kRegisters };
  Space space;
  DType dtype;
  SymInt elements;
  int64_t panel_width = 0;

  bool is_argument() const { return space < Space::kShared; }
};

/// A kernel as scalar mathematics, with no loop order chosen: its views have become index
/// arithmetic. Passes analyse it, and schedules rewrite it on the way to loops.
class Formula {
 public:
  using Replacements = llvm::DenseMap<const Expr*, const Expr*>;

  Formula() = default;
  Formula(Formula&&) = default;
  Formula& operator=(Formula&&) = default;

  Variables variables;
  /// The kernel's operands, its results, then what schedules add.
  std::vector<KernelBuffer> buffers;
  /// Run one after another.
  std::vector<Nest> nests;
  std::vector<std::string> checks;

  const Expr* make(Expr expr);
  const Expr* constant(DType dtype, double value);
  const Expr* apply(ScalarOp op, DType dtype, llvm::ArrayRef<const Expr*> operands);
  const Expr* load(int buffer, const Index& offset, const Shape& anchors = {});
  int add_buffer(KernelBuffer::Space space, DType dtype, const SymInt& elements);

  /// An int64 expression as an index.
  Index as_index(const Expr* value);
  /// What a dependent variable stands for; null for a counter.
  const Expr* definition(int variable) const { return definitions_.lookup(variable); }

  /// Calls `visit` on what `expr` is computed from: its operands and the indices read from memory.
  void for_each_input(const Expr* expr, llvm::function_ref<void(const Expr*)> visit) const;
  void for_each_input(const Index& index, llvm::function_ref<void(const Expr*)> visit) const;
  /// Every expression behind the stores, once each, inputs first.
  std::vector<const Expr*> expressions(llvm::ArrayRef<Store> stores) const;
  std::vector<const Expr*> expressions(const Expr* root) const;

  /// Substitutes free counters.
  const Expr* substitute(const Expr* expr, const Substitution& substitution);
  void substitute(std::vector<Store>& stores, const Substitution& substitution);

  /// Replaces expressions, except under a reduction that gives any of `fixed` a new meaning.
  void replace(std::vector<Store>& stores, Replacements replacements,
               const VariableSet& fixed = {});

  /// Exchanges the counters in `substitution` for `replacement` everywhere, in loops too.
  void regroup(Nest& nest, const Substitution& substitution, const Shape& replacement);

 private:
  class Rewriter;
  struct Less {
    bool operator()(const Expr& a, const Expr& b) const;
  };

  std::set<Expr, Less> expressions_;
  llvm::DenseMap<int, const Expr*> definitions_;
  llvm::DenseMap<const Expr*, Index> dependents_;
};

VariableSet bound_by(const Expr* reduction);

/// The cost of one evaluation of `expr` itself, in additions.
int own_cost(const Expr* expr);

/// The cost of the stores, if each expression is computed once for each value of its counters.
double total_cost(const Formula& formula, llvm::ArrayRef<Store> stores);

}  // namespace weft::passes
