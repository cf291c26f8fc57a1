#include "weft/frontend/held_draws.h"

#include <algorithm>

#include "weft/ir/graph/scalar_op.h"

namespace weft::detail {
namespace {

using graph::Graph;
using graph::Op;

/// What a value is computed from.
struct Origin {
  bool has_tensors = false;
  int64_t largest_draw = 0;  ///< In elements.
};

int64_t elements(const graph::Node& node) { return element_count(node.shape).constant(); }

Origin own_origin(const Graph::Entry& entry) {
  if (entry.op == Op::kData || entry.node->scopes != 0 || graph::is_costly(entry.op))
    return {.has_tensors = true};
  const bool draws = entry.op == Op::kApply &&
                     entry.node->attribute(0) == static_cast<int64_t>(ScalarOp::kRandomBits);
  return {.largest_draw = draws ? elements(*entry.node) : 0};
}

/// A broadcast of draws may be far larger than they are, and is cheap to compute again.
bool is_held_draw(const Graph::Entry& entry, const Origin& origin) {
  return !origin.has_tensors && origin.largest_draw > 1 && entry.outside_references > 0 &&
         !graph::is_view(entry.op) && elements(*entry.node) <= origin.largest_draw;
}

}  // namespace

std::vector<graph::NodeRef> find_held_draws(const Graph& graph) {
  std::vector<graph::NodeRef> draws;
  boost::container::small_vector<Origin, 64> origins;
  for (const Graph::Entry& entry : graph.entries()) {
    Origin origin = own_origin(entry);
    for (size_t i = 0; const int32_t operand : graph.operands(entry)) {
      Origin& source = origins[operand];
      if (is_held_draw(graph.entries()[operand], source)) {
        draws.push_back(entry.node->inputs[i]);
        source.has_tensors = true;
      }
      origin = {origin.has_tensors || source.has_tensors,
                std::max(origin.largest_draw, source.largest_draw)};
      ++i;
    }
    origins.push_back(origin);
  }
  return draws;
}

}  // namespace weft::detail
