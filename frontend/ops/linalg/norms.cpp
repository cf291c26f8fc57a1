#include <cmath>

#include "weft/frontend/ops/linalg/matrices.h"

namespace weft {
namespace {

Tensor widened(std::string_view op, const Tensor& x, std::optional<DType> dtype) {
  detail::check_floating(op, x);
  WEFT_CHECK(!dtype || detail::promote(x.dtype(), *dtype) == *dtype, op, ": ", x.dtype(),
             " does not convert to ", *dtype, " without narrowing");
  return x.to(dtype.value_or(x.dtype()));
}

Tensor vector_norm(std::string_view op, const Tensor& x, Scalar ord, const IntList& dims,
                   bool keepdim) {
  const IntList axes =
      dims.empty() ? axis_range(x.dim()) : detail::wrap_axes(op, dims, x.sym_sizes());
  const bool has_identity = ord.real() >= 0 && !std::isinf(ord.real());
  for (const int64_t axis : axes) {
    WEFT_CHECK(has_identity || x.dim() == 0 || x.sym_size(axis) != 0, op, ": order ", ord.real(),
               " has no value over the empty dimension ", axis, " of shape ", x.sym_sizes());
  }
  return norm(x, ord, dims, keepdim);
}

/// Over the last two axes.
Tensor last_axes_norm(std::string_view op, const Tensor& a, const NormOrder& ord) {
  if (const auto* name = std::get_if<std::string_view>(&ord)) {
    WEFT_CHECK(*name == "fro" || *name == "nuc", op, ": there is no norm of order '", *name, "'");
    return *name == "fro" ? norm(a, 2, {-2, -1}) : sum(detail::singular_values(op, a), -1);
  }
  const double order = std::get<Scalar>(ord).real();
  const double size = std::abs(order);
  WEFT_CHECK(size == 1 || size == 2 || std::isinf(size), op, ": there is no matrix norm of order ",
             order);
  const Tensor candidates =
      size == 2 ? detail::singular_values(op, a) : norm(a, 1, size == 1 ? -2 : -1);
  if (candidates.sym_size(-1) != 0) return order > 0 ? amax(candidates, -1) : amin(candidates, -1);
  WEFT_CHECK(order > 0, op, ": order ", order, " has no value for the empty shape ", a.sym_sizes());
  return zeros(detail::batch_shape(a), a.options());
}

Tensor matrix_norm(std::string_view op, const Tensor& a, const NormOrder& ord, const IntList& dims,
                   bool keepdim) {
  detail::check_matrices(op, a);
  WEFT_CHECK(dims.size() == 2, op, ": a matrix norm needs two dimensions, got ", dims);
  const IntList axes = detail::wrap_axes(op, dims, a.sym_sizes());
  const Tensor result = last_axes_norm(op, movedim(a, axes, {-2, -1}), ord);
  Shape kept = a.sym_sizes();
  for (const int64_t axis : axes) kept[axis] = 1;
  return keepdim ? result.reshape(kept) : result;
}

}  // namespace

Tensor linalg_vector_norm(const Tensor& x, Scalar ord, const OptionalIntList& dims, bool keepdim,
                          std::optional<DType> dtype) {
  constexpr std::string_view kOp = "linalg_vector_norm";
  return vector_norm(kOp, widened(kOp, x, dtype), ord, dims, keepdim);
}

Tensor linalg_matrix_norm(const Tensor& a, const NormOrder& ord, const IntList& dims, bool keepdim,
                          std::optional<DType> dtype) {
  constexpr std::string_view kOp = "linalg_matrix_norm";
  return matrix_norm(kOp, widened(kOp, a, dtype), ord, dims, keepdim);
}

Tensor linalg_norm(const Tensor& x, const std::optional<NormOrder>& ord,
                   const OptionalIntList& dims, bool keepdim, std::optional<DType> dtype) {
  constexpr std::string_view kOp = "linalg_norm";
  const Tensor wide = widened(kOp, x, dtype);
  const IntList axes = dims.empty() ? axis_range(x.dim()) : IntList(dims);
  WEFT_CHECK(axes.size() == 1 || axes.size() == 2 || (!ord && dims.empty()), kOp,
             ": expected one or two dimensions, got ", axes, " of shape ", x.sym_sizes());
  if (!ord) return vector_norm(kOp, wide, 2, dims, keepdim);
  if (axes.size() == 1 && std::holds_alternative<Scalar>(*ord))
    return vector_norm(kOp, wide, std::get<Scalar>(*ord), dims, keepdim);
  return matrix_norm(kOp, wide, *ord, axes, keepdim);
}

}  // namespace weft
