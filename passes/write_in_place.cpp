// A write to a slice arrives as a view that picks each element from the update or from the base.
// That fuses with anything, but visits the whole base. A scatter visits only the update.

#include "weft/passes/effects.h"
#include "weft/passes/fusion_group.h"
#include "weft/passes/passes.h"

namespace weft::passes {

#define GEN_PASS_DEF_WRITEINPLACEPASS
#include "weft/generated/passes.h.inc"

namespace {

using mlir::Value;

/// From this many small writes in a row, storing the base once costs less than testing each.
constexpr int kLongChain = 8;

bool is_small_write(ir::ViewOp view) {
  return view && view.getWhole() && is_small_update(view.getSource(), view.getOtherwise());
}

bool starts_long_chain(ir::ViewOp write) {
  for (int length = 1; length < kLongChain; ++length) {
    const auto overwrites = [&](mlir::Operation* user) {
      auto view = llvm::dyn_cast<ir::ViewOp>(user);
      return is_small_write(view) && view.getOtherwise() == write.getResult();
    };
    const auto next = llvm::find_if(write->getUsers(), overwrites);
    if (next == write->user_end()) return false;
    write = llvm::cast<ir::ViewOp>(*next);
  }
  return true;
}

/// The 0-d value that `index` repeats, if it does.
Value uniform_source(Value index) {
  auto view = index.getDefiningOp<ir::ViewOp>();
  return view && view.is_plain() && ir::shape_of(view.getSource()).empty() ? view.getSource()
                                                                           : nullptr;
}

void make_scatter(ir::ViewOp write) {
  const auto starts = llvm::map_to_vector(write.getIndices(), uniform_source);
  if (llvm::is_contained(starts, nullptr)) return;
  Shape map = write.getMap().getValues();
  for (auto [axis, index] : llvm::enumerate(map))
    index = sym::variable(static_cast<int>(axis)) * 2 - index;

  mlir::ImplicitLocOpBuilder builder(write.getLoc(), write);
  write.replaceAllUsesWith(ir::ScatterOp::create(builder, write.getType(),
                                                 info(Reducer::kLast).name, write.getOtherwise(),
                                                 write.getSource(), starts,
                                                 ir::map_attribute(write.getContext(), map))
                               .getResult());
  write.erase();
}

struct WriteInPlacePass : impl::WriteInPlacePassBase<WriteInPlacePass> {
  void runOnOperation() override {
    getOperation().walk([](ir::ViewOp view) {
      if (is_small_write(view) &&
          (overwritable_memory(view.getOtherwise()) || starts_long_chain(view)))
        make_scatter(view);
    });
  }
};

}  // namespace
}  // namespace weft::passes
