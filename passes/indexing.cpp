#include "weft/passes/indexing.h"

namespace weft::passes {
namespace {

Shape reduced_extents(mlir::Operation* op) {
  Shape extents;
  if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op)) {
    for (const int64_t axis : reduce.getAxes())
      extents.push_back(ir::shape_of(reduce.getInput())[axis]);
  } else if (llvm::isa<ir::MatmulOp, ir::SoftmaxProductOp>(op)) {
    extents.push_back(ir::shape_of(op->getOperand(0)).back());
  } else if (auto conv = llvm::dyn_cast<ir::ConvOp>(op)) {
    llvm::append_range(extents, llvm::drop_begin(ir::shape_of(conv.getFilter()), 2));
  }
  return extents;
}

Element view_source(ir::ViewOp view, const Element& result, const Shape& indices) {
  Shape values = result.at;
  llvm::append_range(values, indices);
  Element source{ir::compose(view.getMap().getValues(), values), result.guards};
  if (!view.getOtherwise()) return source;
  for (auto [index, size] : llvm::zip(source.at, ir::shape_of(view.getSource()))) {
    for (const Index& guard : {index, size - 1 - index}) {
      if (!sym::provably_nonnegative(guard)) source.guards.push_back(guard);
    }
    if (size == 1) index = 0;
  }
  return source;
}

Shape conv_operand(ir::ConvOp conv, bool is_image, const Shape& at, const Shape& inner) {
  Shape read = is_image ? Shape{at[0], at[1], inner[0]} : Shape{at[1], at[2], inner[0]};
  for (size_t axis = 0; axis < conv.getStrides().size(); ++axis) {
    const Index& tap = inner[axis + 1];
    read.push_back(
        is_image ? at[axis + 3] * conv.getStrides()[axis] + tap * conv.getDilations()[axis] : tap);
  }
  return read;
}

}  // namespace

Shape add_coordinates(Variables& variables, const Shape& shape) {
  // Innermost first, so that `Variables::share` prefers the inner of two equal axes.
  Shape at = shape;
  for (Index& index : llvm::reverse(at)) index = variables.add(index);
  return at;
}

Shape add_root_coordinates(Variables& variables, mlir::Value root) {
  auto frame = root.getDefiningOp<ir::ViewOp>();
  if (!frame || !frame->hasAttr(kFrame)) return add_coordinates(variables, ir::shape_of(root));
  Shape at = add_coordinates(variables, ir::shape_of(frame.getSource()));
  for (auto [index, from] : llvm::zip(at, frame.getMap().getValues()))
    index = index - from.constant();
  return at;
}

Shape reduction_counters(mlir::Operation* op, const Element& result, Variables& variables) {
  VariableSet in_use = variables.used_by(result.at) | variables.used_by(result.guards);
  Shape counters = reduced_extents(op);
  for (Index& counter : llvm::reverse(counters)) {
    counter = variables.share(counter, in_use);
    in_use |= variables.used_by(counter);
  }
  return counters;
}

Element operand_element(mlir::OpOperand& operand, const Element& result, const Shape& inner) {
  mlir::Operation* op = operand.getOwner();
  const bool is_first = operand.getOperandNumber() == 0;
  Element element = result;
  if (auto view = llvm::dyn_cast<ir::ViewOp>(op); view && is_first) {
    element = view_source(view, result, inner);
  } else if (auto reduce = llvm::dyn_cast<ir::ReduceOp>(op)) {
    for (const auto [axis, counter] : llvm::zip(reduce.getAxes(), inner)) {
      element.at.insert(element.at.begin() + axis, counter);
    }
  } else if (llvm::isa<ir::MatmulOp, ir::SoftmaxProductOp>(op)) {
    element.at[element.at.size() - (is_first ? 1 : 2)] = inner[0];
  } else if (auto conv = llvm::dyn_cast<ir::ConvOp>(op)) {
    element.at = conv_operand(conv, is_first, result.at, inner);
  }
  return element;
}

}  // namespace weft::passes
