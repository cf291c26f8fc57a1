#pragma once

#include <type_traits>

#include "pytorch/table.h"

namespace weft::test {

/// Calls `function` with the number of spatial axes as a constant.
template <class Function>
auto with_rank(int64_t rank, Function function) {
  if (rank == 1) return function(std::integral_constant<int, 1>());
  if (rank == 2) return function(std::integral_constant<int, 2>());
  return function(std::integral_constant<int, 3>());
}

/// Puts `given` in the place of a parameter, which must have its shape.
inline void replace(Tensor& parameter, In given) {
  REQUIRE(parameter.defined() == given.defined());
  if (given.defined()) CHECK(parameter.sizes() == given.sizes());
  parameter = given;
}

}  // namespace weft::test
