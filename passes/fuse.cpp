// Fusion walks each block backward, so that when it reaches an op it knows every kernel that needs
// the result and at which coordinates. The op is then computed inside those kernels, or stored on
// the way by the first of them, or made the root of a kernel of its own.

#include <mlir/IR/IRMapping.h>

#include "weft/passes/fusion_cost.h"
#include "weft/passes/fusion_group.h"
#include "weft/passes/passes.h"

namespace weft::passes {

#define GEN_PASS_DEF_FUSEPASS
#include "weft/generated/passes.h.inc"

namespace {

using mlir::Operation;
using mlir::Value;

/// In elements. Loops over fewer run about as fast in any order.
constexpr double kLargestCachedNest = 1 << 13;

bool is_fusible(Operation* op) {
  return op->getNumResults() == 1 && !llvm::isa<ir::CallOp, ir::KernelOp, ir::LoopOp>(op);
}

/// The distinct places among `uses`.
std::vector<Use> distinct(llvm::ArrayRef<Use> uses) {
  std::vector<Use> places;
  for (const Use& use : uses) {
    const auto same = llvm::find_if(places, [&](const Use& place) {
      return place.group == use.group && place.element == use.element;
    });
    if (same == places.end()) {
      places.push_back(use);
    } else if (use.scope == nullptr) {
      same->scope = nullptr;
    }
  }
  return places;
}

class Fuser {
 public:
  Fuser(mlir::Block& block, const Machine& machine) : block_(block), machine_(machine) {}

  void run() {
    llvm::SmallVector<Operation*> ops;
    for (Operation& op : llvm::reverse(block_)) {
      if (is_fusible(&op)) place(ops.emplace_back(&op));
    }
    mlir::IRMapping stored;
    for (const Group& group : llvm::reverse(groups_)) outline(group, stored);
    for (Operation* op : ops) {
      if (const Value result = stored.lookupOrNull(op->getResult(0)))
        op->getResult(0).replaceAllUsesWith(result);
      op->erase();
    }
  }

 private:
  /// The first op outside any kernel that reads `value`: a return, a loop, a call or a size.
  Operation* first_outside_user(Value value) {
    Operation* first = nullptr;
    for (Operation* user : value.getUsers()) {
      user = block_.findAncestorOpInBlock(*user);
      if (user != nullptr && !is_fusible(user) &&
          (first == nullptr || user->isBeforeInBlock(first)))
        first = user;
    }
    return first;
  }

  void demand(std::vector<Group::Demand> demands) {
    for (Group::Demand& demand : demands) uses_[demand.first].push_back(std::move(demand.second));
  }

  Refusal check_inlining(Operation* op, llvm::ArrayRef<Use> uses) {
    const std::vector<Use> places = distinct(uses);
    if (reduces(op) && places.size() > 1) return "it is a reduction that is used in several places";
    for (const Use& use : uses) {
      if (const Refusal refusal = use.group->check(op, use); !refusal.empty()) return refusal;
    }
    if (reduces(op)) return {};
    return weigh_recomputation(op, places, [&](Value value) {
      return value.getParentBlock() != &block_ || first_outside_user(value) != nullptr;
    });
  }

  /// A reduction runs once for all its uses. Any other op tells its operands of each loop it is in.
  void compute_in_users(Operation* op, llvm::ArrayRef<Use> uses) {
    std::vector<Use> done;
    for (const Use& use : reduces(op) ? distinct(uses) : uses.vec()) {
      const auto is_same = [&](const Use& other) {
        return other.group == use.group && other.scope == use.scope && other.element == use.element;
      };
      if (llvm::none_of(done, is_same)) demand(done.emplace_back(use).group->add(op, use));
    }
  }

  /// Tries to have the first kernel that needs the result also store it for the others.
  bool store_in_first_user(Operation* op, llvm::ArrayRef<Use> uses) {
    if (uses.empty() || op->getNumOperands() == 0) return false;
    Group* first = llvm::min_element(uses, [](const Use& a, const Use& b) {
                     return a.group->root()->isBeforeInBlock(b.group->root());
                   })->group;
    Operation* outside = first_outside_user(op->getResult(0));
    if (outside != nullptr && outside->isBeforeInBlock(first->root())) return false;

    const auto own =
        llvm::filter_to_vector<2>(uses, [&](const Use& use) { return use.group == first; });
    const std::vector<Use> places = distinct(own);
    const auto refuses = [&](const Use& use) { return !first->check(op, use).empty(); };
    if (places.size() != 1 || llvm::any_of(own, refuses) ||
        !first->check_store(op, places[0]).empty())
      return false;
    // Storing a value that is broadcast along an outer axis would turn the loops inside out.
    const double evaluations = first->evaluations(places[0]);
    if (!reduces(op) && evaluations > std::max(elements(op->getResult(0)), kLargestCachedNest))
      return false;
    compute_in_users(op, own);
    first->add_store(op, places[0]);
    return true;
  }

