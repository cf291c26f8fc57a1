// The verifiers: each op's type rule.

#include "weft/ir/dialect/dialect.h"
#include "weft/ir/graph/sym_algebra.h"
#include "weft/runtime/routines.h"

#define GET_OP_CLASSES
#include "weft/generated/ops.cpp.inc"

namespace weft::ir {
namespace {

using llvm::LogicalResult;

/// Reports the first of a list of conditions that does not hold.
LogicalResult require(mlir::Operation* op,
                      std::initializer_list<std::pair<bool, const char*>> conditions) {
  for (const auto& [holds, complaint] : conditions) {
    if (!holds) return op->emitOpError(complaint);
  }
  return mlir::success();
}

bool all_shaped_like(mlir::ValueRange values, mlir::Value model) {
  return llvm::all_of(values,
                      [&](mlir::Value value) { return shape_of(value) == shape_of(model); });
}

bool all_have_dtype(mlir::ValueRange values, DType dtype) {
  return llvm::all_of(values, [&](mlir::Value value) { return dtype_of(value) == dtype; });
}

/// Whether the values agree in everything but their layouts.
bool correspond(mlir::ValueRange a, mlir::ValueRange b) {
  return llvm::equal(a, b, [](mlir::Value x, mlir::Value y) {
    return shape_of(x) == shape_of(y) && dtype_of(x) == dtype_of(y);
  });
}

bool uses_variables_below(IndicesAttr map, int64_t count) {
  bool within = true;
  for (const SymInt& index : map.getValues()) {
    sym::for_each_atom(index, [&](const sym::Atom& atom) {
      within &= atom.kind != sym::Atom::Kind::kVariable || atom.id < count;
    });
  }
  return within;
}

Reducer reducer_named(llvm::StringRef name) {
  return find_by_name<Reducer>(kReducers, name).value_or(Reducer::kArgMax);
}

bool is_computable(DType dtype) { return compute_dtype(dtype) == dtype; }

bool is_axis(uint64_t axis, mlir::Value value) { return axis < shape_of(value).size(); }

LogicalResult verify_product(mlir::Operation* op) {
  const TensorType type = type_of(op->getResult(0));
  const Shape& left = shape_of(op->getOperand(0));
  const Shape& right = shape_of(op->getOperand(1));
  const int64_t rank = type.rank();
  if (rank < 2 || left.ssize() != rank || right.ssize() != rank)
    return op->emitOpError("needs operands and a result of one rank, at least 2");
  Shape lhs = type.shape();
  Shape rhs = type.shape();
  lhs[rank - 1] = rhs[rank - 2] = left.back();
  return require(op, {{left == lhs && right == rhs, "has mismatched shapes"},
                      {all_have_dtype(op->getOperands(), type.dtype()), "needs one dtype"},
                      {is_computable(type.dtype()), "cannot compute in 16-bit floats"}});
}

LogicalResult verify_body(mlir::Operation* op) {
  mlir::Block& body = op->getRegion(0).front();
  auto yield = body.empty() ? nullptr : llvm::dyn_cast<YieldOp>(body.back());
  const bool takes_tensors = llvm::all_of(body.getArgumentTypes(), llvm::IsaPred<TensorType>);
  return require(op, {{takes_tensors && correspond(body.getArguments(), op->getOperands()),
                       "needs one body argument like each operand"},
                      {yield && correspond(yield.getValues(), op->getResults()),
                       "must yield one value like each result"},
                      {op->getNumResults() > 0, "needs a result"}});
}

}  // namespace

LogicalResult ConstantOp::verify() {
  return require(*this, {{llvm::isa<mlir::FloatAttr>(getValue()) == is_floating(getType().dtype()),
                          "needs an f64 value for a float dtype and an i64 for any other"}});
}

LogicalResult IndexOp::verify() {
  return require(*this, {{getType().dtype() == kInt64, "must give int64"},
                         {getMap().getValues().size() == 1, "needs one expression"},
                         {uses_variables_below(getMap(), getType().rank()),
                          "uses a variable that is no coordinate"}});
}

ScalarOp ApplyOp::scalar_op() {
  return find_by_name<ScalarOp>(kScalarOps, getKind()).value_or(ScalarOp::kCast);
}

LogicalResult ApplyOp::verify() {
  const ScalarOpInfo& row = info(scalar_op());
  if (row.name != std::string_view(getKind()))
    return emitOpError("has the unknown kind ") << getKind();
  if (std::cmp_not_equal(getInputs().size(), row.arity)) {
    return emitOpError("needs ") << row.arity << " operands";
  }
  const bool selects = row.typing == Typing::kSelect;
  const DType dtype = dtype_of(getInputs().back());
  const DType result = row.typing == Typing::kCompare ? kBool : dtype;
  return require(
      *this,
      {{all_shaped_like(getInputs(), getResult()), "needs operands of the result's shape"},
       {all_have_dtype(getInputs().drop_front(selects ? 1 : 0), dtype),
        "needs operands of one dtype"},
       {!selects || dtype_of(getInputs()[0]) == kBool, "needs a bool condition"},
       {selects || row.typing == Typing::kCast || is_computable(dtype),
        "cannot compute in 16-bit floats"},
       {row.typing != Typing::kFloat || is_floating(dtype), "needs floats"},
       {row.typing != Typing::kInteger || !is_floating(dtype), "needs integers"},
       {row.typing == Typing::kCast || getType().dtype() == result, "has the wrong result dtype"}});
}

LogicalResult RequireOp::verify() {
  return require(
      *this, {{all_shaped_like(getOperands(), getResult()), "needs operands of the result's shape"},
              {all_have_dtype({getInput(), getResult()}, kInt64), "checks only int64 values"},
              {dtype_of(getOk()) == kBool, "needs a bool condition"}});
}

LogicalResult ViewOp::verify() {
  const auto variables = static_cast<int64_t>(getType().rank() + getIndices().size());
  return require(
      *this, {{getMap().getValues().size() == shape_of(getSource()).size(),
               "needs one index for each axis of the source"},
              {uses_variables_below(getMap(), variables),
               "uses a variable that is no coordinate or index"},
              {all_shaped_like(getOperands().drop_front(), getResult()),
               "needs further operands of the result's shape"},
              {all_have_dtype(getIndices(), kInt64), "needs int64 indices"},
              {dtype_of(getSource()) == getType().dtype() &&
                   (!getOtherwise() || dtype_of(getOtherwise()) == getType().dtype()),
               "cannot change the dtype"},
              {!getWhole() || (getOtherwise() && type_of(getSource()).rank() == getType().rank()),
               "can be whole only with `otherwise` and a source of its own rank"}});
}

Reducer ReduceOp::reducer() { return reducer_named(getKind()); }
Reducer ScanOp::reducer() { return reducer_named(getKind()); }
Reducer ScatterOp::reducer() { return reducer_named(getKind()); }

LogicalResult ReduceOp::verify() {
  const ReducerInfo& row = info(reducer());
  if (row.name != std::string_view(getKind()) || reducer() == Reducer::kLast)
    return emitOpError("has the unknown kind ") << getKind();
  Shape kept;
  for (const auto [axis, size] : llvm::enumerate(shape_of(getInput()))) {
    if (!llvm::is_contained(getAxes(), axis)) kept.push_back(size);
  }
  const DType dtype = dtype_of(getInput());
  return require(
      *this,
      {{llvm::is_sorted(getAxes()) && kept.size() + getAxes().size() == shape_of(getInput()).size(),
        "needs distinct, rising axes of its input"},
       {getType().shape() == kept, "must drop exactly the reduced axes"},
       {is_computable(dtype), "cannot compute in 16-bit floats"},
       {getType().dtype() == (row.gives_index ? kInt64 : dtype), "has the wrong result dtype"}});
}

LogicalResult MatmulOp::verify() { return verify_product(*this); }

LogicalResult SoftmaxProductOp::verify() {
  if (!is_floating(getType().dtype())) return emitOpError("needs floats");
  return verify_product(*this);
}

LogicalResult ConvOp::verify() {
  const Shape& image = shape_of(getImage());
  const Shape& filter = shape_of(getFilter());
  const Shape& result = getType().shape();
  const size_t rank = getStrides().size() + 3;
  if (image.size() != rank || filter.size() != rank || result.size() != rank ||
      getDilations().size() != getStrides().size()) {
    return emitOpError("needs a stride and a dilation for each spatial axis");
  }
  bool fits = true;
  for (size_t axis = 3; axis < rank; ++axis) {
    const SymInt last =
        (result[axis] - 1) * getStrides()[axis - 3] + (filter[axis] - 1) * getDilations()[axis - 3];
    fits &= !sym::provably_nonnegative(last - image[axis]);
  }
  return require(*this,
                 {{image[0] == result[0] && image[1] == result[1] && filter[0] == result[1] &&
                       filter[1] == result[2] && filter[2] == image[2],
                   "has mismatched batch, group or channel sizes"},
                  {fits, "reads past the edge of its image"},
                  {all_have_dtype(getOperands(), getType().dtype()), "needs one dtype"},
                  {is_computable(getType().dtype()), "cannot compute in 16-bit floats"}});
}

LogicalResult ScanOp::verify() {
  return require(*this, {{reducer() <= Reducer::kMin, "needs a sum, product, max or min"},
                         {correspond(getInput(), getResult()), "must keep its input's type"},
                         {is_axis(getAxis(), getInput()), "needs an axis of its input"},
                         {is_computable(getType().dtype()), "cannot compute in 16-bit floats"}});
}

LogicalResult ScatterOp::verify() {
  const auto fits = [&](mlir::Value index) {
    return shape_of(index).empty() || shape_of(index) == shape_of(getUpdate());
  };
  const auto variables = static_cast<int64_t>(shape_of(getUpdate()).size() + getIndices().size());
  return require(*this, {{!info(reducer()).gives_index, "needs a sum, product, max, min or last"},
                         {correspond(getBase(), getResult()), "must keep its base's type"},
                         {getMap().getValues().size() == getType().shape().size(),
                          "needs one index for each axis of the base"},
                         {uses_variables_below(getMap(), variables),
                          "uses a variable that is no coordinate or index"},
                         {all_have_dtype(getIndices(), kInt64), "needs int64 indices"},
                         {llvm::all_of(getIndices(), fits),
                          "needs indices that are 0-d or shaped like the update"},
                         {dtype_of(getUpdate()) == getType().dtype(), "needs one dtype"},
                         {is_computable(getType().dtype()) || reducer() == Reducer::kLast,
                          "cannot compute in 16-bit floats"}});
}

LogicalResult CallOp::verify() {
  return require(
      *this, {{find_by_name<size_t>(routines(), getRoutine()).has_value(), "names no routine"},
              {getWorkers().getValues().size() == 1 && getWorkspaceBytes().getValues().size() == 1,
               "needs one number of workers and one of bytes"}});
}

LogicalResult PackOp::verify() {
  return require(*this, {{correspond(getInput(), getResult()), "may change only the layout"}});
}

LogicalResult ReadSizeOp::verify() {
  return require(*this, {{shape_of(getCount()).empty() && dtype_of(getCount()) == kInt64,
                          "needs a 0-d int64 count"},
                         {getBound().getValues().size() == 1, "needs one bound"}});
}

LogicalResult LoopOp::verify() {
  if (mlir::failed(verify_body(*this))) return mlir::failure();
  return require(*this,
                 {{correspond(getInitial(), getResults()), "needs one result like each operand"},
                  {shape_of(getResult(0)).empty() && dtype_of(getResult(0)) == kBool,
                   "must carry a 0-d bool first"}});
}

LogicalResult KernelOp::verify() {
  for (mlir::Operation& op : getBody().front()) {
    if (llvm::isa<CallOp, KernelOp, LoopOp, ReadSizeOp>(op) ||
        op.getDialect() != (*this)->getDialect()) {
      return emitOpError("cannot contain ") << op.getName();
    }
  }
  return verify_body(*this);
}

}  // namespace weft::ir
