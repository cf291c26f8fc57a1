#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/size_checks.h"
#include "weft/frontend/tape.h"

namespace weft {
namespace {

using detail::Value;

/// Joins a few groups at a time, so that an element passes a logarithmic number of tests on its
/// way.
Value join(std::span<const Value> parts, int64_t axis) {
  constexpr size_t kMostGroups = 5;
  if (parts.size() == 1) return parts[0];
  SymInt size = 0;
  for (const Value& part : parts) size += part.shape()[axis];
  const size_t each = (parts.size() + kMostGroups - 1) / kMostGroups;
  const Value front = join(parts.first(each), axis);
  Value whole = detail::pad(front, axis, 0, size, literal(0));
  SymInt start = front.shape()[axis];
  for (size_t i = each; i < parts.size(); i += each) {
    const Value group = join(parts.subspan(i, std::min(each, parts.size() - i)), axis);
    whole =
        detail::update_slice(whole, group, {axis, detail::size_value(start), group.shape()[axis]});
    start += group.shape()[axis];
  }
  return whole;
}

/// A slice whose start is compiled in, so that kernels know which part of a `cat` it reads.
Tensor fixed_slice(const Tensor& x, int64_t axis, int64_t start, int64_t length) {
  return Tensor(detail::slice(x.value(), {axis, detail::size_value(start), length}));
}

/// Joins along `axis`, after `raise` has given each tensor enough dimensions.
template <class Raise>
Tensor cat_raised(const char* op, Tensors tensors, int64_t axis, Raise raise) {
  WEFT_CHECK(!tensors.empty(), op, ": expected at least one tensor");
  for (Tensor& part : tensors) part = raise(part);
  return cat(tensors, axis);
}

/// Merges `axis` with a new one of `count` copies, at `axis` for tiles or `axis + 1` for runs.
Tensor copy_along(const Tensor& x, int64_t axis, int64_t new_axis, int64_t count) {
  Shape shape = x.sym_sizes();
  shape.insert(shape.begin() + new_axis, count);
  Shape merged = x.sym_sizes();
  merged[axis] *= count;
  return Tensor(detail::reshape(detail::expand(x.unsqueeze(new_axis).value(), shape), merged));
}

/// Each position of the vector `counts`, as many times as it says.
Tensor repeated_positions(const Tensor& counts, std::optional<int64_t> output_size) {
  WEFT_CHECK(counts.dtype() == kInt64 || counts.dtype() == kInt32,
             "repeat_interleave: the counts must be int64 or int32, got ", counts.dtype(), ' ',
             counts.sym_sizes());
  const Tensor checked(detail::require(counts.to(kInt64).value(), (counts >= literal(0)).value(),
                                       "repeat_interleave: the count {} is negative"));
  const Tensor sum = checked.sum();
  const int64_t total = output_size ? *output_size : sum.item<int64_t>();
  WEFT_CHECK(total >= 0, "repeat_interleave: the output size is negative: ", total);
  const Tensor ends(
      detail::require(checked.cumsum(0).value(), (sum == total).expand_as(counts).value(),
                      "repeat_interleave: the counts do not add up to the output size"));
  // An element's position is the number of runs that end at or before it.
  const Tensor endings =
      zeros({total + 1}, detail::unplaced()).scatter_add(0, ends, ones_like(ends));
  return endings.cumsum(0).narrow(0, 0, total);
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
    const int64_t kept = size + std::min<int64_t>(low, 0) + std::min<int64_t>(high, 0);
    x = fixed_slice(x, axis, std::max<int64_t>(-low, 0), kept);
    low = std::max<int64_t>(low, 0);
    return cat({fixed_slice(x, axis, kept - low, low), x,
                fixed_slice(x, axis, 0, std::max<int64_t>(high, 0))},
               axis);
  }
  const auto margin = [&](int64_t amount, bool is_low) {
    if (mode == "reflect")
      return fixed_slice(x, axis, is_low ? 1 : size - 1 - amount, amount).flip(axis);
    return copy_along(fixed_slice(x, axis, is_low ? 0 : size - 1, 1), axis, axis, amount);
  };
  std::vector<Tensor> parts{x};
  if (low > 0) parts.insert(parts.begin(), margin(low, true));
  if (high > 0) parts.push_back(margin(high, false));
  return fixed_slice(cat(parts, axis), axis, std::max<int64_t>(-low, 0), size + low + high);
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

Tensor fliplr(const Tensor& x) { return flip(x, detail::wrap_axis("fliplr", 1, x.sym_sizes())); }

Tensor flipud(const Tensor& x) {
  WEFT_CHECK(x.dim() > 0, "flipud: a 0-d tensor has no rows");
  return flip(x, 0);
}

Tensor rot90(const Tensor& x, int64_t turns, const IntList& dims) {
  WEFT_CHECK(dims.size() == 2, "rot90: expected two dimensions, got ", dims);
  const IntList axes = detail::wrap_axes("rot90", dims, x.sym_sizes());
  const int64_t quarters = turns & 3;
  if (quarters % 2 == 0) return quarters == 0 ? x.clone() : flip(x, axes);
  return flip(x, axes[quarters == 1 ? 1 : 0]).transpose(axes[0], axes[1]);
}

Tensor cat(const Tensors& tensors, int64_t dim) {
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

Tensor stack(const Tensors& tensors, int64_t dim) {
  return cat_raised("stack", tensors, dim, [&](const Tensor& part) {
    WEFT_CHECK(part.sym_sizes() == tensors[0].sym_sizes(), "stack: shapes ", tensors[0].sym_sizes(),
               " and ", part.sym_sizes(), " differ");
    return part.unsqueeze(detail::wrap_axis("stack", dim, part.sym_sizes(), 1));
  });
}

Tensor hstack(const Tensors& tensors) {
  const int64_t axis = !tensors.empty() && tensors[0].dim() > 1 ? 1 : 0;
  return cat_raised("hstack", tensors, axis, atleast_1d);
}

Tensor vstack(const Tensors& tensors) { return cat_raised("vstack", tensors, 0, atleast_2d); }
Tensor dstack(const Tensors& tensors) { return cat_raised("dstack", tensors, 2, atleast_3d); }

Tensor column_stack(const Tensors& tensors) {
  return cat_raised("column_stack", tensors, 1,
                    [](const Tensor& x) { return x.dim() < 2 ? atleast_2d(x).t() : x; });
}

Tensor repeat(const Tensor& x, const IntList& repeats) {
  WEFT_CHECK(repeats.ssize() >= x.dim() &&
                 std::ranges::none_of(repeats, [](int64_t count) { return count < 0; }),
             "repeat: cannot repeat shape ", x.sym_sizes(), " by ", repeats);
  Tensor result = x.view(followed_by(Shape::filled(repeats.ssize() - x.dim(), 1), x.sym_sizes()));
  for (int64_t axis = 0; axis < repeats.ssize(); ++axis)
    result = copy_along(result, axis, axis, repeats[axis]);
  return result.clone();
}

Tensor tile(const Tensor& x, const IntList& repeats) {
  IntList counts = repeats;
  counts.insert(counts.begin(), std::max<int64_t>(x.dim() - repeats.ssize(), 0), 1);
  return repeat(x, counts);
}

Tensor repeat_interleave(const Tensor& x, const TensorOrScalar& repeats, std::optional<int64_t> dim,
                         std::optional<int64_t> output_size) {
  if (!dim) return repeat_interleave(x.flatten(), repeats, 0, output_size);
  WEFT_CHECK(x.dim() > 0, "repeat_interleave: a 0-d tensor has no dimension ", *dim);
  const int64_t axis = detail::wrap_axis("repeat_interleave", *dim, x.sym_sizes());
  const SymInt size = x.sym_size(axis);
  if (const Tensor* counts = std::get_if<Tensor>(&repeats)) {
    const SymInt given = element_count(counts->sym_sizes());
    WEFT_CHECK(counts->dim() <= 1 && (given == 1 || given == size),
               "repeat_interleave: counts of shape ", counts->sym_sizes(), " do not fit dimension ",
               *dim, " of shape ", x.sym_sizes());
    return x.index_select(axis, repeated_positions(counts->expand({size}), output_size));
  }
  const Scalar count = std::get<Scalar>(repeats);
  WEFT_CHECK(count.category() == kInt64 && count.integer() >= 0,
             "repeat_interleave: cannot repeat dimension ", *dim, " of shape ", x.sym_sizes(),
             " by ", count);
  WEFT_CHECK(!output_size || size * count.integer() == *output_size,
             "repeat_interleave: the output size is ", size * count.integer(), ", not ",
             *output_size);
  return copy_along(x, axis, axis + 1, count.integer()).clone();
}

Tensor repeat_interleave(const Tensor& repeats) {
  WEFT_CHECK(repeats.dim() == 1, "repeat_interleave: expected a vector of counts, got shape ",
             repeats.sym_sizes());
  return repeated_positions(repeats, {}).type_as(repeats);
}

Tensor roll(const Tensor& x, const IntList& shifts, const IntList& dims) {
  if (dims.empty() && shifts.size() == 1) return roll(x.flatten(), shifts, 0).view_as(x);
  WEFT_CHECK(!shifts.empty() && shifts.size() == dims.size() && x.dim() > 0,
             "roll: cannot shift dimensions ", dims, " of shape ", x.sym_sizes(), " by ", shifts);
  Tensor result = x.clone();
  for (size_t i = 0; i < dims.size(); ++i) {
    const int64_t axis = detail::wrap_axis("roll", dims[i], x.sym_sizes());
    const int64_t size = std::max<int64_t>(x.size(axis), 1);
    const int64_t moved = ((shifts[i] % size) + size) % size;
    if (moved == 0) continue;
    result = cat({fixed_slice(result, axis, size - moved, moved),
                  fixed_slice(result, axis, 0, size - moved)},
                 axis);
  }
  return result;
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
  WEFT_CHECK(mode == "circular" || x.sym_size(leading - 1) != 0, "pad: mode ", mode,
             " needs at least one channel, got shape ", x.sym_sizes());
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
    detail::check_at_most(0, size, "constant_pad_nd: ", padding,
                          " removes more than there is of shape ", x.sym_sizes());
    result = detail::pad(result, axis, padding[i], size, value);
  }
  return Tensor(std::move(result)).clone();
}

}  // namespace weft
