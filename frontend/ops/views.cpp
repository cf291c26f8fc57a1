// Each view gives its geometry, how to read it from its parent, and how to write it back.

#include <algorithm>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/size_checks.h"
#include "weft/frontend/tensor_state.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft {
namespace {

using detail::Geometry;
using detail::infer_shape;
using detail::Value;
using detail::wrap_axis;

Tensor make_view(const Tensor& x, Geometry geometry, detail::ViewStep step,
                 bool replaces_last = false) {
  WEFT_CHECK(geometry.shape.ssize() <= kMaxRank, "a tensor has at most ", kMaxRank,
             " dimensions, but ", geometry.shape, " has more");
  return Tensor(x.state().view(std::move(geometry), std::move(step), replaces_last));
}

/// The strides of the same elements under another shape. They exist if each new axis lies within a
/// run of old axes that is dense.
std::optional<Shape> restride(const Geometry& old, const Shape& shape) {
  Shape strides = dense_strides(shape);
  if (element_count(shape) == 0) return strides;
  int64_t next = shape.ssize() - 1;
  for (int64_t axis = old.shape.ssize() - 1; axis >= 0;) {
    const SymInt unit = old.strides[axis];
    SymInt run = old.shape[axis--];
    if (run == 1) continue;
    while (axis >= 0 && (old.shape[axis] == 1 || old.strides[axis] == run * unit))
      run *= old.shape[axis--];
    for (SymInt covered = 1; covered != run; covered *= shape[next--]) {
      if (next < 0) return std::nullopt;
      strides[next] = covered * unit;
    }
  }
  return strides;
}

std::optional<Tensor> try_view(const Tensor& x, const Shape& shape) {
  const Geometry old = x.state().geometry();
  std::optional<Shape> strides = restride(old, shape);
  if (!strides) return std::nullopt;
  detail::ViewStep step{
      .read = [shape](const Value& parent) { return detail::reshape(parent, shape); },
      .write = [](const Value& parent,
                  const Value& view) { return detail::reshape(view, parent.shape()); },
      .is_reshape = true};
  const detail::ViewStep* last = x.state().replaceable_step();
  return make_view(x, {shape, *std::move(strides), old.offset}, std::move(step),
                   last != nullptr && last->is_reshape);
}

/// `start` is a run-time argument, so walking along a tensor compiles once.
Tensor slice_view(const Tensor& x, int64_t axis, const SymInt& start, const SymInt& length,
                  int64_t step) {
  Geometry geometry = x.state().geometry();
  geometry.offset += start * geometry.strides[axis];
  geometry.shape[axis] = length;
  geometry.strides[axis] *= step;

  detail::ViewStep::Stride stride{axis, start, step};
  const detail::ViewStep* last = x.state().replaceable_step();
  const std::optional<detail::ViewStep::Stride> outer =
      last != nullptr ? last->slice : std::nullopt;
  const bool merges = outer && outer->axis == axis;
  if (merges) stride = {axis, outer->start + start * outer->step, step * outer->step};

  // Reads and writes share the start, so the compiler sees that they meet the same elements.
  const SymInt& first = stride.start;
  const detail::Slice where{
      axis,
      first.is_constant() ? detail::scalar(first.constant(), kInt64) : detail::size_value(first),
      length, stride.step};
  return make_view(x, std::move(geometry), detail::slice_step(where, stride), merges);
}

/// Puts windows that do not overlap back along an axis of `length`, with zeros between them.
Tensor lay_out(const Value& windows, const detail::Window& window, const SymInt& length) {
  const int64_t axis = window.axis;
  const int64_t pitch = windows.shape()[axis] == 1 ? window.size : window.step;
  const Tensor spaced(detail::pad(windows, windows.rank() - 1, 0, pitch, literal(0)));
  const Tensor joined = spaced.movedim(-1, axis + 1).flatten(axis, axis + 1);
  return Tensor(detail::pad(joined.value(), axis, 0, length, literal(0)));
}

int64_t existing_axis(const char* op, const Tensor& x, int64_t dim) {
  WEFT_CHECK(x.dim() > 0, op, ": a 0-d tensor has no dimension ", dim);
  return wrap_axis(op, dim, x.sym_sizes());
}

/// `select_at` along a named axis, or one that counts from the end.
[[gnu::noinline]] Tensor select_elsewhere(const char* op, const Tensor& x, int64_t dim,
                                          int64_t index) {
  const int64_t axis = existing_axis(op, x, dim);
  if (x.sym_size(axis).is_constant()) return detail::select_at(op, x, axis, index);
  return narrow(x, axis, index, 1).squeeze(axis);
}

}  // namespace

