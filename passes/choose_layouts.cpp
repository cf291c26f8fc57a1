#include "weft/passes/kernel_formula.h"
#include "weft/passes/passes.h"

namespace weft::passes {

#define GEN_PASS_DEF_CHOOSELAYOUTSPASS
#include "weft/generated/passes.h.inc"

namespace {

/// Fewer channels than this would leave most lanes of a vector empty.
constexpr int64_t kFewestChannels = 8;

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

void choose_layouts(ir::KernelOp kernel) {
  const KernelFormula read = read_kernel(kernel);
  if (read.formula.nests.empty()) return;
  const std::optional<Index> leading = leading_index(kernel, read);
  if (!leading) return;

  const Variables& variables = read.formula.variables;
  const auto leads = [&](const Index& coordinate) {
    return llvm::any_of(variables.list(variables.used_by(coordinate)), [&](const Index& variable) {
      return variables.stride(*leading, variable) == 1 &&
             sym::estimate(extent_of(variable)) >= kFewestChannels;
    });
  };
  for (auto [result, at] : llvm::zip(kernel.getResults(), read.result_coordinates)) {
    const ir::TensorType type = ir::type_of(result);
    const int64_t axis = llvm::find_if(at, leads) - at.begin();
    const bool is_private = llvm::all_of(result.getUsers(), llvm::IsaPred<ir::KernelOp>);
    if (axis >= type.rank() - 1 || !is_private || type.layout() != ir::Layout()) continue;

    ir::Layout layout{.order = axis_range(type.rank())};
    std::rotate(layout.order.begin() + axis, layout.order.begin() + axis + 1, layout.order.end());
    result.setType(type.with_layout(layout));
  }
}

struct ChooseLayoutsPass : impl::ChooseLayoutsPassBase<ChooseLayoutsPass> {
  void runOnOperation() override {
    if (getOperation()
            .walk([](ir::ConvOp) { return mlir::WalkResult::interrupt(); })
            .wasInterrupted()) {
      getOperation().walk(choose_layouts);
    }
  }
};

}  // namespace
}  // namespace weft::passes
