#include "weft/frontend/ops/linalg/matrices.h"

namespace weft {

Tensor linalg_cross(const Tensor& a, const Tensor& b, int64_t dim) {
  detail::check_same_dtype("linalg_cross", a, b);
  const int64_t axis = detail::wrap_axis("linalg_cross", dim, a.sym_sizes());
  WEFT_CHECK(a.dim() > 0 && a.dim() == b.dim() && a.sym_size(axis) == 3 && b.sym_size(axis) == 3 &&
                 detail::broadcast(a.sym_sizes(), b.sym_sizes()) && a.dtype() != kBool,
             "linalg_cross: expected numbers of one rank that broadcast, with size 3 in dimension ",
             dim, ", got ", a.dtype(), " shapes ", a.sym_sizes(), " and ", b.sym_sizes());
  const auto component = [&](int64_t next, int64_t last) -> Tensor {
    return a.select(axis, next) * b.select(axis, last) -
           a.select(axis, last) * b.select(axis, next);
  };
  return stack({component(1, 2), component(2, 0), component(0, 1)}, axis);
}

Tensor cross(const Tensor& a, const Tensor& b, std::optional<int64_t> dim) {
  const Shape& shape = a.sym_sizes();
  const auto first = std::ranges::find(shape, SymInt(3));
  WEFT_CHECK(dim || first != shape.end(), "cross: shape ", shape, " has no dimension of size 3");
  return linalg_cross(a, b, dim.value_or(first - shape.begin()));
}

}  // namespace weft
