// The dialect's type and attribute, with their text forms.

#include "weft/ir/dialect/dialect.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/DialectImplementation.h>

#include "weft/ir/graph/sym_algebra.h"
#include "weft/runtime/check.h"

// NOLINTBEGIN(misc-use-anonymous-namespace): argument-dependent lookup must find these.
namespace weft {

static llvm::hash_code hash_value(const Shape& shape) {
  llvm::hash_code hash(0);
  for (const SymInt& size : shape) {
    hash = llvm::hash_combine(hash, size.constant());
    for (const sym::Term& term : size.terms()) {
      hash = llvm::hash_combine(hash, term.coefficient, term.factors[0]->id);
    }
  }
  return hash;
}

namespace ir {
static llvm::hash_code hash_value(const Layout& layout) {
  return llvm::hash_combine(llvm::hash_combine_range(layout.order), layout.panel_width);
}
}  // namespace ir

}  // namespace weft
// NOLINTEND(misc-use-anonymous-namespace)

// clang-format off
#include "weft/generated/dialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "weft/generated/types.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "weft/generated/attributes.cpp.inc"
// clang-format on

namespace weft::ir {
namespace {

using mlir::AsmParser;
using mlir::failure;
using mlir::ParseResult;
using mlir::success;

ParseResult parse_sum(AsmParser& parser, SymInt& sum);

ParseResult parse_call(AsmParser& parser, llvm::StringRef function, SymInt& result) {
  SymInt a;
  SymInt b;
  if (parse_sum(parser, a) || parser.parseComma() || parse_sum(parser, b) || parser.parseRParen()) {
    return failure();
  }
  if (function == "min" || function == "max") {
    result = function == "min" ? sym::min(a, b) : sym::max(a, b);
  } else if (function == "div" && (!b.is_constant() || b.constant() > 0)) {
    result = a / b;
  } else {
    return parser.emitError(parser.getCurrentLocation(),
                            "expected min, max, or div by a positive number");
  }
  return success();
}

ParseResult parse_factor(AsmParser& parser, SymInt& factor) {
  llvm::StringRef word;
  if (parser.parseOptionalKeyword(&word)) {
    int64_t value = 0;
    if (parser.parseInteger(value)) return failure();
    factor = value;
    return success();
  }
  if (!parser.parseOptionalLParen()) return parse_call(parser, word, factor);
  int id = 0;
  const bool is_variable = word.starts_with("i") && !word.drop_front().getAsInteger(10, id);
  factor = is_variable ? sym::variable(id) : sym::symbol(word.str());
  return success();
}

ParseResult parse_sum(AsmParser& parser, SymInt& sum) {
  sum = 0;
  for (int sign = 1; sign != 0;) {
    SymInt product = sign;
    do {
      SymInt factor;
      if (parse_factor(parser, factor)) return failure();
      product *= factor;
    } while (!parser.parseOptionalStar());
    sum += product;
    sign = 0;
    if (!parser.parseOptionalPlus()) {
      sign = 1;
    } else if (!parser.parseOptionalMinus()) {
      sign = -1;
    }
  }
  return success();
}

ParseResult parse_list(AsmParser& parser, Shape& list) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                        [&] { return parse_sum(parser, list.emplace_back()); });
}

ParseResult parse_layout(AsmParser& parser, Layout& layout) {
  if (!parser.parseOptionalKeyword("order")) {
    const auto parse_axis = [&] { return parser.parseInteger(layout.order.emplace_back()); };
    if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parse_axis)) return failure();
  }
  if (parser.parseOptionalKeyword("panels")) return success();
  return failure(parser.parseInteger(layout.panel_axis) || parser.parseKeyword("by") ||
                 parser.parseInteger(layout.panel_width));
}

}  // namespace

void WeftDialect::initialize() {
  addTypes<TensorType>();
  addAttributes<IndicesAttr>();
  addOperations<
#define GET_OP_LIST
#include "weft/generated/ops.cpp.inc"
      >();
}

const Shape& TensorType::shape() const { return getImpl()->shape; }
DType TensorType::dtype() const { return getImpl()->dtype; }
const Layout& TensorType::layout() const { return getImpl()->layout; }

