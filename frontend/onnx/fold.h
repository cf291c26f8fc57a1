#pragma once

#include <optional>
#include <vector>

#include "weft/frontend/onnx/number.h"
#include "weft/ir/graph/node.h"

namespace weft::onnx {

using Numbers = std::vector<Number>;

/// The elements of a small node in row-major order, found by interpreting the primitives behind
/// it. So no operator needs a second form for shapes. Empty if one of them is large or unknown.
std::optional<Numbers> fold(const graph::NodeRef& root);

}  // namespace weft::onnx
