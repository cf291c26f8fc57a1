// Views that add, drop or reorder dimensions, written over those of views.cpp.

#include <algorithm>

#include "weft/frontend/checks.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/size_checks.h"

namespace weft {

using detail::wrap_axes;
using detail::wrap_axis;

Tensor flatten(const Tensor& x, int64_t start_dim, int64_t end_dim) {
  const int64_t first = wrap_axis("flatten", start_dim, x.sym_sizes());
  const int64_t last = wrap_axis("flatten", end_dim, x.sym_sizes());
  WEFT_CHECK(first <= last, "flatten: dimension ", start_dim, " comes after ", end_dim,
             " in shape ", x.sym_sizes());
  Shape shape = x.dim() > 0 ? x.sym_sizes() : Shape{1};
  for (int64_t axis = first + 1; axis <= last; ++axis) shape[first] *= shape[axis];
  shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
  return reshape(x, shape);
}

Tensor squeeze(const Tensor& x) {
  Shape shape = x.sym_sizes();
  shape.erase(std::ranges::remove(shape, SymInt(1)).begin(), shape.end());
  return x.view(shape);
}

Tensor squeeze(const Tensor& x, const IntList& dims) {
  const IntList axes = wrap_axes("squeeze", dims, x.sym_sizes());
  Shape shape;
  for (int64_t axis = 0; const SymInt& size : x.sym_sizes()) {
    const bool is_named = std::ranges::count(axes, axis++) > 0;
    if (is_named && size == 1) continue;
    if (is_named) {
      detail::check_differs(size, 1, "squeeze: a compiled model cannot drop '", size,
                            "' from shape ", x.sym_sizes(), " only when it is 1");
    }
    shape.push_back(size);
  }
  return x.view(shape);
}

Tensor unsqueeze(const Tensor& x, int64_t dim) {
  Shape shape = x.sym_sizes();
  shape.insert(shape.begin() + wrap_axis("unsqueeze", dim, shape, 1), 1);
  return x.view(shape);
}

Tensor transpose(const Tensor& x, int64_t dim0, int64_t dim1) {
  const int64_t first = wrap_axis("transpose", dim0, x.sym_sizes());
  const int64_t second = wrap_axis("transpose", dim1, x.sym_sizes());
  IntList axes = axis_range(x.dim());
  if (first != second) std::swap(axes[first], axes[second]);
  return permute(x, axes);
}

Tensor t(const Tensor& x) {
  WEFT_CHECK(x.dim() <= 2, "t: expected at most 2 dimensions, got shape ", x.sym_sizes());
  return transpose(x, 0, -1);
}

Tensor ravel(const Tensor& x) { return x.contiguous().flatten(); }

Tensor unflatten(const Tensor& x, int64_t dim, const Shape& sizes) {
  WEFT_CHECK(x.dim() > 0 && !sizes.empty(), "unflatten: cannot turn dimension ", dim, " of shape ",
             x.sym_sizes(), " into ", sizes);
  const Shape& shape = x.sym_sizes();
  const int64_t axis = wrap_axis("unflatten", dim, shape);
  const Shape parts = detail::infer_shape("unflatten", {shape[axis]}, sizes);
  return x.view(followed_by(followed_by(shape.first(axis), parts), shape.slice(axis + 1)));
}

Tensor atleast_1d(const Tensor& x) { return x.dim() < 1 ? x.unsqueeze(0) : x; }
Tensor atleast_2d(const Tensor& x) { return x.dim() < 2 ? atleast_1d(x).unsqueeze(0) : x; }
Tensor atleast_3d(const Tensor& x) { return x.dim() < 3 ? atleast_2d(x).unsqueeze(2) : x; }

Tensor movedim(const Tensor& x, const IntList& source, const IntList& destination) {
  WEFT_CHECK(source.size() == destination.size(), "movedim: cannot move dimensions ", source,
             " of shape ", x.sym_sizes(), " to ", destination);
  const IntList from = wrap_axes("movedim", source, x.sym_sizes());
  const IntList to = wrap_axes("movedim", destination, x.sym_sizes());
  if (x.dim() == 0) return x.alias();
  constexpr int64_t kVacant = -1;
  IntList order = IntList::filled(x.dim(), kVacant);
  for (size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
  for (int64_t axis = 0; axis < x.dim(); ++axis) {
    if (std::ranges::count(from, axis) == 0) *std::ranges::find(order, kVacant) = axis;
  }
  return permute(x, order);
}

Tensor Tensor::alias() const { return permute(axis_range(dim())); }

Tensor Tensor::mT() const {
  WEFT_CHECK(dim() != 1, "mT: expected a matrix or a batch of them, got shape ", sym_sizes());
  return dim() == 0 ? alias() : transpose(-2, -1);
}

Tensor Tensor::numpy_T() const {
  IntList axes = axis_range(dim());
  std::ranges::reverse(axes);
  return permute(axes);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) { return x.expand(shape); }

Tensors broadcast_tensors(const Tensors& tensors) {
  Shape shape;
  for (const Tensor& x : tensors)
    shape = detail::broadcast("broadcast_tensors", shape, x.sym_sizes());
  Tensors views;
  for (const Tensor& x : tensors) views.push_back(x.expand(shape));
  return views;
}

Tensors meshgrid(const Tensors& vectors, std::string_view indexing) {
  WEFT_CHECK(indexing == "ij" || indexing == "xy", "meshgrid: the indexing must be ij or xy, not ",
             indexing);
  WEFT_CHECK(!vectors.empty(), "meshgrid: expected at least one tensor");
  const bool swaps = indexing == "xy" && vectors.size() > 1;
  Tensors lines;
  for (const Tensor& x : vectors) {
    WEFT_CHECK(x.dim() <= 1, "meshgrid: expected vectors, got shape ", x.sym_sizes());
    detail::check_same_dtype("meshgrid", vectors[0], x);
    const size_t place = lines.size();
    Shape shape = Shape::filled(std::ssize(vectors), 1);
    shape[swaps && place < 2 ? 1 - place : place] = element_count(x.sym_sizes());
    lines.push_back(x.view(shape));
  }
  return broadcast_tensors(lines);
}

}  // namespace weft
