#include "weft/ir/graph/family.h"

#include <bit>
#include <cmath>
#include <map>
#include <sstream>

#include "weft/ir/graph/scalar_op.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft::graph {
namespace {

constexpr size_t kMostSymbols = 24;
/// Schedules are chosen for the sizes that have been seen, and may not suit far larger ones.
constexpr int64_t kMostGrowth = 32;

/// The value of a literal that may be a size, as the divisor of a mean is.
std::optional<int64_t> size_in_literal(const Node& node) {
  const double value = is_floating(node.dtype) ? std::bit_cast<double>(node.attribute(0))
                                               : static_cast<double>(node.attribute(0));
  const bool is_size = value >= 2 && value < 0x1p53 && value == std::trunc(value);
  return is_size ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
}

/// Where the attributes that are sizes start.
size_t first_size_attribute(const Graph::Entry& entry) {
  if (entry.op == Op::kSize || entry.op == Op::kLoop) return 0;
  return entry.op == Op::kCall ? 1 : entry.node->attributes.size();
}

}  // namespace

Outline::Outline(const Graph& graph) : structure{static_cast<int64_t>(graph.device())} {
  for (const Graph::Entry& entry : graph.entries()) {
    const Node& node = *entry.node;
    structure.push_back(entry.header());
    for (const int32_t operand : graph.operands(entry)) structure.push_back(operand);
    for (const SymInt& size : node.shape)
      structure.push_back(std::min<int64_t>(sizes.emplace_back(size.constant()), 2));
    if (entry.is_argument() || entry.op == Op::kRequire) continue;

    if (const std::optional<int64_t> size =
            entry.op == Op::kLiteral ? size_in_literal(node) : std::nullopt) {
      structure.push_back(-1);
      sizes.push_back(*size);
      continue;
    }
    structure.push_back(node.attributes.ssize());
    for (size_t i = 0; i < node.attributes.size(); ++i)
      (i < first_size_attribute(entry) ? structure : sizes).push_back(node.attribute(i));
  }
}

bool Generalisation::explain(Column& column, const std::vector<Sizes>& samples) const {
  const auto fits = [&](int left, int right) {
    const auto term = [&](const Sizes& sample) {
      return sample[columns_[left].first_position] *
             (right < 0 ? 1 : sample[columns_[right].first_position]);
    };
    const auto own = [&](const Sizes& sample) { return sample[column.first_position]; };
    const Sizes& first = samples.front();
    const auto other =
        std::ranges::find_if(samples, [&](const Sizes& each) { return term(each) != term(first); });
    if (other == samples.end()) return false;
    const int64_t scale = (own(*other) - own(first)) / (term(*other) - term(first));
    const int64_t offset = own(first) - (scale * term(first));
    // A line through few points is easily an accident, so an offset must be small, as a padding is.
    if (std::abs(offset) > (right < 0 ? 64 * std::abs(scale) : 0) ||
        !std::ranges::all_of(
            samples, [&](const Sizes& each) { return own(each) == (scale * term(each)) + offset; }))
      return false;
    const SymInt factor = right < 0 ? 1 : columns_[right].value;
    column = {column.first_position,
              left,
              right,
              scale,
              offset,
              columns_[left].value * factor * scale + offset};
    return true;
  };
  const int count = static_cast<int>(columns_.size());
  for (int right = -1; right < count; ++right) {
    for (int left = 0; left < (right < 0 ? count : right + 1); ++left) {
      if (fits(left, right)) return true;
    }
  }
  return false;
}

