#pragma once

#include <memory>

#include "weft/ir/graph/node.h"

namespace weft::detail {

struct Tape;
using TapeRef = std::shared_ptr<Tape>;

/// What a tensor holds at one moment. Unlike the tensor, it never changes.
struct Value {
  graph::NodeRef node;
  TapeRef tape{};  ///< Null unless gradients flow through it.

  const Shape& shape() const { return node->shape; }
  DType dtype() const { return node->dtype; }
  int64_t rank() const { return node->rank(); }
};

}  // namespace weft::detail