TensorType TensorType::with_layout(const Layout& layout) const {
  return get(getContext(), shape(), dtype(), layout);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): TableGen declares it so.
llvm::LogicalResult TensorType::verify(llvm::function_ref<mlir::InFlightDiagnostic()> error,
                                       Shape shape, DType, Layout layout) {
  if (llvm::any_of(shape, [](const SymInt& size) { return sym::estimate(size) < 0; })) {
    return error() << "a size is negative";
  }
  if (!layout.order.empty() &&
      !std::ranges::is_permutation(layout.order, axis_range(shape.ssize()))) {
    return error() << "the order must name each axis once";
  }
  const bool names_axis = layout.panel_axis >= 0 && layout.panel_axis < shape.ssize();
  if (layout.panel_width < 0 || (layout.panel_width > 0 && !names_axis)) {
    return error() << "panels need an axis of the tensor and a positive width";
  }
  return success();
}

mlir::Type TensorType::parse(AsmParser& parser) {
  const llvm::SMLoc start = parser.getCurrentLocation();
  Shape shape;
  llvm::StringRef name;
  Layout layout;
  if (parser.parseLess() || parse_list(parser, shape) || parser.parseComma() ||
      parser.parseKeyword(&name) || parse_layout(parser, layout) || parser.parseGreater()) {
    return {};
  }
  const std::optional<DType> dtype = find_by_name<DType>(kDTypes, name);
  if (!dtype) {
    parser.emitError(start, "unknown dtype ") << name;
    return {};
  }
  return parser.getChecked<TensorType>(start, parser.getContext(), shape, *dtype, layout);
}

void TensorType::print(mlir::AsmPrinter& printer) const {
  printer << concat('<', shape(), ", ", dtype()).c_str();
  if (!layout().order.empty()) printer << concat(" order ", layout().order).c_str();
  if (layout().panel_width > 0) {
    printer << " panels " << layout().panel_axis << " by " << layout().panel_width;
  }
  printer << '>';
}

mlir::Attribute IndicesAttr::parse(AsmParser& parser, mlir::Type) {
  Shape values;
  if (parser.parseLess() || parse_list(parser, values) || parser.parseGreater()) return {};
  return get(parser.getContext(), values);
}

void IndicesAttr::print(mlir::AsmPrinter& printer) const {
  printer << concat('<', getValues(), '>').c_str();
}

Shape coordinates(const Shape& shape) {
  Shape variables;
  for (int axis = 0; const SymInt& size : shape) variables.push_back(sym::variable(axis++, size));
  return variables;
}

Shape compose(const Shape& map, const Shape& values) {
  Shape result;
  for (const SymInt& index : map) {
    result.push_back(sym::substitute(index, [&](const sym::Atom& atom) -> std::optional<SymInt> {
      if (atom.kind != sym::Atom::Kind::kVariable) return std::nullopt;
      return values[atom.id];
    }));
  }
  return result;
}

IndicesAttr map_attribute(mlir::MLIRContext* context, const Shape& map) {
  Shape unbounded;
  for (int id = 0; id < 2 * kMaxRank; ++id) unbounded.push_back(sym::variable(id));
  return IndicesAttr::get(context, compose(map, unbounded));
}

void for_each_symbol(mlir::Operation* op, llvm::function_ref<void(const std::string&)> visit) {
  const auto visit_list = [&](const Shape& list) {
    for (const SymInt& value : list) {
      sym::for_each_atom(value, [&](const sym::Atom& atom) {
        if (atom.kind == sym::Atom::Kind::kSymbol) visit(atom.name);
      });
    }
  };
  op->walk([&](mlir::Operation* inner) {
    for (const mlir::Value value : inner->getOperands()) visit_list(shape_of(value));
    for (const mlir::Value value : inner->getResults()) visit_list(shape_of(value));
    for (const mlir::NamedAttribute attribute : inner->getAttrDictionary()) {
      if (auto list = llvm::dyn_cast<IndicesAttr>(attribute.getValue()))
        visit_list(list.getValues());
    }
  });
}

}  // namespace weft::ir
