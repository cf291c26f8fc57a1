#include "weft/ir/dialect/import.h"

#include <bit>

#include <mlir/Dialect/Func/IR/FuncOps.h>

#include "weft/ir/dialect/dialect.h"
#include "weft/ir/graph/postfix.h"
#include "weft/ir/graph/sym_algebra.h"
#include "weft/runtime/check.h"
#include "weft/runtime/routines.h"

namespace weft::ir {
namespace {

using graph::Graph;
using graph::Node;
using graph::Op;
using mlir::Value;

constexpr const char* kLeaked = "a tensor from inside a loop's body was used after the loop";

class Importer {
 public:
  Importer(mlir::MLIRContext& context, const Graph& graph, std::optional<size_t> first_weight)
      : builder_(builder_for(context)),
        graph_(graph),
        first_weight_(first_weight.value_or(SIZE_MAX)) {}

  mlir::OwningOpRef<mlir::ModuleOp> run(std::span<const int32_t> results) {
    module_ = mlir::ModuleOp::create(builder_.getLoc());
    builder_.setInsertionPointToEnd(module_->getBody());
    auto function =
        mlir::func::FuncOp::create(builder_, kMainFunction, builder_.getFunctionType({}, {}));
    main_ = function.addEntryBlock();

    for (const Graph::Entry& entry : graph_.entries()) {
      builder_.setInsertionPointToEnd(block_for(entry));
      values_.push_back(import(entry));
    }

    builder_.setInsertionPointToEnd(main_);
    const llvm::SmallVector<Value> returned = values_at(results);
    mlir::func::ReturnOp::create(builder_, returned);
    function.setType(
        builder_.getFunctionType(main_->getArgumentTypes(), mlir::ValueRange(returned)));
    function.setAllArgAttrs(argument_attributes_);
    return std::move(module_);
  }

 private:
  static mlir::ImplicitLocOpBuilder builder_for(mlir::MLIRContext& context) {
    context.loadDialect<WeftDialect, mlir::func::FuncDialect>();
    return {mlir::UnknownLoc::get(&context), &context};
  }

  /// A node goes into the innermost loop whose carried values it depends on.
  mlir::Block* block_for(const Graph::Entry& entry) {
    const int scope = std::bit_width(entry.node->scopes | 1) - 1;
    if (scope == 0) return main_;
    if (entry.op == Op::kPlaceholder && entry.node->attribute(1) == 0) {
      open_loops_.emplace_back(scope, std::make_unique<mlir::Block>());
    }
    for (auto& [loop_scope, body] : llvm::reverse(open_loops_)) {
      if (loop_scope == scope) return body.get();
    }
    fail(kLeaked);
  }

  llvm::SmallVector<Value> values_at(std::span<const int32_t> positions) const {
    return llvm::map_to_vector(positions, [&](int32_t position) { return values_[position]; });
  }

  TensorType tensor(const Shape& shape, DType dtype) {
    return TensorType::get(builder_.getContext(), shape, dtype);
  }

  IndicesAttr attribute(const Shape& values) {
    return map_attribute(builder_.getContext(), values);
  }

  static std::string_view reducer_name(const Node& node) {
    return info(static_cast<Reducer>(node.attribute(0))).name;
  }

  Value import(const Graph::Entry& entry) {
    const Node& node = *entry.node;
    const TensorType type = tensor(node.shape, node.dtype);
    const llvm::SmallVector<Value> in = values_at(graph_.operands(entry));
    const auto integers = [&](size_t first) {
      return llvm::map_to_vector(llvm::drop_begin(node.attributes, first),
                                 [](const SymInt& value) { return value.constant(); });
    };

    switch (entry.op) {
      case Op::kData:
      case Op::kScalar:
      case Op::kPlaceholder:
        return argument(entry, type);
      case Op::kLiteral:
        return constant(type, node.attribute(0));
      case Op::kSize:
        return index(type, node.attributes[0]);
      case Op::kIota:
        return index(type, coordinates(node.shape)[node.attribute(0)]);
      case Op::kApply:
        return apply(static_cast<ScalarOp>(node.attribute(0)), type, in);
      case Op::kExpression:
        return expression(type, graph::Postfix::unpack(node.attributes), in);
      case Op::kRequire: {
        const llvm::SmallVector<int64_t> text = integers(0);
        return RequireOp::create(builder_, type, in[0], in[1],
                                 std::string(text.begin(), text.end()));
      }
      case Op::kReshape:
        return reshape(in[0], node.shape);
      case Op::kExpand:
        return expand(in[0], node.shape);
      case Op::kPermute:
      case Op::kFlip:
      case Op::kWindow:
      case Op::kGather:
        return view(in[0], node.shape, source_coordinates(entry), llvm::ArrayRef(in).drop_front());
      case Op::kSlice:
        return slice(node, in[0], in[1]);
      case Op::kUpdateSlice:
      case Op::kPad:
        return update_slice(entry, in[0], in[1], in[2]);
      case Op::kFold:
        return fold(node, in[0]);
      case Op::kScatter: {
        Shape map = coordinates(shape_of(in[2]));
        map[node.attribute(1)] = sym::variable(static_cast<int>(node.rank()));
        return ScatterOp::create(builder_, type, reducer_name(node), in[0], in[2], in[1],
                                 attribute(map));
      }
      case Op::kReduce:
        return ReduceOp::create(builder_, type, reducer_name(node), in[0], integers(1));
      case Op::kScan:
        return ScanOp::create(builder_, type, reducer_name(node), in[0], node.attribute(1));
      case Op::kCall:
        return CallOp::create(builder_, type, routines()[node.attribute(0)].name, in,
                              attribute(llvm::drop_begin(node.attributes, 3)),
                              attribute({node.attributes[1]}), attribute({node.attributes[2]}));
      case Op::kMatmul:
        return product(node, MatmulOp::create(builder_, type, in[0], in[1]));
      case Op::kConv: {
        const llvm::SmallVector<int64_t> all = integers(1);
        const llvm::ArrayRef both(all);
        return product(node,
                       ConvOp::create(builder_, type, in[0], in[1], both.take_front(all.size() / 2),
                                      both.take_back(all.size() / 2)));
      }
      case Op::kLoop:
        return loop(in, node.attributes);
      case Op::kLoopResult:
        return in[0].getDefiningOp()->getResult(node.attribute(0));
      case Op::kReadSize:
        ReadSizeOp::create(builder_, in[0], concat(node.attributes[0]),
                           attribute({node.attributes[1]}));
        return in[0];
    }
    return {};
  }

