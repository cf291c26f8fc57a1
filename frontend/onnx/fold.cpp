#include "weft/frontend/onnx/fold.h"

#include <algorithm>
#include <bit>

#include "weft/frontend/evaluator.h"
#include "weft/ir/graph/postfix.h"

namespace weft::onnx {
namespace {

using graph::Op;

constexpr int64_t kMostElements = 256;

bool is_small(const graph::Node& node) {
  return std::ranges::all_of(node.shape, &SymInt::is_constant) &&
         element_count(node.shape).constant() <= kMostElements;
}

IntList coordinates_of(int64_t position, const Shape& shape) {
  IntList coordinates = IntList::filled(shape.ssize(), 0);
  for (int64_t axis = shape.ssize(); axis-- > 0; position /= shape[axis].constant())
    coordinates[axis] = position % shape[axis].constant();
  return coordinates;
}

struct Folded {
  Shape shape;
  Numbers elements;

  /// Broadcasts.
  const Number& at(const IntList& coordinates) const {
    int64_t position = 0;
    for (int64_t axis = 0; const int64_t coordinate : coordinates.last(shape.ssize())) {
      const int64_t size = shape[axis++].constant();
      position = (position * size) + (size == 1 ? 0 : coordinate);
    }
    return elements[position];
  }

  /// With one coordinate replaced. Empty unless that is a plain number in range.
  std::optional<Number> along(IntList coordinates, int64_t axis, const SymInt& index) const {
    coordinates[axis] = index.constant();
    if (!index.is_constant() || coordinates[axis] < 0 ||
        coordinates[axis] >= shape[axis].constant())
      return std::nullopt;
    return at(coordinates);
  }

  const SymInt& integer_at(const IntList& coordinates) const {
    return std::get<Fraction>(at(coordinates)).numerator;
  }
};

/// A node whose operands are folded already.
struct Primitive {
  Op op;
  graph::Node& node;
  std::vector<const Folded*> operands;

  std::optional<Folded> fold() const {
    Folded result{node.shape, {}};
    for (int64_t position = 0; position < element_count(node.shape).constant(); ++position) {
      std::optional<Number> next = element(position, coordinates_of(position, node.shape));
      if (!next) return std::nullopt;
      result.elements.push_back(*std::move(next));
    }
    return result;
  }

  std::optional<Number> element(int64_t position, IntList here) const {
    switch (op) {
      case Op::kData:
      case Op::kScalar:
        return stored(position);
      case Op::kLiteral:
        if (is_floating(node.dtype)) return std::bit_cast<double>(node.attribute(0));
        [[fallthrough]];
      case Op::kSize:
        return Fraction{node.attributes[0]};
      case Op::kIota:
        return Fraction{here[node.attribute(0)]};
      case Op::kApply:
      case Op::kExpression:
        return computed(here);
      case Op::kRequire:
        if (operands[1]->integer_at(here) == 0) return std::nullopt;
        [[fallthrough]];
      case Op::kReshape:
        return operands[0]->elements[position];
      case Op::kExpand:
        return operands[0]->at(here);
      case Op::kPermute: {
        IntList source = here;
        for (int64_t axis = 0; axis < node.rank(); ++axis)
          source[node.attribute(axis)] = here[axis];
        return operands[0]->at(source);
      }
      case Op::kFlip:
        for (const SymInt& flipped : node.attributes) {
          const int64_t axis = flipped.constant();
          here[axis] = node.shape[axis].constant() - 1 - here[axis];
        }
        return operands[0]->at(here);
      case Op::kSlice: {
        const int64_t axis = node.attribute(0);
        return operands[0]->along(here, axis,
                                  operands[1]->integer_at({}) + here[axis] * node.attribute(1));
      }
      case Op::kUpdateSlice:
      case Op::kPad:
        return overlaid(here);
      case Op::kGather:
        return operands[0]->along(here, node.attribute(0), operands[1]->integer_at(here));
      case Op::kReduce:
        return reduced();
      default:
        return std::nullopt;
    }
  }

  std::optional<Number> stored(int64_t position) const {
    if (node.buffer && node.buffer->device() != kCPU) return std::nullopt;
    return with_element_type_of(node.dtype, [&]<class T>(T) {
      return as_number(static_cast<const T*>(node.data())[position], node.dtype);
    });
  }

  std::optional<Number> computed(const IntList& here) const {
    std::vector<int64_t> postfix;
    if (op == Op::kExpression) {
      postfix = graph::Postfix::unpack(node.attributes);
    } else {
      for (int64_t i = 0; i < std::ssize(operands); ++i) postfix.push_back(~i);
      postfix.push_back(node.attribute(0));
    }
    Numbers stack;
    for (const int64_t token : postfix) {
      if (token < 0) {
        stack.push_back(operands[~token]->at(here));
        continue;
      }
      const auto scalar_op = static_cast<ScalarOp>(token);
      const size_t arity = info(scalar_op).arity;
      const std::optional<Number> result =
          apply(scalar_op, node.dtype, std::span(stack).last(arity));
      if (!result) return std::nullopt;
      stack.resize(stack.size() - arity);
      stack.push_back(*result);
    }
    return stack.back();
  }

  std::optional<Number> overlaid(const IntList& here) const {
    const int64_t axis = node.attribute(0);
    const SymInt offset = here[axis] - operands[1]->integer_at({});
    if (!offset.is_constant() || node.attribute(1) != 1) return std::nullopt;
    return operands[0]->along(here, axis, offset).value_or(operands[2]->at(here));
  }

  /// Only of all the elements, and of integers, whose order does not matter.
  std::optional<Number> reduced() const {
    const ReducerInfo& reducer = info(static_cast<Reducer>(node.attribute(0)));
    const Numbers& terms = operands[0]->elements;
    if (reducer.gives_index || is_floating(node.dtype) || element_count(node.shape) != 1 ||
        terms.empty())
      return std::nullopt;
    std::optional<Number> total = terms[0];
    for (size_t i = 1; total && i < terms.size(); ++i)
      total = apply(reducer.combine, node.dtype, std::array{*total, terms[i]});
    return total;
  }
};

}  // namespace

std::optional<Numbers> fold(const graph::NodeRef& root) {
  if (!is_small(*root)) return std::nullopt;
  detail::Claim claim({&root, 1});
  const graph::Graph& graph = claim.graph();
  std::vector<Folded> folded;
  for (const graph::Graph::Entry& entry : graph.entries()) {
    if (!is_small(*entry.node)) return std::nullopt;
    Primitive primitive{entry.op, *entry.node, {}};
    for (const int32_t operand : graph.operands(entry))
      primitive.operands.push_back(&folded[operand]);
    std::optional<Folded> next = primitive.fold();
    if (!next) return std::nullopt;
    folded.push_back(*std::move(next));
  }
  return folded[graph.roots()[0]].elements;
}

}  // namespace weft::onnx
