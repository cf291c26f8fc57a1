// Finds `softmax(scores) @ values` from its arithmetic, however it was written.

#include "weft/ir/graph/sym_algebra.h"
#include "weft/passes/effects.h"
#include "weft/passes/passes.h"

namespace weft::passes {

#define GEN_PASS_DEF_STREAMSOFTMAXPASS
#include "weft/generated/passes.h.inc"

namespace {

using mlir::Value;

/// With fewer keys or rows than these, the weights are small and the tiles mostly empty.
constexpr int64_t kFewestKeys = 16;
constexpr int64_t kFewestRows = 3;
/// The running results of a block of rows must stay close at hand.
constexpr int64_t kMostColumns = 256;

ir::ApplyOp as_apply(Value value, ScalarOp op) {
  auto apply = value.getDefiningOp<ir::ApplyOp>();
  return apply && apply.scalar_op() == op ? apply : nullptr;
}

ir::ViewOp as_plain_view(Value value) {
  auto view = value.getDefiningOp<ir::ViewOp>();
  return view && view.is_plain() ? view : nullptr;
}

/// One element of a value, followed back through views.
struct Source {
  Value value;
  Shape at;

  Source(Value start, Shape coordinates) : value(start), at(std::move(coordinates)) {
    while (ir::ViewOp view = as_plain_view(value)) {
      at = ir::compose(view.getMap().getValues(), at);
      value = view.getSource();
    }
  }

  /// Whether it is `reducer` over the row of `rows` in which the element lies.
  bool is_row_reduction(Reducer reducer, Value rows) const {
    auto reduce = value.getDefiningOp<ir::ReduceOp>();
    const int64_t last = ir::type_of(rows).rank() - 1;
    return reduce && reduce.reducer() == reducer && reduce.getInput() == rows &&
           reduce.getAxes() == llvm::ArrayRef(last) &&
           at == ir::coordinates(ir::shape_of(rows)).first(last);
  }
};

bool is_one(Value value) {
  auto constant = value.getDefiningOp<ir::ConstantOp>();
  return constant && llvm::cast<mlir::FloatAttr>(constant.getValue()).getValueAsDouble() == 1;
}

/// What `weights` are the rows of, each divided by its sum; null if they are not.
Value unnormalised(Value weights) {
  const Shape at = ir::coordinates(ir::shape_of(weights));
  if (ir::ApplyOp quotient = as_apply(weights, ScalarOp::kDiv)) {
    const Value rows = quotient.getOperand(0);
    return Source(quotient.getOperand(1), at).is_row_reduction(Reducer::kSum, rows) ? rows
                                                                                    : nullptr;
  }
  ir::ApplyOp product = as_apply(weights, ScalarOp::kMul);
  for (int side = 0; product && side < 2; ++side) {
    const Value rows = product.getOperand(side);
    const Source factor(product.getOperand(1 - side), at);
    ir::ApplyOp inverse = as_apply(factor.value, ScalarOp::kDiv);
    if (inverse && is_one(inverse.getOperand(0)) &&
        Source(inverse.getOperand(1), factor.at).is_row_reduction(Reducer::kSum, rows))
      return rows;
  }
  return nullptr;
}

/// What `weights` are the softmax of, along the last axis; null if they are not.
Value scores_of(Value weights) {
  const Value powers = weights.hasOneUse() ? unnormalised(weights) : nullptr;
  ir::ApplyOp power = powers && powers.hasNUses(2) ? as_apply(powers, ScalarOp::kExp) : nullptr;
  ir::ApplyOp shifted = power ? as_apply(power.getOperand(0), ScalarOp::kSub) : nullptr;
  if (!shifted) return nullptr;
  const Value scores = shifted.getOperand(0);
  const Source shift(shifted.getOperand(1), ir::coordinates(ir::shape_of(scores)));
  return shift.is_row_reduction(Reducer::kMax, scores) ? scores : nullptr;
}

bool keeps_rows(ir::ViewOp view) {
  const Shape& from = ir::shape_of(view.getSource());
  const Shape& shape = view.getType().shape();
  Shape at = ir::coordinates(shape);
  Shape map = ir::compose(view.getMap().getValues(), at);
  if (from.empty() || from.back() != shape.back() || map.back() != at.back()) return false;
  map.back() = at.back() = 0;
  return ir::compose(view.getMap().getValues(), at) == map;
}

void stream(ir::MatmulOp product) {
  const Shape& shape = ir::shape_of(product.getLhs());
  if (!is_floating(product.getType().dtype()) || sym::estimate(shape.back()) < kFewestKeys ||
      sym::estimate(shape[shape.size() - 2]) < kFewestRows ||
      !sym::provably_less(product.getType().shape().back(), kMostColumns + 1))
    return;

  // The weights may have been rounded to 16 bits, or their rows regrouped, on the way.
  Value weights = product.getLhs();
  llvm::SmallVector<ir::ViewOp> views;
  while (weights.hasOneUse()) {
    ir::ViewOp view = as_plain_view(weights);
    if (view && keeps_rows(view)) {
      weights = views.emplace_back(view).getSource();
    } else if (ir::ApplyOp cast = as_apply(weights, ScalarOp::kCast);
               cast && is_floating(ir::dtype_of(cast.getOperand(0)))) {
      weights = cast.getOperand(0);
    } else {
      break;
    }
  }
  const DType dtype = product.getType().dtype();
  Value scores = ir::dtype_of(weights) == dtype ? scores_of(weights) : nullptr;
  if (!scores) return;

  mlir::ImplicitLocOpBuilder builder(product.getLoc(), product);
  for (ir::ViewOp view : llvm::reverse(views)) {
    const auto type = ir::TensorType::get(builder.getContext(), view.getType().shape(), dtype);
    scores = ir::ViewOp::create(builder, type, scores, mlir::ValueRange(), nullptr, view.getMap());
  }
  product.replaceAllUsesWith(
      ir::SoftmaxProductOp::create(builder, product.getType(), scores, product.getRhs())
          .getResult());
}

struct StreamSoftmaxPass : impl::StreamSoftmaxPassBase<StreamSoftmaxPass> {
  void runOnOperation() override {
    getOperation().walk(stream);
    erase_dead_ops(getOperation());
  }
};

}  // namespace
}  // namespace weft::passes
