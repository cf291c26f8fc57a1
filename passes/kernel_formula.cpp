#include "weft/passes/kernel_formula.h"

#include <bit>

#include <llvm/ADT/TypeSwitch.h>

#include "weft/passes/indexing.h"
#include "weft/runtime/check.h"

namespace weft::passes {
namespace {

using mlir::Value;
using Kind = Expr::Kind;

Shape counters_in(const Shape& at) {
  Shape counters;
  for (const Index& index : at) {
    if (!index.is_constant()) counters.push_back(index - index.constant());
  }
  return counters;
}

class KernelReader {
 public:
  explicit KernelReader(ir::KernelOp kernel)
      : kernel_(kernel), results_(kernel.getBody().front().getTerminator()->getOperands()) {
    for (const Value value : llvm::concat<Value>(kernel.getOperands(), kernel.getResults())) {
      const ir::TensorType type = ir::type_of(value);
      formula_.buffers.push_back({KernelBuffer::Space::kCaller, type.dtype(),
                                  type.layout().element_count(type.shape()),
                                  type.layout().panel_width});
    }
  }

  KernelFormula run() && {
    const Shape& shape = ir::shape_of(results_[0]);
    if (element_count(shape) == 0) return {std::move(formula_), {}, {}};

    if (ir::type_of(kernel_.getResult(0)).layout().panel_width > 0) clear_padding();
    const Shape at = add_root_coordinates(formula_.variables, results_[0]);
    std::vector<Shape> coordinates{at};
    mlir::Operation* root = results_[0].getDefiningOp();
    if (auto scan = llvm::dyn_cast_or_null<ir::ScanOp>(root)) {
      read_scan(scan, at);
    } else if (auto scatter = llvm::dyn_cast_or_null<ir::ScatterOp>(root)) {
      read_scatter(scatter, at);
    } else {
      Nest nest{counters_in(at), {store(0, at, read(results_[0], {at}))}};
      for (unsigned i = 1; i < results_.size(); ++i) {
        WEFT_CHECK(elements_[results_[i]].size() == 1, "a kernel's result ", i,
                   " is not computed exactly once");
        const auto& [element, value] = elements_[results_[i]].front();
        nest.stores.push_back(store(i, element.at, value));
        coordinates.push_back(element.at);
      }
      formula_.nests.push_back(std::move(nest));
      if (root != nullptr && root->hasAttr(kFrame)) fill_margins(llvm::cast<ir::ViewOp>(root), at);
    }
    return {std::move(formula_), std::move(coordinates), channel_};
  }

 private:
  Store store(unsigned result, const Shape& at, const Expr* value) {
    const ir::TensorType type = ir::type_of(kernel_.getResult(result));
    return {static_cast<int>(kernel_.getNumOperands() + result),
            type.layout().offset(type.shape(), at), value};
  }

  const Expr* load(int buffer, Value tensor, const Element& element) {
    const ir::TensorType type = ir::type_of(tensor);
    return formula_.make({.kind = Kind::kLoad,
                          .dtype = type.dtype(),
                          .code = buffer,
                          .index = type.layout().offset(type.shape(), element.at),
                          .guards = element.guards});
  }

  const Expr* inside(const Shape& guards) {
    return formula_.make({.kind = Kind::kInside, .dtype = kBool, .guards = guards});
  }

  /// Register tiles read whole panels, and artifacts embed them.
  void clear_padding() {
    const int result = static_cast<int>(kernel_.getNumOperands());
    const KernelBuffer& buffer = formula_.buffers[result];
    const Index offset = formula_.variables.add(buffer.elements);
    formula_.nests.push_back({{offset}, {{result, offset, formula_.constant(buffer.dtype, 0)}}});
  }

  void fill_margins(ir::ViewOp frame, const Shape& inside) {
    const Shape& shape = ir::shape_of(frame);
    for (const auto [axis, size] : llvm::enumerate(ir::shape_of(frame.getSource()))) {
      if (size == shape[axis]) continue;
      Shape at = shape;
      at[axis] = 1;
      at = add_coordinates(formula_.variables, at);
      Nest nest{counters_in(at), {}};
      for (int64_t line = 0; line < (shape[axis] - size).constant(); ++line) {
        at[axis] = line < inside[axis].constant() ? line : size + line;
        nest.stores.push_back(store(0, at, read(frame.getOtherwise(), {at})));
      }
      formula_.nests.push_back(std::move(nest));
    }
  }

  const Expr* cast(const Expr* value, DType dtype) {
    return value->dtype == dtype ? value : formula_.apply(ScalarOp::kCast, dtype, value);
  }

