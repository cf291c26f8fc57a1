#include <cmath>

#include "weft/ir/graph/sym_algebra.h"
#include "weft/passes/effects.h"
#include "weft/passes/passes.h"

namespace weft::passes {

#define GEN_PASS_DEF_SIMPLIFYPASS
#include "weft/generated/passes.h.inc"

namespace {

using mlir::Value;

std::optional<double> constant_value(Value value) {
  auto constant = value.getDefiningOp<ir::ConstantOp>();
  if (!constant) return std::nullopt;
  if (auto real = llvm::dyn_cast<mlir::FloatAttr>(constant.getValue()))
    return real.getValueAsDouble();
  return static_cast<double>(llvm::cast<mlir::IntegerAttr>(constant.getValue()).getInt());
}

/// Whether adding `value`, or subtracting it, leaves even the sign of a zero alone.
bool is_neutral_term(Value value, bool subtracted) {
  const std::optional<double> number = constant_value(value);
  return number == 0 && (!is_floating(ir::dtype_of(value)) || std::signbit(*number) != subtracted);
}

Value simplify(ir::ApplyOp op, mlir::ImplicitLocOpBuilder&) {
  const Value a = op.getInputs().front();
  const Value b = op.getInputs().back();
  switch (op.scalar_op()) {
    case ScalarOp::kCast:
      return a.getType() == op.getType() ? a : nullptr;
    case ScalarOp::kNeg: {
      auto inner = a.getDefiningOp<ir::ApplyOp>();
      return inner && inner.scalar_op() == ScalarOp::kNeg ? inner.getInputs()[0] : nullptr;
    }
    case ScalarOp::kAdd:
      if (is_neutral_term(a, false)) return b;
      return is_neutral_term(b, false) ? a : nullptr;
    case ScalarOp::kSub:
      return is_neutral_term(b, true) ? a : nullptr;
    case ScalarOp::kMul:
      if (constant_value(a) == 1) return b;
      [[fallthrough]];
    case ScalarOp::kDiv:
      return constant_value(b) == 1 ? a : nullptr;
    case ScalarOp::kWhere: {
      const std::optional<double> condition = constant_value(a);
      if (condition) return *condition != 0 ? op.getInputs()[1] : b;
      return op.getInputs()[1] == b ? b : nullptr;
    }
    default:
      return nullptr;
  }
}

Value simplify(ir::ViewOp op, mlir::ImplicitLocOpBuilder& builder) {
  const Shape& shape = op.getType().shape();
  Shape variables = ir::coordinates(shape);
  for (size_t i = 0; i < op.getIndices().size(); ++i) {
    variables.push_back(sym::variable(static_cast<int>(variables.size())));
  }
  Value source = op.getSource();
  Shape map = ir::compose(op.getMap().getValues(), variables);
  const auto is_inside = [](const SymInt& index, const SymInt& size) {
    return sym::provably_nonnegative(index) && sym::provably_less(index, size);
  };
  if (op.getOtherwise() && !std::ranges::equal(map, ir::shape_of(source), is_inside))
    return nullptr;

  if (auto inner = source.getDefiningOp<ir::ViewOp>(); inner && inner.is_plain()) {
    const Shape composed = ir::compose(inner.getMap().getValues(), map);
    if (llvm::none_of(composed, sym::is_intricate)) {
      source = inner.getSource();
      map = composed;
    }
  }
  if (auto constant = source.getDefiningOp<ir::ConstantOp>(); constant && op.getIndices().empty()) {
    return ir::ConstantOp::create(builder, op.getType(), constant.getValue());
  }
  if (auto index = source.getDefiningOp<ir::IndexOp>(); index && op.getIndices().empty()) {
    const Shape value = ir::compose(index.getMap().getValues(), map);
    return ir::IndexOp::create(builder, op.getType(), ir::map_attribute(op.getContext(), value));
  }
  if (source.getType() == op.getType() && map == ir::coordinates(shape)) return source;
  if (source == op.getSource() && !op.getOtherwise()) return nullptr;
  return ir::ViewOp::create(builder, op.getType(), source, op.getIndices(), nullptr,
                            ir::map_attribute(op.getContext(), map));
}

struct SimplifyPass : impl::SimplifyPassBase<SimplifyPass> {
  void runOnOperation() override {
    // One forward sweep suffices: each rule looks only at operands, which are already simple.
    getOperation().walk([](mlir::Operation* op) {
      mlir::ImplicitLocOpBuilder builder(op->getLoc(), op);
      Value simpler;
      if (auto apply = llvm::dyn_cast<ir::ApplyOp>(op)) simpler = simplify(apply, builder);
      if (auto view = llvm::dyn_cast<ir::ViewOp>(op)) simpler = simplify(view, builder);
      if (simpler) op->getResult(0).replaceAllUsesWith(simpler);
    });
    erase_dead_ops(getOperation());
  }
};

}  // namespace
}  // namespace weft::passes
