#include "weft/passes/kernel_formula.h"
#include "weft/passes/passes.h"

namespace weft::passes {

#define GEN_PASS_DEF_CHOOSELAYOUTSPASS
#include "weft/generated/passes.h.inc"

namespace {

/// Fewer channels than this would leave most lanes of a vector empty.
constexpr int64_t kFewestChannels = 8;
/// A convolution with fewer output channels runs its lanes along the image's rows.
constexpr int64_t kFewestOutputs = 4;

/// The index that should move by one from lane to lane: a convolution's output channel, or else
/// the offset into the largest operand, if that has already been given an order.
std::optional<Index> leading_index(ir::KernelOp kernel, const KernelFormula& read) {
  if (read.channel) return read.channel;
  const Formula& formula = read.formula;
  const auto weight = [&](const Expr* load) {
    const bool is_ordered = !ir::type_of(kernel.getOperand(load->code)).layout().order.empty();
    return std::pair(sym::estimate(formula.buffers[load->code].elements), is_ordered);
  };
  const Expr* largest = nullptr;
  for (const Expr* expr : formula.expressions(formula.nests[0].stores)) {
    if (expr->kind != Expr::Kind::kLoad || expr->code >= kernel.getNumOperands()) continue;
    if (largest == nullptr || weight(expr) > weight(largest)) largest = expr;
  }
  if (largest == nullptr || !weight(largest).second) return std::nullopt;
  return largest->index;
}

/// For stored values that a convolution reads, the axis that it would have innermost.
using Wishes = llvm::DenseMap<mlir::Value, int64_t>;

/// Follows an element, which moves with `channel`, back to the operands of its kernel.
void wish_for(Wishes& wishes, mlir::Value value, const Shape& at, const Index& channel) {
  if (auto view = value.getDefiningOp<ir::ViewOp>(); view && view.getIndices().empty()) {
    wish_for(wishes, view.getSource(), ir::compose(view.getMap().getValues(), at), channel);
  } else if (auto apply = value.getDefiningOp<ir::ApplyOp>();
             apply && apply.scalar_op() == ScalarOp::kCast) {
    wish_for(wishes, apply.getOperand(0), at, channel);
  } else if (auto argument = llvm::dyn_cast<mlir::BlockArgument>(value)) {
    const mlir::Value stored =
        value.getParentBlock()->getParentOp()->getOperand(argument.getArgNumber());
    const auto follows = [&](const Index& index) { return (index - channel).is_constant(); };
    if (const auto axis = llvm::find_if(at, follows); axis != at.end())
      wishes.try_emplace(stored, axis - at.begin());
  }
}

void add_wishes(Wishes& wishes, ir::ConvOp conv) {
  const auto spatial_size = [](mlir::Value value) {
    return sym::estimate(element_count(llvm::drop_begin(ir::shape_of(value), 3)));
  };
  const auto wish = [&](mlir::Value operand, int64_t channels, int64_t groups) {
    const Shape& shape = ir::shape_of(operand);
    const int64_t axis = shape[channels] == 1 ? groups : channels;
    if (sym::estimate(shape[axis]) < kFewestChannels) return;
    Shape at = Shape::filled(shape.ssize(), 0);
    at[axis] = ir::coordinates(shape)[axis];
    wish_for(wishes, operand, at, at[axis]);
  };
  // In the gradient of a filter, the image's channels are the batch.
  const bool has_batch_of_channels = spatial_size(conv.getFilter()) > spatial_size(conv);
  const Shape& filter = ir::shape_of(conv.getFilter());
  if (!has_batch_of_channels && sym::estimate(filter[1]) < kFewestOutputs && filter[2] != 1) {
    const int64_t width = ir::type_of(conv.getImage()).rank() - 1;
    return wish(conv.getImage(), width, width);
  }
  wish(conv.getImage(), has_batch_of_channels ? 0 : 2, 1);
  wish(conv.getFilter(), 1, 0);
}

void choose_layouts(ir::KernelOp kernel, const Wishes& wishes) {
  const KernelFormula read = read_kernel(kernel);
  if (read.formula.nests.empty()) return;
  const std::optional<Index> leading = leading_index(kernel, read);

  const Variables& variables = read.formula.variables;
  const auto leads = [&](const Index& coordinate) {
    return leading &&
           llvm::any_of(variables.list(variables.used_by(coordinate)), [&](const Index& variable) {
             return variables.stride(*leading, variable) == 1 &&
                    sym::estimate(extent_of(variable)) >= kFewestChannels;
           });
  };
  for (auto [result, at] : llvm::zip(kernel.getResults(), read.result_coordinates)) {
    const ir::TensorType type = ir::type_of(result);
    const int64_t axis = wishes.lookup_or(result, llvm::find_if(at, leads) - at.begin());
    const bool is_private = llvm::all_of(result.getUsers(), llvm::IsaPred<ir::KernelOp>);
    if (axis >= type.rank() - 1 || !is_private || type.layout() != ir::Layout()) continue;

    ir::Layout layout{.order = axis_range(type.rank())};
    std::rotate(layout.order.begin() + axis, layout.order.begin() + axis + 1, layout.order.end());
    result.setType(type.with_layout(layout));
  }
}

struct ChooseLayoutsPass : impl::ChooseLayoutsPassBase<ChooseLayoutsPass> {
  void runOnOperation() override {
    Wishes wishes;
    bool convolves = false;
    getOperation().walk([&](ir::ConvOp conv) {
      add_wishes(wishes, conv);
      convolves = true;
    });
    if (convolves)
      getOperation().walk([&](ir::KernelOp kernel) { choose_layouts(kernel, wishes); });
  }
};

}  // namespace
}  // namespace weft::passes
