#include "weft/ir/dialect/import.h"
#include "weft/passes/effects.h"
#include "weft/passes/fusion_group.h"
#include "weft/passes/passes.h"
#include "weft/passes/weights.h"

namespace weft::passes {

#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "weft/generated/passes.h.inc"

namespace {

/// With fewer columns than this, a product is vectorised along another axis.
constexpr int64_t kFewestColumns = 4;

/// With fewer rows, a product reads its right operand about as fast as it lies. With more, packing
/// in each call hardly shows.
constexpr int64_t kFewestRows = 4;
constexpr int64_t kMostRows = 512;

/// What lazy code may keep for one program, and the least that is worth looking up.
constexpr int64_t kMostKeptBytes = int64_t{1} << 30;
constexpr int64_t kFewestKeptBytes = 4096;

/// A GPU reads this many input channels of a filter in one access.
constexpr int64_t kFewestChannels = 8;

/// Input channels go innermost, as they lie in the image.
IntList filter_order(int64_t rank) {
  IntList order = axis_range(rank);
  std::rotate(order.begin() + 2, order.begin() + 3, order.end());
  return order;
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

/// How many results each column of a product's right operand serves.
int64_t rows_of(mlir::Operation* product) {
  const Shape& shape = ir::shape_of(product->getResult(0));
  if (llvm::isa<ir::MatmulOp>(product)) return sym::estimate(shape[shape.size() - 2]);
  return sym::estimate(shape[0] * element_count(llvm::drop_begin(shape, 3)));
}

/// Whether `product` reads a stored filter whose taps lie between its channels. No schedule
/// transposes those as well as a kernel of its own does.
bool has_stored_taps(mlir::Operation* product) {
  const mlir::Value filter = product->getOperand(1);
  const mlir::Value argument = argument_behind(filter);
  return llvm::isa<ir::ConvOp>(product) && argument && elements(filter) <= elements(argument) &&
         element_count(llvm::drop_begin(ir::shape_of(filter), 3)) != 1;
}

/// How the register tiles of `product` would read its right operand, if they do.
std::optional<ir::Layout> packed_layout(mlir::Operation* product, const Machine& machine) {
  const ir::TensorType type = ir::type_of(product->getOperand(1));
  ir::Layout layout{.panel_axis = type.rank() - 1};
  if (llvm::isa<ir::ConvOp>(product)) {
    layout = {.order = filter_order(type.rank()), .panel_axis = 1};
    // A depthwise convolution runs its groups across lanes.
    if (type.shape()[1] == 1 && sym::estimate(type.shape()[0]) >= kFewestChannels) {
      std::ranges::rotate(layout.order, layout.order.begin() + 1);
      return ir::Layout{.order = layout.order};
    }
  }
  const SymInt& columns = type.shape()[layout.panel_axis];
  if (!columns.is_constant() || columns.constant() < kFewestColumns) return std::nullopt;
  // A tile of few rows is wide.
  layout.panel_width = (rows_of(product) < kFewestRows ? Machine() : machine)
                           .panel_width(columns.constant(), type.dtype());
  return layout;
}

/// Whether lazy code can keep `weight` packed: it is one matrix or filter, made of one
/// argument that the program leaves alone, at sizes that are known now.
bool can_be_kept(mlir::Operation* product, mlir::Value weight) {
  const mlir::BlockArgument argument = argument_behind(weight);
  const Shape& shape = ir::shape_of(weight);
  if (!argument || !llvm::isa<mlir::func::FuncOp>(argument.getOwner()->getParentOp()) ||
      is_reusable_argument(argument) || !element_count(shape).is_constant() ||
      elements(weight) > elements(argument))
    return false;
  bool is_symbolic = !element_count(ir::shape_of(argument)).is_constant();
  for (mlir::Value step = weight; step != argument; step = step.getDefiningOp()->getOperand(0))
    ir::for_each_symbol(step.getDefiningOp(), [&](const std::string&) { is_symbolic = true; });
  return !is_symbolic &&
         (llvm::isa<ir::ConvOp>(product) || element_count(llvm::drop_end(shape, 2)) == 1);
}

struct PackWeightsPass : impl::PackWeightsPassBase<PackWeightsPass> {
  using Base::Base;

  void runOnOperation() override {
    const Machine machine{vector_bytes, vector_registers, l2_bytes};
    const llvm::DenseSet<mlir::Value> fixed = find_fixed_values(getOperation());
    int64_t kept_bytes = 0;

    getOperation().walk([&](mlir::Operation* op) {
      if (!llvm::isa<ir::MatmulOp, ir::ConvOp>(op)) return;
      const bool is_steady = op->removeAttr(ir::kSteady) != nullptr;
      auto conv = llvm::dyn_cast<ir::ConvOp>(op);
      if (!machine.packs_operands()) return conv ? reorder_filter(conv) : void();

      mlir::Value weight = op->getOperand(1);
      const ir::TensorType type = ir::type_of(weight);
      const std::optional<ir::Layout> layout = packed_layout(op, machine);
      if (!layout) return;

      const int64_t rows = rows_of(op);
      const int64_t bytes = sym::estimate(type.bytes());
      const bool serves_every_call = fixed.contains(weight) && !fixed.contains(op->getOperand(0));
      const bool serves_every_trip = weight.getParentBlock() != op->getBlock();
      const bool repays = serves_every_trip || conv || (rows >= kFewestRows && rows <= kMostRows);
      const bool is_kept = is_steady && repays && (conv || bytes >= kFewestKeptBytes) &&
                           kept_bytes + bytes <= kMostKeptBytes && can_be_kept(op, weight);
      if (!serves_every_call && !serves_every_trip && !is_kept && !has_stored_taps(op)) return;

      mlir::ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
      builder.setInsertionPointAfterValue(weight);
      auto pack = ir::PackOp::create(builder, type.with_layout(*layout), weight);
      op->setOperand(1, pack);
      if (is_kept) pack->setAttr(ir::kSteady, builder.getUnitAttr());
      kept_bytes += is_kept ? bytes : 0;
    });
  }
};

}  // namespace
}  // namespace weft::passes
