#pragma once

#include <utility>

#include "weft/frontend/expression.h"
#include "weft/frontend/ops/arithmetic.h"
#include "weft/frontend/ops/pointwise.h"
#include "weft/frontend/ops/products.h"
#include "weft/frontend/ops/shapes.h"

/// LibTorch's second names for functions, and its functions that only call a method.
namespace weft {

#define WEFT_ALIAS(alias, name)                             \
  template <class... Arguments>                             \
  Tensor alias(const Tensor& x, Arguments&&... arguments) { \
    return x.name(std::forward<Arguments>(arguments)...);   \
  }
WEFT_ALIASES(WEFT_ALIAS)
#undef WEFT_ALIAS

#define WEFT_IN_PLACE(name)                                    \
  template <class... Arguments>                                \
  Tensor& name##_(const Tensor& x, Arguments&&... arguments) { \
    return x.name##_(std::forward<Arguments>(arguments)...);   \
  }
WEFT_UNARY_METHODS(WEFT_IN_PLACE)
WEFT_IN_PLACE(round)
WEFT_IN_PLACE(clamp)
WEFT_IN_PLACE(clamp_min)
WEFT_IN_PLACE(clamp_max)
WEFT_IN_PLACE(nan_to_num)
WEFT_IN_PLACE(fill)
WEFT_IN_PLACE(zero)
#undef WEFT_IN_PLACE

inline Tensor clip(const Tensor& x, const Limit& min, const Limit& max = {}) {
  return clamp(x, min, max);
}
inline Tensor moveaxis(const Tensor& x, const IntList& source, const IntList& destination) {
  return movedim(x, source, destination);
}
inline Tensor concat(const Tensors& tensors, int64_t dim = 0) { return cat(tensors, dim); }
inline Tensor concatenate(const Tensors& tensors, int64_t dim = 0) { return cat(tensors, dim); }
inline Tensor row_stack(const Tensors& tensors) { return vstack(tensors); }
inline Tensor ger(const Tensor& a, const Tensor& b) { return outer(a, b); }

inline Tensor detach(const Tensor& x) { return x.detach(); }
inline int64_t numel(const Tensor& x) { return x.numel(); }
inline bool is_floating_point(const Tensor& x) { return x.is_floating_point(); }
inline bool is_nonzero(const Tensor& x) { return x.is_nonzero(); }

}  // namespace weft
