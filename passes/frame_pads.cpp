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

/// Whether `view` puts all of its source between thin margins of a constant.
bool can_be_frame(ir::ViewOp view) {
  if (!view || !view.getIndices().empty() || !view.getOtherwise() ||
      !view.getOtherwise().getDefiningOp<ir::ConstantOp>() ||
      ir::type_of(view.getSource()).rank() != view.getType().rank())
    return false;
  const Shape at = ir::coordinates(view.getType().shape());
  const auto is_thin = [](const SymInt& outer, const SymInt& inner, const Index& to,
                          const Index& from) {
    const SymInt low = to - from;
    const SymInt both = outer - inner;
    return low.is_constant() && both.is_constant() && low.constant() >= 0 &&
           low.constant() <= both.constant() && both.constant() <= kWidestMargins;
  };
  const Shape from = ir::compose(view.getMap().getValues(), at);
  return std::ranges::all_of(std::views::zip_transform(is_thin, view.getType().shape(),
                                                       ir::shape_of(view.getSource()), at, from),
                             std::identity());
}

mlir::Attribute fill_of(ir::ViewOp pad) {
  return pad.getOtherwise().getDefiningOp<ir::ConstantOp>().getValue();
}

void frame(ir::ViewOp pad) {
  if (!can_be_frame(pad) || elements(pad.getSource()) < kSmallestSource) return;
  if (auto inner = pad.getSource().getDefiningOp<ir::ViewOp>();
      can_be_frame(inner) && fill_of(inner) == fill_of(pad)) {
    const Shape map = ir::compose(inner.getMap().getValues(), pad.getMap().getValues());
    pad.getSourceMutable().assign(inner.getSource());
    pad.setMapAttr(ir::map_attribute(pad.getContext(), map));
  }
  if (can_be_frame(pad)) pad->setAttr(kFrame, mlir::UnitAttr::get(pad.getContext()));
}

struct FramePadsPass : impl::FramePadsPassBase<FramePadsPass> {
  void runOnOperation() override {
    getOperation().walk(frame);
    erase_dead_ops(getOperation());
  }
};

}  // namespace
}  // namespace weft::passes
