#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft {
namespace {

using detail::Value;

/// For each element of the last two axes, its column less its row.
Tensor diagonal_numbers(const char* op, const Tensor& x) {
  WEFT_CHECK(x.dim() >= 2, op, ": expected at least 2 dimensions, got shape ", x.sym_sizes());
  return arange(x.sym_size(-1)).to(kInt32) - arange(x.sym_size(-2)).to(kInt32).unsqueeze(1);
}

Scalar as_int32(int64_t diagonal) { return std::clamp<int64_t>(diagonal, INT32_MIN, INT32_MAX); }

/// Joins halves, so that an element passes a logarithmic number of tests on its way.
Value join(std::span<const Value> parts, int64_t axis) {
  if (parts.size() == 1) return parts[0];
  const Value front = join(parts.first(parts.size() / 2), axis);
  const Value back = join(parts.subspan(parts.size() / 2), axis);
  const SymInt& start = front.shape()[axis];
  const Value padded = detail::pad(front, axis, 0, start + back.shape()[axis], literal(0));
  return detail::update_slice(padded, back, {axis, detail::size_value(start), back.shape()[axis]});
}

/// Joins along `axis`, after `raise` has given each tensor enough dimensions.
template <class Raise>
Tensor cat_raised(const char* op, std::vector<Tensor> tensors, int64_t axis, Raise raise) {
  WEFT_CHECK(!tensors.empty(), op, ": expected at least one tensor");
  for (Tensor& part : tensors) part = raise(part);
  return cat(tensors, axis);
}

Tensor with_leading_axes(Tensor x, int64_t rank) {
  while (x.dim() < rank) x = x.unsqueeze(0);
  return x;
}

/// Merges `axis` with a new one of `count` copies, at `axis` for tiles or `axis + 1` for runs.
Tensor copy_along(const Tensor& x, int64_t axis, int64_t new_axis, int64_t count) {
  Shape shape = x.sym_sizes();
  shape.insert(shape.begin() + new_axis, count);
  Shape merged = x.sym_sizes();
  merged[axis] *= count;
  return Tensor(detail::reshape(detail::expand(x.unsqueeze(new_axis).value(), shape), merged));
}

/// Pads one axis with the tensor's own elements.
Tensor pad_from_within(Tensor x, int64_t axis, int64_t low, int64_t high, std::string_view mode) {
  const int64_t most = std::max(low, high);
  const int64_t size = x.size(axis);
  WEFT_CHECK(size > 0 && size + low + high > 0 && (mode != "reflect" || most < size) &&
                 (mode != "circular" || most <= size + std::min<int64_t>({low, high, 0})),
             "pad: cannot add ", low, " and ", high, " to dimension ", axis, " of shape ",
             x.sym_sizes(), " in mode ", mode);
  if (mode == "circular") {
    // Negative amounts crop before the rest wraps around.
    x = x.slice(axis, std::max<int64_t>(-low, 0), size + std::min<int64_t>(high, 0));
    return cat({x.slice(axis, x.size(axis) - low), x, x.slice(axis, 0, std::max<int64_t>(high, 0))},
               axis);
  }
  const Tensor place = arange(size + low + high) - low;
  const int64_t last = size - 1;
  return x.index_select(
      axis, mode == "reflect" ? Tensor(last - abs(last - abs(place))) : place.clamp(0, last));
}

}  // namespace

Tensor clone(const Tensor& x) {
  const Value original = x.value();
  Value copy{original.node};
  detail::record(copy, original, [](const Tensor& grad) { return grad; });
  return Tensor(std::move(copy));
}

Tensor flip(const Tensor& x, const IntList& dims) {
  const IntList axes = detail::wrap_axes("flip", dims, x.sym_sizes());
  return x.dim() == 0 ? x.clone() : Tensor(detail::flip(x.value(), axes));
}

Tensor cat(const std::vector<Tensor>& tensors, int64_t dim) {
  WEFT_CHECK(!tensors.empty(), "cat: expected at least one tensor");
  // As in PyTorch, a tensor of shape [0] joins any other.
  const auto has_own_shape = [](const Tensor& part) { return part.sym_sizes() != Shape{0}; };
  const auto found = std::ranges::find_if(tensors, has_own_shape);
  const Tensor& model = found != tensors.end() ? *found : tensors[0];
  Shape shape = model.sym_sizes();
  WEFT_CHECK(!shape.empty(), "cat: cannot join 0-d tensors");
  const int64_t axis = detail::wrap_axis("cat", dim, shape);
  DType dtype = kBool;
  for (const Tensor& part : tensors) dtype = detail::promote(dtype, part.dtype());
  std::vector<Value> parts;
  parts.reserve(tensors.size());
  for (const Tensor& part : tensors) {
    shape[axis] = part.dim() == shape.ssize() ? part.sym_size(axis) : 0;
    WEFT_CHECK(part.sym_sizes() == shape || !has_own_shape(part), "cat: shapes ", model.sym_sizes(),
               " and ", part.sym_sizes(), " differ outside dimension ", dim);
    parts.push_back(detail::reshape(detail::cast(part.value(), dtype), shape));
  }
  return Tensor(join(parts, axis)).clone();
}

Tensor stack(const std::vector<Tensor>& tensors, int64_t dim) {
  return cat_raised("stack", tensors, dim, [&](const Tensor& part) {
    WEFT_CHECK(part.sym_sizes() == tensors[0].sym_sizes(), "stack: shapes ", tensors[0].sym_sizes(),
               " and ", part.sym_sizes(), " differ");
    return part.unsqueeze(detail::wrap_axis("stack", dim, part.sym_sizes(), 1));
  });
}