  void read_scan(ir::ScanOp scan, const Shape& at) {
    const DType dtype = ir::dtype_of(scan);
    const bool rounds = is_floating(dtype) && scan.reducer() <= Reducer::kProduct;
    const DType wide = rounds ? kFloat64 : dtype;
    Shape rows = ir::shape_of(scan);
    Shape row = at;
    rows[scan.getAxis()] = 1;
    const Index step = std::exchange(row[scan.getAxis()], 0);
    const int totals =
        formula_.add_buffer(KernelBuffer::Space::kWorkspace, wide, element_count(rows));
    const Expr* running = formula_.make(
        {.kind = Kind::kScan,
         .dtype = wide,
         .code = static_cast<int64_t>(scan.reducer()),
         .index = step,
         .operands = {cast(read(scan.getInput(), {at}), wide),
                      formula_.load(totals, ir::Layout().offset(rows, row), {step})}});
    formula_.nests.push_back(
        {counters_in(at), {store(0, at, cast(running, dtype))}, formula_.variables.used_by(step)});
  }

  void read_scatter(ir::ScatterOp scatter, const Shape& at) {
    formula_.nests.push_back({counters_in(at), {store(0, at, read(scatter.getBase(), {at}))}});
    const Shape& shape = ir::shape_of(scatter.getUpdate());
    if (element_count(shape) == 0) return;

    const Shape from = add_coordinates(formula_.variables, shape);
    Shape values = from;
    for (const Value index : scatter.getIndices()) {
      const Element element{ir::shape_of(index).empty() ? Shape() : from};
      values.push_back(formula_.as_index(read(index, element)));
    }
    const Shape to = ir::compose(scatter.getMap().getValues(), values);
    Store write = store(0, to, read(scatter.getUpdate(), {from}));
    // Two updates can meet only along an axis that does not move with its own coordinate.
    Shape ordered;
    for (const Index& counter : counters_in(from)) {
      const auto follows = [&](const Index& index) {
        const std::optional<Index> stride = formula_.variables.stride(index, counter);
        return stride && sym::provably_less(0, *stride);
      };
      if (llvm::none_of(to, follows) && !follows(write.offset)) ordered.push_back(counter);
    }
    if (scatter.reducer() != Reducer::kLast) {
      write.value =
          formula_.apply(info(scatter.reducer()).combine, write.value->dtype,
                         {formula_.load(write.buffer, write.offset, ordered), write.value});
    }
    formula_.nests.push_back({counters_in(from), {write}, formula_.variables.used_by(ordered)});
  }

  const Expr* read(Value value, const Element& element) {
    for (const auto& [known, expr] : elements_[value]) {
      if (known == element) return expr;
    }
    const Expr* expr = nullptr;
    if (element_count(ir::shape_of(value)) == 0) {
      expr = formula_.constant(ir::dtype_of(value), 0);
    } else if (auto argument = llvm::dyn_cast<mlir::BlockArgument>(value)) {
      const unsigned position = argument.getArgNumber();
      expr = load(static_cast<int>(position), kernel_.getOperand(position), element);
    } else {
      expr = compute(value.getDefiningOp(), element);
    }
    elements_[value].emplace_back(element, expr);
    return expr;
  }

  llvm::SmallVector<const Expr*, 3> read_operands(mlir::Operation* op, const Element& element,
                                                  const Shape& inner = {}) {
    return llvm::map_to_vector<3>(op->getOpOperands(), [&](mlir::OpOperand& operand) {
      return read(operand.get(), operand_element(operand, element, inner));
    });
  }

  const Expr* compute(mlir::Operation* op, const Element& element) {
    const DType dtype = ir::dtype_of(op->getResult(0));
    if (reduces(op)) return reduction(op, element);
    return llvm::TypeSwitch<mlir::Operation*, const Expr*>(op)
        .Case([&](ir::ConstantOp constant) {
          if (auto real = llvm::dyn_cast<mlir::FloatAttr>(constant.getValue())) {
            return formula_.constant(dtype, real.getValueAsDouble());
          }
          const int64_t value = llvm::cast<mlir::IntegerAttr>(constant.getValue()).getInt();
          return formula_.make({.kind = Kind::kConstant, .dtype = dtype, .code = value});
        })
        .Case([&](ir::IndexOp index) {
          const Index value = ir::compose(index.getMap().getValues(), element.at)[0];
          return formula_.make({.kind = Kind::kIndex, .dtype = kInt64, .index = value});
        })
        .Case([&](ir::ApplyOp apply) {
          return formula_.apply(apply.scalar_op(), dtype, read_operands(op, element));
        })
        .Case([&](ir::RequireOp require) {
          formula_.checks.push_back(require.getMessage().str());
          const auto check = static_cast<int64_t>(formula_.checks.size());
          return formula_.make({.kind = Kind::kRequire,
                                .dtype = dtype,
                                .code = check,
                                .guards = element.guards,
                                .operands = read_operands(op, element)});
        })
        .Case([&](ir::ViewOp view) { return read_view(view, element); })
        .Case([&](ir::PackOp pack) { return read(pack.getInput(), element); })
        .Default([](mlir::Operation* other) -> const Expr* {
          fail(other->getName().getStringRef().str(), " must be the first result of its kernel");
        });
  }

