#pragma once

#include "weft/frontend/tensor.h"

namespace weft::detail {

/// `formula(x)` for a composite op: integers become float32, and 16-bit floats round only once.
template <class Formula>
Tensor in_full_precision(const Tensor& x, Formula&& formula) {
  const DType dtype = x.is_floating_point() ? x.dtype() : kFloat32;
  return Tensor(formula(x.to(compute_dtype(dtype)))).to(dtype);
}

}  // namespace weft::detail
