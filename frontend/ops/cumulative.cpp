// Running results along one axis, and the differences that undo a running sum.

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/widen.h"
#include "weft/frontend/primitives.h"

namespace weft {
namespace {

Tensor running(const char* op, Reducer reducer, const Tensor& x, int64_t dim) {
  const int64_t axis = detail::wrap_axis(op, dim, x.sym_sizes());
  return x.dim() == 0 ? x.clone() : Tensor(detail::cumulative(x.value(), reducer, axis));
}

/// As in PyTorch, the last of equal elements wins, and so does the last NaN.
TensorPair running_extreme(const char* op, Reducer reducer, const Tensor& x, int64_t dim) {
  const int64_t axis = detail::wrap_axis(op, dim, x.sym_sizes());
  if (x.dim() == 0 || x.sym_size(axis) == 0) return {x.clone(), zeros_like(x, kInt64)};
  const Tensor plain = x.detach();
  const Tensor leads = (plain == running(op, reducer, plain, axis)) | isnan(plain);
  const Tensor positions(detail::iota(x.sym_sizes(), axis));
  const Tensor indices = running(op, Reducer::kMax, where(leads, positions, literal(0)), axis);
  return {Tensor(detail::gather(x.value(), axis, indices.value())), indices};
}

}  // namespace

Tensor cumsum(const Tensor& x, int64_t dim, std::optional<DType> dtype) {
  return detail::accumulate_in(
      x, dtype, [&](const Tensor& v) { return running("cumsum", Reducer::kSum, v, dim); });
}

Tensor cumprod(const Tensor& x, int64_t dim, std::optional<DType> dtype) {
  return detail::accumulate_in(
      x, dtype, [&](const Tensor& v) { return running("cumprod", Reducer::kProduct, v, dim); });
}

TensorPair cummax(const Tensor& x, int64_t dim) {
  return running_extreme("cummax", Reducer::kMax, x, dim);
}
TensorPair cummin(const Tensor& x, int64_t dim) {
  return running_extreme("cummin", Reducer::kMin, x, dim);
}

Tensor diff(const Tensor& x, int64_t order, int64_t dim, const Tensor& prepend,
            const Tensor& append) {
  WEFT_CHECK(x.dim() > 0 && order >= 0, "diff: cannot take differences of order ", order,
             " from shape ", x.sym_sizes());
  const int64_t axis = detail::wrap_axis("diff", dim, x.sym_sizes());
  Tensors parts{prepend, x, append};
  std::erase_if(parts, [](const Tensor& part) { return !part.defined(); });
  Tensor result = order == 0 ? x.clone() : cat(parts, axis);
  for (; order > 0 && result.sym_size(axis) != 0; --order) {
    const Tensor later = result.slice(axis, 1);
    const Tensor earlier = result.slice(axis, 0, -1);
    result = result.dtype() == kBool ? logical_xor(later, earlier) : sub(later, earlier);
  }
  return result;
}

}  // namespace weft