std::optional<Generalisation> Generalisation::fit(const std::vector<Sizes>& samples) {
  Generalisation result;
  result.usual_ = samples.back();
  result.column_of_.assign(result.usual_.size(), -1);
  // Small columns come first, and explain the large.
  std::map<std::pair<int64_t, Sizes>, std::vector<size_t>> varying;
  for (size_t position = 0; position < result.usual_.size(); ++position) {
    Sizes values;
    for (const Sizes& sample : samples) values.push_back(sample[position]);
    const auto [lowest, highest] = std::ranges::minmax(values);
    if (lowest != highest) varying[{std::max(-lowest, highest), values}].push_back(position);
  }

  for (const auto& [key, positions] : varying) {
    const auto& [largest, values] = key;
    Column column{positions[0]};
    if (!result.explain(column, samples)) {
      const auto [lowest, highest] = std::ranges::minmax(values);
      if ((lowest < 0 && highest > 0) || result.symbols_.size() == kMostSymbols)
        return std::nullopt;
      column.scale = lowest < 0 ? -1 : 1;
      column.value = sym::symbol(result.symbols_.emplace_back(
                         sym::name_with_estimate(result.symbols_.size(), largest))) *
                     column.scale;
    }
    for (const size_t position : positions)
      result.column_of_[position] = static_cast<int>(result.columns_.size());
    result.columns_.push_back(column);
  }
  return result;
}

std::string Generalisation::text() const {
  std::ostringstream out;
  for (size_t i = 0; i < usual_.size(); ++i)
    out << (column_of_[i] < 0 ? usual_[i] : columns_[column_of_[i]].value) << ',';
  return out.str();
}

std::optional<Sizes> Generalisation::match(const Sizes& sizes) const {
  const auto value_of = [&](int column) { return sizes[columns_[column].first_position]; };
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] != (column_of_[i] < 0 ? usual_[i] : value_of(column_of_[i]))) return std::nullopt;
  }
  Sizes symbols;
  for (const Column& column : columns_) {
    const int64_t own = sizes[column.first_position];
    if (column.left < 0) {
      const int64_t symbol = symbols.emplace_back(own * column.scale);
      if (symbol < 0 || symbol > kMostGrowth * sym::estimate(column.value * column.scale))
        return std::nullopt;
    } else if (own != (column.scale * value_of(column.left) *
                       (column.right < 0 ? 1 : value_of(column.right))) +
                          column.offset) {
      return std::nullopt;
    }
  }
  return symbols;
}

Graph Generalisation::apply(const Graph& graph, std::vector<NodeRef>& nodes) const {
  size_t position = 0;
  const auto next_size = [&]() -> SymInt {
    const int column = column_of_[position++];
    return column < 0 ? usual_[position - 1] : columns_[column].value;
  };
  for (const Graph::Entry& entry : graph.entries()) {
    const Node& node = *entry.node;
    Inputs inputs;
    for (const int32_t operand : graph.operands(entry)) inputs.push_back(nodes[operand]);
    Shape shape = node.shape;
    for (SymInt& size : shape) size = next_size();
    Shape attributes = node.attributes;
    for (size_t i = first_size_attribute(entry); i < attributes.size(); ++i)
      attributes[i] = next_size();

    Op op = entry.op;
    if (op == Op::kLiteral && size_in_literal(node)) {
      if (const SymInt size = next_size(); !size.is_constant()) {
        op = Op::kApply;
        attributes = {static_cast<int64_t>(ScalarOp::kCast)};
        inputs.push_back(std::make_shared<Node>(Op::kSize, kInt64, Shape(), Inputs(), Shape{size}));
      }
    }
    const NodeRef& copy = nodes.emplace_back(
        std::make_shared<Node>(op, node.dtype, shape, std::move(inputs), attributes));
    copy->scopes = node.scopes;
    copy->device = node.device;
  }

  std::vector<NodeRef> roots;
  for (const int32_t root : graph.roots()) roots.push_back(nodes[root]);
  Graph general(roots);
  for (size_t i = 0; i < nodes.size(); ++i) {
    Graph::Entry& entry = general.entries()[nodes[i]->position];
    entry.is_output = graph.entries()[i].is_output;
    entry.is_reusable = graph.entries()[i].is_reusable;
  }
  return general;
}

}  // namespace weft::graph
