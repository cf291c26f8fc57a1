#pragma once

#include <vector>

#include "weft/ir/graph/graph.h"

namespace weft::detail {

/// The pending random tensors in `graph` that something else holds too. Drawing costs more than
/// most of what is done with the numbers, so each is stored before its first use, by a program of
/// its own. The first use is then the same program as every later one.
std::vector<graph::NodeRef> find_held_draws(const graph::Graph& graph);

}  // namespace weft::detail
