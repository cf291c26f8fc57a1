#pragma once

#include "weft/frontend/primitives.h"
#include "weft/frontend/tensor.h"

namespace weft::detail {

/// `x.chunk(count, axis)[position]`, but with the offset compiled in, which lets parts fuse.
inline Tensor equal_part(const Tensor& x, int64_t axis, int64_t position, int64_t count) {
  const SymInt length = x.sym_size(axis) / count;
  return Tensor(slice(x.value(), {axis, size_value(length * position), length}));
}

}  // namespace weft::detail
