#pragma once

#include <string>

#include "weft/ir/graph/sym_int.h"

namespace weft::graph {

/// What an op needs of named dimensions. Each call of a compiled model checks it.
struct SizeCondition {
  SymInt slack;  ///< Must not be negative.
  std::string complaint;
};

}  // namespace weft::graph