Tensor hstack(const std::vector<Tensor>& tensors) {
  const int64_t axis = !tensors.empty() && tensors[0].dim() > 1 ? 1 : 0;
  return cat_raised("hstack", tensors, axis,
                    [](const Tensor& x) { return with_leading_axes(x, 1); });
}

Tensor vstack(const std::vector<Tensor>& tensors) {
  return cat_raised("vstack", tensors, 0, [](const Tensor& x) { return with_leading_axes(x, 2); });
}

Tensor dstack(const std::vector<Tensor>& tensors) {
  return cat_raised("dstack", tensors, 2, [](const Tensor& x) {
    return x.dim() > 2 ? x : with_leading_axes(x, 2).unsqueeze(2);
  });
}

Tensor repeat(const Tensor& x, const IntList& repeats) {
  WEFT_CHECK(repeats.ssize() >= x.dim() &&
                 std::ranges::none_of(repeats, [](int64_t count) { return count < 0; }),
             "repeat: cannot repeat shape ", x.sym_sizes(), " by ", repeats);
  Tensor result = with_leading_axes(x, repeats.ssize());
  for (int64_t axis = 0; axis < repeats.ssize(); ++axis)
    result = copy_along(result, axis, axis, repeats[axis]);
  return result.clone();
}

Tensor repeat_interleave(const Tensor& x, int64_t repeats, std::optional<int64_t> dim) {
  if (!dim) return repeat_interleave(x.flatten(), repeats, 0);
  WEFT_CHECK(repeats >= 0 && x.dim() > 0, "repeat_interleave: cannot repeat dimension ", *dim,
             " of shape ", x.sym_sizes(), " by ", repeats);
  const int64_t axis = detail::wrap_axis("repeat_interleave", *dim, x.sym_sizes());
  return copy_along(x, axis, axis + 1, repeats).clone();
}

Tensor roll(const Tensor& x, const IntList& shifts, const IntList& dims) {
  if (dims.empty() && shifts.size() == 1) return roll(x.flatten(), shifts, 0).view_as(x);
  WEFT_CHECK(!shifts.empty() && shifts.size() == dims.size() && x.dim() > 0,
             "roll: cannot shift dimensions ", dims, " of shape ", x.sym_sizes(), " by ", shifts);
  Tensor result = x.clone();
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t axis = detail::wrap_axis("roll", dims[i], x.sym_sizes());
    const int64_t cut = -(shifts[i] % std::max<int64_t>(x.size(axis), 1));
    if (cut != 0) result = cat({result.slice(axis, cut), result.slice(axis, 0, cut)}, axis);
  }
  return result;
}

Tensor diag(const Tensor& x, int64_t offset) {
  WEFT_CHECK(x.dim() == 1 || x.dim() == 2, "diag: expected a vector or a matrix, got shape ",
             x.sym_sizes());
  if (x.dim() == 2) return x.diagonal(offset).clone();
  const int64_t size = x.size(0) + std::abs(offset);
  Tensor matrix = x.new_zeros({size, size});
  matrix.diagonal(offset).copy_(x);
  return matrix;
}

Tensor pad(const Tensor& x, const IntList& padding, std::string_view mode,
           std::optional<double> value) {
  if (mode == "constant") return constant_pad_nd(x, padding, value.value_or(0));
  WEFT_CHECK(mode == "reflect" || mode == "replicate" || mode == "circular",
             "pad: the mode must be constant, reflect, replicate or circular, not ", mode);
  WEFT_CHECK(value.value_or(0) == 0, "pad: mode ", mode, " takes no value");
  const int64_t leading = x.dim() - (padding.ssize() / 2);
  WEFT_CHECK(!padding.empty() && padding.size() % 2 == 0 && (leading == 1 || leading == 2),
             "pad: in mode ", mode, ", ", padding,
             " must hold a pair for all but the first one or two dimensions of shape ",
             x.sym_sizes());
  Tensor result = x;
  for (int64_t i = 0; i < padding.ssize(); i += 2)
    result = pad_from_within(result, x.dim() - 1 - (i / 2), padding[i], padding[i + 1], mode);
  return result;
}

Tensor constant_pad_nd(const Tensor& x, const IntList& padding, Scalar value) {
  WEFT_CHECK(padding.size() % 2 == 0 && padding.ssize() <= 2 * x.dim(),
             "constant_pad_nd: ", padding,
             " is not a pair of amounts for each of the last dimensions of shape ", x.sym_sizes());
  Value result = x.value();
  for (int64_t i = 0; i < padding.ssize(); i += 2) {
    const int64_t axis = x.dim() - 1 - (i / 2);
    const SymInt size = x.sym_size(axis) + padding[i] + padding[i + 1];
    WEFT_CHECK(!sym::provably_less(size, 0), "constant_pad_nd: ", padding,
               " removes more than there is of shape ", x.sym_sizes());
    result = detail::pad(result, axis, padding[i], size, value);
  }
  return Tensor(std::move(result)).clone();
}

Tensor tril(const Tensor& x, int64_t diagonal) {
  return where(diagonal_numbers("tril", x) <= as_int32(diagonal), x, literal(false));
}
Tensor triu(const Tensor& x, int64_t diagonal) {
  return where(diagonal_numbers("triu", x) >= as_int32(diagonal), x, literal(false));
}

}  // namespace weft