Shape detail::infer_shape(const char* op, const Shape& from, Shape shape) {
  const SymInt count = element_count(from);
  const Shape given = shape;
  if (const auto unknown = std::ranges::find(shape, SymInt(-1)); unknown != shape.end()) {
    *unknown = 1;
    const SymInt rest = element_count(shape);
    WEFT_CHECK(!rest.is_constant() || rest.constant() > 0, op, ": cannot infer the -1 in ", given,
               " from shape ", from);
    *unknown = count / rest;
  }
  check_sizes(op, shape);
  WEFT_CHECK(element_count(shape) == count, op, ": cannot turn shape ", from, " into ", given);
  return shape;
}

Tensor Tensor::view(const Shape& shape) const {
  std::optional<Tensor> result = try_view(*this, infer_shape("view", sym_sizes(), shape));
  WEFT_CHECK(result, "view: the elements of this view of shape ", sym_sizes(),
             " do not lie as shape ", shape, " needs; use reshape");
  return *result;
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  const Shape full = infer_shape("reshape", x.sym_sizes(), shape);
  const std::optional<Tensor> shared = try_view(x, full);
  return shared ? *shared : x.clone().view(full);
}

Tensor permute(const Tensor& x, const IntList& dims) {
  WEFT_CHECK(dims.ssize() == x.dim(), "permute: the order ", dims,
             " does not name each dimension of shape ", x.sym_sizes());
  const IntList axes = detail::wrap_axes("permute", dims, x.sym_sizes());
  const Geometry old = x.state().geometry();
  Geometry geometry = old;
  IntList inverse = axes;
  for (int64_t i = 0; i < axes.ssize(); ++i) {
    geometry.shape[i] = old.shape[axes[i]];
    geometry.strides[i] = old.strides[axes[i]];
    inverse[axes[i]] = i;
  }
  return make_view(
      x, std::move(geometry),
      {[axes](const Value& parent) { return detail::permute(parent, axes); },
       [inverse](const Value&, const Value& view) { return detail::permute(view, inverse); }});
}

Tensor Tensor::expand(const Shape& shape) const {
  const Geometry old = state().geometry();
  const int64_t added = shape.ssize() - dim();
  WEFT_CHECK(added >= 0, "expand: cannot expand shape ", old.shape, " to ", shape);
  Geometry geometry{shape, Shape::filled(shape.ssize(), 0), old.offset};
  for (int64_t axis = 0; axis < dim(); ++axis) {
    SymInt& size = geometry.shape[added + axis];
    if (size == -1) size = old.shape[axis];
    WEFT_CHECK(size == old.shape[axis] || old.shape[axis] == 1, "expand: cannot expand shape ",
               old.shape, " to ", shape);
    if (size == old.shape[axis]) geometry.strides[added + axis] = old.strides[axis];
  }
  detail::check_sizes("expand", geometry.shape);
  if (element_count(geometry.shape) == element_count(old.shape)) return view(geometry.shape);
  detail::ViewStep step{
      [full = geometry.shape](const Value& parent) { return detail::expand(parent, full); },
      nullptr};
  return make_view(*this, std::move(geometry), std::move(step));
}

Tensor Tensor::unfold(int64_t dim, int64_t size, int64_t step) const {
  const int64_t axis = wrap_axis("unfold", dim, sym_sizes());
  Geometry geometry = state().geometry();
  const SymInt length = geometry.shape.empty() ? 1 : geometry.shape[axis];
  WEFT_CHECK(size >= 0 && step >= 1, "unfold: cannot take windows of ", size, " in steps of ",
             step);
  detail::check_at_most(size, length, "unfold: cannot take windows of ", size, " from dimension ",
                        dim, " of shape ", geometry.shape);
  if (geometry.shape.empty()) return unsqueeze(0).narrow(0, 0, size);
  geometry.shape[axis] = (length - size) / step + 1;
  geometry.shape.push_back(size);
  if (size == 0) return slice_view(*this, axis, 0, 0, 1).view(geometry.shape);
  geometry.strides.push_back(SymInt(geometry.strides[axis]));
  geometry.strides[axis] *= step;

  const detail::Window window{axis, size, step};
  detail::ViewStep windows{[=](const Value& parent) { return detail::windows(parent, window); },
                           nullptr};
  if (step >= size || geometry.shape[axis] == 1) {
    windows.write = [=](const Value& parent, const Value& view) {
      const Value covered = detail::filled(view.shape(), literal(true), kBool);
      return weft::where(lay_out(covered, window, length), lay_out(view, window, length),
                         Tensor(parent))
          .value();
    };
  }
  return make_view(*this, std::move(geometry), std::move(windows));
}

