#pragma once

#include "weft/frontend/tensor.h"

namespace weft::detail {

/// The dtype of a function such as `exp` of `dtype`.
inline DType floating(DType dtype) { return is_floating(dtype) ? dtype : get_default_dtype(); }

/// `formula(x)` for a composite op: integers become floats, and 16-bit floats round only once.
template <class Formula>
Tensor in_full_precision(const Tensor& x, Formula&& formula) {
  const DType dtype = floating(x.dtype());
  return Tensor(formula(x.to(compute_dtype(dtype)))).to(dtype);
}

/// `formula(x)` for a sum or a product: integers become int64, unless `dtype` says otherwise.
template <class Formula>
Tensor accumulate_in(const Tensor& x, std::optional<DType> dtype, Formula&& formula) {
  const Tensor terms = x.to(dtype.value_or(x.dtype()));
  const Tensor total = formula(terms.is_floating_point() ? terms : terms.to(kInt64));
  return total.to(dtype.value_or(total.dtype()));
}

}  // namespace weft::detail
