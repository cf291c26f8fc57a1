#include "weft/passes/indexing.h"
#include "weft/passes/passes.h"
#include "weft/passes/weights.h"

namespace weft::passes {

#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "weft/generated/passes.h.inc"

namespace {

/// With fewer columns than this, a product is vectorised along another axis.
constexpr int64_t kFewestColumns = 4;

/// A GPU reads this many input channels of a filter in one access.
constexpr int64_t kFewestChannels = 8;

/// Input channels go innermost, as they lie in the image.
IntList filter_order(int64_t rank) {
  IntList order = axis_range(rank);
  std::rotate(order.begin() + 2, order.begin() + 3, order.end());
  return order;
}

/// The argument that `value` only rearranges or converts; null if there is none.
mlir::Value argument_behind(mlir::Value value) {
  while (mlir::Operation* op = value.getDefiningOp()) {
    auto apply = llvm::dyn_cast<ir::ApplyOp>(op);
    if (!llvm::isa<ir::ViewOp>(op) && (!apply || apply.scalar_op() != ScalarOp::kCast)) return {};
    value = op->getOperand(0);
  }
  return value;
}

/// Gathering a filter in each block of a GPU costs more than reordering it in each call. An image
/// that is an argument has the filter's own order already.
void reorder_filter(ir::ConvOp conv) {
  mlir::Value filter = conv->getOperand(1);
  const mlir::Value stored = argument_behind(filter);
  const ir::TensorType type = ir::type_of(filter);
  if (!stored || argument_behind(conv->getOperand(0)) || type.shape()[2] % kFewestChannels != 0 ||
      element_count(llvm::drop_begin(type.shape(), 3)) == 1)
    return;
  mlir::ImplicitLocOpBuilder builder(conv.getLoc(), conv);
  const auto cast = [&](mlir::Value value, DType dtype) -> mlir::Value {
    if (ir::dtype_of(value) == dtype) return value;
    return ir::ApplyOp::create(builder,
                               ir::TensorType::get(builder.getContext(), type.shape(), dtype),
                               info(ScalarOp::kCast).name, value);
  };
  const bool is_widened = compute_dtype(ir::dtype_of(stored)) == type.dtype();
  filter = cast(filter, is_widened ? ir::dtype_of(stored) : type.dtype());
  filter = ir::PackOp::create(
      builder, ir::type_of(filter).with_layout({.order = filter_order(type.rank())}), filter);
  conv->setOperand(1, cast(filter, type.dtype()));
}

struct PackWeightsPass : impl::PackWeightsPassBase<PackWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    const Machine machine{vector_bytes, vector_registers, l2_bytes};
    if (!machine.packs_operands()) return getOperation().walk(reorder_filter);
    const llvm::DenseSet<mlir::Value> fixed = find_fixed_values(getOperation());

    getOperation().walk([&](mlir::Operation* op) {
      if (!llvm::isa<ir::MatmulOp, ir::ConvOp>(op)) return;
      mlir::Value weight = op->getOperand(1);
      const bool serves_every_call = fixed.contains(weight) && !fixed.contains(op->getOperand(0));
      const bool serves_every_trip = weight.getParentBlock() != op->getBlock();
      if (!serves_every_call && !serves_every_trip) return;
      const ir::TensorType type = ir::type_of(weight);

      ir::Layout layout{.panel_axis = type.rank() - 1};
      if (llvm::isa<ir::ConvOp>(op)) layout = {.order = filter_order(type.rank()), .panel_axis = 1};
      const SymInt& columns = type.shape()[layout.panel_axis];
      if (!columns.is_constant() || columns.constant() < kFewestColumns) return;
      // The widest panels serve narrower registers as well, and tiles of few rows better.
      layout.panel_width = Machine().panel_width(columns.constant(), type.dtype());

      mlir::ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
      builder.setInsertionPointAfterValue(weight);
      op->setOperand(1, ir::PackOp::create(builder, type.with_layout(layout), weight));
    });
  }
};

}  // namespace
}  // namespace weft::passes
