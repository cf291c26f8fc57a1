#pragma once

#include "weft/ir/graph/shape.h"

namespace weft::detail {

/// The number of elements from the first of a strided view to its last, both included. Throws
/// unless the sizes and strides describe a view.
int64_t span_of(const char* op, const IntList& sizes, const IntList& strides);

}  // namespace weft::detail