  Value argument(const Graph::Entry& entry, TensorType type) {
    mlir::Block* block = builder_.getInsertionBlock();
    if (block == main_) {
      mlir::NamedAttrList marks;
      if (entry.is_reusable) marks.append(kReusable, builder_.getUnitAttr());
      if (block->getNumArguments() >= first_weight_) marks.append(kWeight, builder_.getUnitAttr());
      argument_attributes_.push_back(marks.getDictionary(builder_.getContext()));
    }
    return block->addArgument(type, builder_.getLoc());
  }

  Value product(const Node& node, mlir::Operation* op) {
    const bool weights_are_known = first_weight_ != SIZE_MAX;
    if (!weights_are_known && node.attribute(0) == 0) op->setAttr(kSteady, builder_.getUnitAttr());
    return op->getResult(0);
  }

  Value constant(TensorType type, int64_t bits) {
    const mlir::Attribute value =
        is_floating(type.dtype())
            ? mlir::Attribute(builder_.getF64FloatAttr(std::bit_cast<double>(bits)))
            : builder_.getI64IntegerAttr(bits);
    return ConstantOp::create(builder_, type, value);
  }

  Value index(TensorType type, const SymInt& value) {
    return IndexOp::create(builder_, type, attribute({value}));
  }

  Value apply(ScalarOp op, TensorType type, mlir::ValueRange operands) {
    const auto expanded =
        llvm::map_to_vector(operands, [&](Value operand) { return expand(operand, type.shape()); });
    return ApplyOp::create(builder_, type, info(op).name, expanded);
  }

  Value expression(TensorType type, llvm::ArrayRef<int64_t> postfix, llvm::ArrayRef<Value> inputs) {
    llvm::SmallVector<Value> stack;
    for (const int64_t token : postfix) {
      if (token < 0) {
        stack.push_back(inputs[~token]);
        continue;
      }
      const auto op = static_cast<ScalarOp>(token);
      const Value result = apply(op, type, llvm::ArrayRef(stack).take_back(info(op).arity));
      stack.pop_back_n(info(op).arity);
      stack.push_back(result);
    }
    return stack.back();
  }

  Value view(Value source, const Shape& shape, const Shape& map, mlir::ValueRange indices = {},
             Value otherwise = {}, bool is_whole = false) {
    return ViewOp::create(builder_, tensor(shape, dtype_of(source)), source, indices, otherwise,
                          attribute(map), is_whole);
  }

  Value reshape(Value source, const Shape& shape) {
    const Shape& from = shape_of(source);
    if (element_count(from) == 0) return constant(tensor(shape, dtype_of(source)), 0);
    SymInt rest = Layout().offset(shape, coordinates(shape));
    Shape map = from;
    for (int64_t axis = from.ssize() - 1; axis >= 0; --axis) {
      map[axis] = axis == 0 ? rest : rest % from[axis];
      rest = rest / from[axis];
    }
    return view(source, shape, map);
  }

  Value expand(Value source, const Shape& shape) {
    const Shape& from = shape_of(source);
    if (from == shape) return source;
    Shape map = coordinates(shape);
    map.erase(map.begin(), map.end() - from.ssize());
    for (int64_t axis = 0; axis < from.ssize(); ++axis) {
      if (from[axis] == 1) map[axis] = 0;
    }
    return view(source, shape, map);
  }

