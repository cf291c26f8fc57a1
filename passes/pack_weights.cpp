#include "weft/passes/indexing.h"
#include "weft/passes/passes.h"
#include "weft/passes/weights.h"

namespace weft::passes {

#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "weft/generated/passes.h.inc"

namespace {

/// With fewer columns than this, a product is vectorised along another axis.
constexpr int64_t kFewestColumns = 4;

struct PackWeightsPass : impl::PackWeightsPassBase<PackWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    const Machine machine{vector_bytes, vector_registers, l2_bytes};
    if (!machine.packs_operands()) return;
    const llvm::DenseSet<mlir::Value> fixed = find_fixed_values(getOperation());

    getOperation().walk([&](mlir::Operation* op) {
      if (!llvm::isa<ir::MatmulOp, ir::ConvOp>(op)) return;
      mlir::Value weight = op->getOperand(1);
      const bool serves_every_call = fixed.contains(weight) && !fixed.contains(op->getOperand(0));
      const bool serves_every_trip = weight.getParentBlock() != op->getBlock();
      if (!serves_every_call && !serves_every_trip) return;
      const ir::TensorType type = ir::type_of(weight);

      ir::Layout layout{.panel_axis = type.rank() - 1};
      if (llvm::isa<ir::ConvOp>(op)) {  // Input channels go innermost, as they lie in the image.
        layout = {.order = axis_range(type.rank()), .panel_axis = 1};
        std::rotate(layout.order.begin() + 2, layout.order.begin() + 3, layout.order.end());
      }
      const SymInt& columns = type.shape()[layout.panel_axis];
      if (!columns.is_constant() || columns.constant() < kFewestColumns) return;
      layout.panel_width = machine.panel_width(columns.constant(), type.dtype());

      mlir::ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
      builder.setInsertionPointAfterValue(weight);
      op->setOperand(1, ir::PackOp::create(builder, type.with_layout(layout), weight));
    });
  }
};

}  // namespace
}  // namespace weft::passes
