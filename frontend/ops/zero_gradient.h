#pragma once

#include <initializer_list>

#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"

namespace weft::detail {

/// `formula()` for a step function of `inputs`: its gradient exists, and is zero.
template <class Formula>
Tensor with_zero_gradient(std::initializer_list<Tensor> inputs, Formula&& formula) {
  Value result = [&] {
    const NoGradGuard no_grad;
    return Value{formula().value().node};
  }();
  for (const Tensor& input : inputs) {
    record(result, input.value(),
           [shape = input.sym_sizes(), dtype = input.dtype()](const Tensor&) {
             return Tensor(filled(shape, literal(0), dtype));
           });
  }
  return Tensor(std::move(result));
}

}  // namespace weft::detail
