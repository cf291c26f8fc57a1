// A pad that is stored would take a pass of its own, testing at each element whether it is inside.
// As a frame, its kernel loops over the source alone, so that whatever computes that can join.

#include "weft/passes/effects.h"
#include "weft/passes/fusion_group.h"
#include "weft/passes/passes.h"

namespace weft::passes {

#define GEN_PASS_DEF_FRAMEPADSPASS
#include "weft/generated/passes.h.inc"

namespace {

/// Margins take loops of their own, with a store for each of their lines.
constexpr double kSmallestSource = 1 << 10;
constexpr int64_t kWidestMargins = 8;

/// The margin before the source along each axis, if `view` puts all of its source between thin
/// margins of a constant.
std::optional<IntList> low_margins(ir::ViewOp view) {
  if (!view || !view.getIndices().empty() || !view.getOtherwise() ||
      !view.getOtherwise().getDefiningOp<ir::ConstantOp>() ||
      ir::type_of(view.getSource()).rank() != view.getType().rank())
    return std::nullopt;
  const Shape at = ir::coordinates(view.getType().shape());
  IntList margins;
  for (const auto [outer, inner, to, from] :
       llvm::zip(view.getType().shape(), ir::shape_of(view.getSource()), at,
                 ir::compose(view.getMap().getValues(), at))) {
    const SymInt low = to - from;
    const SymInt both = outer - inner;
    if (!low.is_constant() || !both.is_constant() || low.constant() < 0 ||
        low.constant() > both.constant() || both.constant() > kWidestMargins)
      return std::nullopt;
    margins.push_back(low.constant());
  }
  return margins;
}

mlir::Attribute fill_of(ir::ViewOp pad) {
  return pad.getOtherwise().getDefiningOp<ir::ConstantOp>().getValue();
}

void frame(ir::ViewOp pad) {
  const std::optional<IntList> own = low_margins(pad);
  if (!own || elements(pad.getSource()) < kSmallestSource) return;
  auto inner = pad.getSource().getDefiningOp<ir::ViewOp>();
  if (const std::optional<IntList> more = low_margins(inner);
      more && fill_of(inner) == fill_of(pad)) {
    Shape map = ir::coordinates(pad.getType().shape());
    for (auto [index, first, second] : llvm::zip(map, *own, *more)) index = index - first - second;
    pad.getSourceMutable().assign(inner.getSource());
    pad.setMapAttr(ir::map_attribute(pad.getContext(), map));
  }
  if (low_margins(pad)) pad->setAttr(kFrame, mlir::UnitAttr::get(pad.getContext()));
}

struct FramePadsPass : impl::FramePadsPassBase<FramePadsPass> {
  void runOnOperation() override {
    getOperation().walk(frame);
    erase_dead_ops(getOperation());
  }
};

}  // namespace
}  // namespace weft::passes