  void place(Operation* op) {
    const std::vector<Use> uses = std::move(uses_[op->getResult(0)]);
    Operation* outside = first_outside_user(op->getResult(0));
    if (outside == nullptr && uses.empty()) return;
    Refusal reason = check_inlining(op, uses);
    if (outside == nullptr && reason.empty()) return compute_in_users(op, uses);

    if (outside != nullptr) {
      reason = llvm::isa<mlir::func::ReturnOp>(outside) ? "it is a result"
                                                        : "a loop, a routine or a size reads it";
    }
    if (!store_in_first_user(op, uses)) demand(groups_.emplace_back(op, reason, machine_).start());
  }

  /// Builds the kernel where its root stands. `stored` maps values to earlier kernels' results.
  static void outline(const Group& group, mlir::IRMapping& stored) {
    mlir::ImplicitLocOpBuilder builder(group.root()->getLoc(), group.root());
    auto body = std::make_unique<mlir::Block>();
    builder.setInsertionPointToEnd(body.get());

    mlir::IRMapping inside;
    llvm::SmallVector<Value> operands;
    for (Operation* op : llvm::reverse(group.ops())) {
      for (const Value operand : op->getOperands()) {
        if (inside.contains(operand)) continue;
        if (element_count(ir::shape_of(operand)) == 0 ||
            element_count(ir::shape_of(group.stored()[0])) == 0) {
          inside.map(operand, unread(builder, ir::type_of(operand)));
        } else {
          operands.push_back(stored.lookupOrDefault(operand));
          inside.map(operand, body->addArgument(operand.getType(), operand.getLoc()));
        }
      }
      builder.clone(*op, inside);
    }
    ir::YieldOp::create(builder, llvm::map_to_vector(group.stored(), [&](Value value) {
                          return inside.lookup(value);
                        }));

    builder.setInsertionPoint(group.root());
    auto kernel = ir::KernelOp::create(builder, mlir::ValueRange(group.stored()).getTypes(),
                                       operands, group.reason());
    kernel.getBody().push_back(body.release());
    stored.map(group.stored(), kernel.getResults());
  }

  /// Stands in for an operand of which no element is read.
  static Value unread(mlir::ImplicitLocOpBuilder& builder, ir::TensorType type) {
    const mlir::Type storage =
        is_floating(type.dtype()) ? mlir::Type(builder.getF64Type()) : builder.getI64Type();
    return ir::ConstantOp::create(builder, type, builder.getZeroAttr(storage));
  }

  mlir::Block& block_;
  Machine machine_;
  std::deque<Group> groups_;
  llvm::DenseMap<Value, std::vector<Use>> uses_;
};

/// Carried values are written back one by one, so one that changes position needs a copy.
void copy_moved_values(ir::LoopOp loop) {
  Operation* yield = loop.getBody().front().getTerminator();
  mlir::ImplicitLocOpBuilder builder(yield->getLoc(), yield);
  for (mlir::OpOperand& next : yield->getOpOperands()) {
    auto carried = llvm::dyn_cast<mlir::BlockArgument>(next.get());
    if (carried && carried.getOwner() == yield->getBlock() &&
        carried.getArgNumber() != next.getOperandNumber()) {
      next.set(ir::PackOp::create(builder, carried.getType(), carried));
    }
  }
}

struct FusePass : impl::FusePassBase<FusePass> {
  using Base::Base;

  void runOnOperation() override {
    const Machine machine{vector_bytes, vector_registers, l2_bytes};
    getOperation().walk([&](ir::LoopOp loop) {
      copy_moved_values(loop);
      Fuser(loop.getBody().front(), machine).run();
    });
    if (!getOperation().empty()) Fuser(getOperation().front(), machine).run();
  }
};

}  // namespace
}  // namespace weft::passes