  const Expr* read_view(ir::ViewOp view, const Element& element) {
    Shape indices;
    for (const Value index : view.getIndices())
      indices.push_back(formula_.as_index(read(index, element)));
    const Element source = operand_element(view.getSourceMutable(), element, indices);
    const Expr* value = read(view.getSource(), source);
    if (source.guards.size() == element.guards.size()) return value;
    const Expr* condition = inside(llvm::drop_begin(source.guards, element.guards.size()));
    return formula_.apply(ScalarOp::kWhere, value->dtype,
                          {condition, value, read(view.getOtherwise(), element)});
  }

  const Expr* reduction(mlir::Operation* op, const Element& element) {
    const DType dtype = ir::dtype_of(op->getResult(0));
    const Shape counters = reduction_counters(op, element, formula_.variables);
    auto reduce = llvm::dyn_cast<ir::ReduceOp>(op);
    const Reducer reducer = reduce ? reduce.reducer() : Reducer::kSum;
    Expr expr{.kind = Kind::kReduce, .dtype = dtype, .code = static_cast<int64_t>(reducer)};
    for (const Index& counter : counters_in(counters)) {
      if (extent_of(counter) == 0)
        return formula_.constant(dtype, reducer == Reducer::kProduct ? 1 : 0);
      expr.ranges.push_back(whole(counter));
      expr.index = expr.index * extent_of(counter) + counter;
    }
    expr.operands = read_operands(op, element, counters);
    if (llvm::isa<ir::SoftmaxProductOp>(op)) {
      expr.kind = Kind::kSoftmaxSum;
      expr.index = 0;
      return formula_.make(std::move(expr));
    }
    if (is_product(op)) expr.operands = {formula_.apply(ScalarOp::kMul, dtype, expr.operands)};
    if (llvm::isa<ir::ConvOp>(op)) channel_ = element.at[element.at[2] == 0 ? 1 : 2];
    const bool gives_index = info(expr.reducer()).gives_index;
    if (!gives_index) expr.index = 0;
    if (expr.ranges.empty()) return gives_index ? formula_.constant(dtype, 0) : expr.operands[0];
    return formula_.make(std::move(expr));
  }

  ir::KernelOp kernel_;
  mlir::OperandRange results_;
  Formula formula_;
  llvm::DenseMap<Value, std::vector<std::pair<Element, const Expr*>>> elements_;
  std::optional<Index> channel_;
};

/// Where one nest reads each buffer.
struct Reads {
  Reads(const Formula& formula, const Nest& nest)
      : nest(nest), loads(formula.buffers.size()), is_reduced(formula.buffers.size()) {
    for (const Expr* expr : formula.expressions(nest.stores)) {
      if (expr->kind == Kind::kLoad) loads[expr->code].push_back(expr->index);
      if (expr->ranges.empty()) continue;
      for (const Expr* part : formula.expressions(expr)) {
        if (part->kind == Kind::kLoad) is_reduced[part->code] = true;
      }
    }
  }

  /// A schedule may run a reduction long before or after the stores of its operand's elements.
  bool are_only_at(unsigned buffer, const Index& offset) const {
    return !is_reduced[buffer] &&
           llvm::all_of(loads[buffer], [&](const Index& index) { return index == offset; });
  }

  const Nest& nest;
  std::vector<std::vector<Index>> loads;
  std::vector<bool> is_reduced;
};

}  // namespace

KernelFormula read_kernel(ir::KernelOp kernel) { return KernelReader(kernel).run(); }

std::vector<Overwrite> find_overwrites(ir::KernelOp kernel) {
  const Formula formula = read_kernel(kernel).formula;
  if (formula.nests.empty()) return {};
  const std::vector<Store>& stores = formula.nests[0].stores;
  const Reads first(formula, formula.nests[0]);
  std::vector<Reads> later;
  for (const Nest& nest : llvm::drop_begin(formula.nests)) later.emplace_back(formula, nest);

  std::vector<Overwrite> overwrites;
  for (const auto [result, store] : llvm::enumerate(stores)) {
    const KernelBuffer& target = formula.buffers[store.buffer];
    // A value that is stored once a row is stored by no particular iteration of the row.
    if (formula.variables.used_by(store.offset) !=
        formula.variables.used_by(formula.nests[0].variables))
      continue;
    for (unsigned operand = 0; operand < kernel.getNumOperands(); ++operand) {
      const KernelBuffer& source = formula.buffers[operand];
      if (source.dtype != target.dtype || source.elements != target.elements ||
          !first.are_only_at(operand, store.offset))
        continue;
      const bool only_copies = stores.size() == 1 && store.value->kind == Kind::kLoad &&
                               store.value->code == operand && store.value->guards.empty();
      // After a copy, a scatter whose updates never meet finds each element as it was.
      const auto is_harmless = [&](const Reads& reads) {
        return reads.loads[operand].empty() ||
               (only_copies && reads.nest.sequential.none() &&
                reads.are_only_at(operand, reads.nest.stores[0].offset));
      };
      if (llvm::all_of(later, is_harmless))
        overwrites.push_back({static_cast<unsigned>(result), operand, only_copies});
    }
  }
  return overwrites;
}

}  // namespace weft::passes
