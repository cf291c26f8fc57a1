// Costs are in bytes moved to or from the last-level cache.

#include "weft/passes/fusion_cost.h"

#include <llvm/ADT/SmallPtrSet.h>

namespace weft::passes {
namespace {

struct Prices {
  double addition, kernel;
};
constexpr Prices kOnCpu{0.7, 4096};
constexpr Prices kOnGpu{0.15, 4e6};
/// A GPU always works out a function of positions up to this cost. Attention then sees what a mask
/// hides without reading it.
constexpr double kCostliestMask = 16;
/// A product computes each element of an operand a few times at most, while packing it.
constexpr double kPackingPasses = 4;
constexpr size_t kLargestCone = 32;

double bytes(mlir::Value value) { return elements(value) * size_of(ir::dtype_of(value)); }

/// The cheap ops behind a value, back to values that are in memory anyway.
struct Cone {
  double additions = 0;  ///< For the whole value.
  double bytes_read = 0;
  /// Of reductions that need no storing if the value is stored as their epilogue.
  double bytes_spared = 0;
  size_t ops = 0;
  bool reads_arrays = false;

  Cone(mlir::Operation* top, llvm::function_ref<bool(mlir::Value)> must_be_stored) {
    const double size = elements(top->getResult(0));
    llvm::SmallVector<mlir::Operation*> pending{top};
    llvm::SmallDenseSet<mlir::Value> seen;
    while (!pending.empty() && ops <= kLargestCone) {
      mlir::Operation* op = pending.pop_back_val();
      auto apply = llvm::dyn_cast<ir::ApplyOp>(op);
      auto view = llvm::dyn_cast<ir::ViewOp>(op);
      const int cost =
          apply ? info(apply.scalar_op()).cost : static_cast<int>(view && view.getOtherwise());
      additions += cost * std::min(size, elements(op->getResult(0)));
      ops += cost > 0 ? 1 : 0;

      for (const mlir::Value operand : op->getOperands()) {
        if (!seen.insert(operand).second) continue;
        mlir::Operation* producer = operand.getDefiningOp();
        const bool is_cheap = llvm::isa_and_present<ir::ApplyOp, ir::ViewOp, ir::RequireOp,
                                                    ir::ConstantOp, ir::IndexOp>(producer);
        if (is_cheap && !must_be_stored(operand)) {
          pending.push_back(producer);
          continue;
        }
        reads_arrays |= elements(operand) > 1;
        bytes_read += std::min(size, elements(operand)) * size_of(ir::dtype_of(operand));
        if (producer && reduces(producer) && operand.hasOneUse() && !must_be_stored(operand) &&
            elements(operand) >= size) {
          bytes_spared = std::max(bytes_spared, bytes(operand));
        }
      }
    }
  }
};

/// A GPU pads an operand as it reads it, and its tensor cores read 16-bit floats as they are.
bool is_part_of_reading(mlir::Operation* op, llvm::ArrayRef<Use> uses) {
  if (uses.empty() || uses[0].group->machine().packs_operands()) return false;
  if (auto apply = llvm::dyn_cast<ir::ApplyOp>(op)) {
    const DType source = ir::dtype_of(op->getOperand(0));
    return apply.scalar_op() == ScalarOp::kCast && compute_dtype(source) != source;
  }
  return llvm::isa<ir::ViewOp>(op) && llvm::all_of(uses, [](const Use& use) {
           return use.scope != nullptr && llvm::isa<ir::ConvOp>(use.scope->op);
         });
}

}  // namespace

Refusal weigh_recomputation(mlir::Operation* op, llvm::ArrayRef<Use> uses,
                            llvm::function_ref<bool(mlir::Value)> must_be_stored) {
  auto view = llvm::dyn_cast<ir::ViewOp>(op);
  const bool only_moves = view && !view.getOtherwise();
  const mlir::Value result = op->getResult(0);
  if (only_moves || op->getNumOperands() == 0 || elements(result) == 0) return {};
  if (is_part_of_reading(op, uses)) return {};

  double passes = 0;
  llvm::SmallPtrSet<const Group*, 4> kernels;
  for (const Use& use : uses) {
    double own = use.group->evaluations(use) / elements(result);
    if (use.scope != nullptr && is_product(use.scope->op)) {
      if (llvm::isa<ir::ConvOp>(use.scope->op) && own > 1)
        return "a convolution reads each element many times";
      own = std::min(own, kPackingPasses);
    }
    // A part of a concatenation is skipped wherever another part lies.
    if (view && use.scope == nullptr && !use.element.guards.empty()) own = std::min(own, 1.0);
    passes += own;
    kernels.insert(use.group);
  }
  if (uses.size() == 1 && passes <= 1) return {};

  const Cone cone(op, must_be_stored);
  const auto feeds_product = [](const Use& use) {
    return use.scope != nullptr && is_product(use.scope->op) && !use.scope->is_scores;
  };
  // A GPU's product is at its fastest when it only copies its operands.
  const bool is_gpu = !uses.empty() && !uses[0].group->machine().packs_operands();
  const bool favours_fusion = is_gpu && llvm::none_of(uses, feeds_product);
  if (favours_fusion && !cone.reads_arrays && cone.additions <= kCostliestMask * elements(result))
    return {};
  const Prices prices = favours_fusion ? kOnGpu : kOnCpu;
  const auto readers = static_cast<double>(kernels.size());
  const double recomputing =
      (passes * cone.additions * prices.addition) + (readers * cone.bytes_read);
  const double storing = (cone.additions * prices.addition) + cone.bytes_read +
                         ((1 + readers) * bytes(result)) +
                         (cone.bytes_spared > 0 ? -2 * cone.bytes_spared : prices.kernel);
  if (cone.ops <= kLargestCone && recomputing < storing) return {};
  return kernels.size() > 1 ? "several kernels use it, and storing costs less than recomputing"
                            : "its user reads each element several times";
}

}  // namespace weft::passes