  static Shape source_coordinates(const Graph::Entry& entry) {
    const Node& node = *entry.node;
    const Shape at = coordinates(node.shape);
    Shape map = at;
    if (entry.op == Op::kWindow) {
      map.pop_back();
      map[node.attribute(0)] =
          at[node.attribute(0)] * node.attribute(1) + at.back() * node.attribute(2);
      return map;
    }
    for (size_t i = 0; i < node.attributes.size(); ++i) {
      const int64_t axis = node.attribute(i);
      if (entry.op == Op::kPermute) map[axis] = at[i];
      if (entry.op == Op::kFlip) map[axis] = node.shape[axis] - 1 - at[axis];
      if (entry.op == Op::kGather) map[axis] = sym::variable(static_cast<int>(node.rank()));
    }
    return map;
  }

  /// A start known now goes into the map; any other becomes an index operand.
  SymInt start_index(Value start, const Shape& shape, llvm::SmallVector<Value>& indices) {
    if (auto known = start.getDefiningOp<IndexOp>()) return known.getMap().getValues()[0];
    indices.push_back(expand(start, shape));
    return sym::variable(static_cast<int>(shape.size()));
  }

  Value slice(const Node& node, Value source, Value start) {
    llvm::SmallVector<Value> indices;
    Shape map = coordinates(node.shape);
    SymInt& moved = map[node.attribute(0)];
    moved = start_index(start, node.shape, indices) + moved * node.attribute(1);
    return view(source, node.shape, map, indices);
  }

  Value update_slice(const Graph::Entry& entry, Value source, Value start, Value base) {
    const Node& node = *entry.node;
    llvm::SmallVector<Value> indices;
    const int64_t step = node.attribute(1);
    Shape map = coordinates(step == 1 ? node.shape : shape_of(source));
    SymInt& moved = map[node.attribute(0)];
    if (step == 1) {
      moved = moved - start_index(start, node.shape, indices);
      return view(source, node.shape, map, indices, base, entry.op == Op::kUpdateSlice);
    }
    // As a view, this would divide and gather at each element of the base.
    moved = start_index(start, shape_of(source), indices) + moved * step;
    return ScatterOp::create(builder_, base.getType(), info(Reducer::kLast).name, base, source,
                             indices, attribute(map));
  }

  /// Each element sums the few windows that reach it: a view and a reduction, with no scatter.
  Value fold(const Node& node, Value windows) {
    const int64_t axis = node.attribute(0);
    const int64_t step = node.attribute(1);
    const int64_t dilation = node.attribute(2);
    const SymInt span = (shape_of(windows).back() - 1) * dilation + 1;

    Shape shape = node.shape;
    shape.push_back(sym::ceil_divide(span, step));
    Shape map = coordinates(shape);
    const SymInt window = map[axis] / step - map.back();
    const SymInt distance = map[axis] - window * step;
    map[axis] = window;
    map.back() = distance / dilation;
    map.push_back(distance % dilation);

    Shape widened = shape_of(windows);
    widened.push_back(1);
    const Value reaching =
        view(reshape(windows, widened), shape, map, {}, constant(tensor(shape, node.dtype), 0));
    if (shape.back() == 1) return reshape(reaching, node.shape);
    return ReduceOp::create(builder_, tensor(node.shape, node.dtype), info(Reducer::kSum).name,
                            reaching, llvm::ArrayRef<int64_t>(node.rank()));
  }

  Value loop(llvm::ArrayRef<Value> operands, const Shape& trips) {
    const mlir::ValueRange initial = operands.take_front(operands.size() / 3);
    WEFT_CHECK(llvm::equal(open_loops_.back().second->getArguments(),
                           operands.slice(initial.size(), initial.size())),
               kLeaked);
    auto op = LoopOp::create(builder_, initial.getTypes(), initial);
    if (!trips.empty()) op->setAttr(kTrips, attribute(trips));
    op.getBody().push_back(open_loops_.back().second.release());
    open_loops_.pop_back();
    builder_.setInsertionPointToEnd(&op.getBody().front());
    YieldOp::create(builder_, operands.take_back(initial.size()));
    return op.getResult(0);
  }

  mlir::ImplicitLocOpBuilder builder_;
  const Graph& graph_;
  size_t first_weight_;
  mlir::OwningOpRef<mlir::ModuleOp> module_;  // Outlives the open loops, which use its values.
  mlir::Block* main_ = nullptr;
  std::vector<std::pair<int, std::unique_ptr<mlir::Block>>> open_loops_;
  std::vector<Value> values_;
  llvm::SmallVector<mlir::DictionaryAttr> argument_attributes_;
};

}  // namespace

mlir::OwningOpRef<mlir::ModuleOp> import_graph(mlir::MLIRContext& context, const Graph& graph,
                                               std::span<const int32_t> results,
                                               std::optional<size_t> first_weight) {
  return Importer(context, graph, first_weight).run(results);
}

}  // namespace weft::ir
