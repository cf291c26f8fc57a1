#include "weft/frontend/held_draws.h"

#include <algorithm>

#include "weft/ir/graph/scalar_op.h"

namespace weft::detail {
namespace {

using graph::Graph;
using graph::Op;

/// What a value is computed from. Each kind outweighs those before it.
enum class Origin : uint8_t { kNumbers, kRandomBits, kTensors };

Origin own_origin(const Graph::Entry& entry) {
  if (entry.op == Op::kData || entry.node->scopes != 0 || graph::is_costly(entry.op))
    return Origin::kTensors;
  const bool draws = entry.op == Op::kApply &&
                     entry.node->attribute(0) == static_cast<int64_t>(ScalarOp::kRandomBits);
  return draws ? Origin::kRandomBits : Origin::kNumbers;
}

}  // namespace

std::vector<graph::NodeRef> find_held_draws(const Graph& graph) {
  std::vector<graph::NodeRef> draws;
  boost::container::small_vector<Origin, 64> origins;
  for (const Graph::Entry& entry : graph.entries()) {
    Origin origin = own_origin(entry);
    for (size_t i = 0; const int32_t operand : graph.operands(entry)) {
      const Graph::Entry& source = graph.entries()[operand];
      const graph::NodeRef& node = entry.node->inputs[i++];
      if (origins[operand] == Origin::kRandomBits && source.outside_references > 0 &&
          node->rank() > 0 && !graph::is_view(source.op)) {
        draws.push_back(node);
        origins[operand] = Origin::kTensors;
      }
      origin = std::max(origin, origins[operand]);
    }
    origins.push_back(origin);
  }
  return draws;
}

}  // namespace weft::detail