Tensor narrow(const Tensor& x, int64_t dim, const SymInt& start, const SymInt& length) {
  const int64_t axis = existing_axis("narrow", x, dim);
  const SymInt size = x.sym_size(axis);
  const SymInt first = sym::provably_less(start, 0) ? start + size : start;
  const auto check_at_most = [&](const SymInt& low, const SymInt& high) {
    detail::check_at_most(low, high, "narrow: ", length, " elements from ", start,
                          " do not fit dimension ", dim, " of shape ", x.sym_sizes());
  };
  check_at_most(0, first);
  check_at_most(0, length);
  check_at_most(length, size - first);
  return slice_view(x, axis, first, length, 1);
}

Tensor slice(const Tensor& x, int64_t dim, std::optional<int64_t> start, std::optional<int64_t> end,
             int64_t step) {
  const int64_t axis = existing_axis("slice", x, dim);
  WEFT_CHECK(step > 0, "slice: the step must be positive, but is ", step);
  const SymInt size = x.sym_size(axis);
  const auto clip = [&](int64_t index) {
    return index < 0 ? sym::max(size + index, 0) : sym::min(index, size);
  };
  const SymInt first = start ? clip(*start) : 0;
  // Unclipped ends give the same span, and a simpler formula for a symbolic size.
  constexpr int64_t kFar = int64_t{1} << 60;
  const SymInt from = start.value_or(0) < 0 ? first : std::min(start.value_or(0), kFar);
  const SymInt to = end && *end >= 0 ? clip(*end) : size + std::max(end.value_or(0), -kFar);
  const SymInt span = sym::max(to - from, 0);
  const int64_t usable_step = span.is_constant() ? std::min(step, span.constant() + 1) : step;
  return slice_view(x, axis, first, sym::ceil_divide(span, usable_step), usable_step);
}

Tensor detail::select_at(const char* op, const Tensor& x, int64_t dim, int64_t index) {
  TensorState& state = x.state();
  const Shape& shape = state.shape();
  if (dim >= 0 && dim < shape.ssize() && shape[dim].is_constant())
    return state.select(op, dim, {&index, 1});
  return select_elsewhere(op, x, dim, index);
}

Tensor select(const Tensor& x, int64_t dim, int64_t index) {
  return detail::select_at("select", x, dim, index);
}

Tensor diagonal(const Tensor& x, int64_t offset, int64_t dim1, int64_t dim2) {
  const IntList pair = detail::wrap_axes("diagonal", {dim1, dim2}, x.sym_sizes());
  IntList order;
  for (int64_t axis = 0; axis < x.dim(); ++axis) {
    if (axis != pair[0] && axis != pair[1]) order.push_back(axis);
  }
  order.insert(order.end(), pair.begin(), pair.end());
  const Tensor corner =
      x.permute(order).slice(offset < 0 ? -2 : -1, std::abs(std::max(offset, -INT64_MAX)));
  const int64_t size = std::min(corner.size(-2), corner.size(-1));
  const Tensor block = corner.narrow(-2, 0, size).narrow(-1, 0, size);

  // In a flattened square, the diagonal is a slice with a step.
  Geometry geometry = block.state().geometry();
  geometry.strides[x.dim() - 2] += geometry.strides.back();
  geometry.strides.pop_back();
  geometry.shape.pop_back();
  Shape flat = geometry.shape;
  flat.back() *= size;
  const auto where = [=] {
    return detail::Slice{flat.ssize() - 1, detail::size_value(0), size, size + 1};
  };
  return make_view(
      block, std::move(geometry),
      {[=](const Value& parent) { return detail::slice(detail::reshape(parent, flat), where()); },
       [=](const Value& parent, const Value& view) {
         return detail::reshape(detail::update_slice(detail::reshape(parent, flat), view, where()),
                                parent.shape());
       }});
}

}  // namespace weft
