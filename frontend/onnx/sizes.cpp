#include "weft/frontend/onnx/sizes.h"

#include <algorithm>

#include "weft/frontend/checks.h"
#include "weft/frontend/onnx/number.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/positions.h"
#include "weft/frontend/ops/windows.h"
#include "weft/frontend/size_checks.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft::onnx {
namespace {

enum class Ones : uint8_t { kMustMatch, kBroadcast };

/// Reads `axis` through an index of `size` elements, which fails unless the two sizes agree.
Tensor reindexed(const Tensor& x, int64_t axis, const SymInt& size, Ones ones) {
  const SymInt own = x.sym_size(axis);
  if (own == size) return x;
  WEFT_CHECK(!own.is_constant() || !size.is_constant(), "dimension ", axis, " of shape ",
             x.sym_sizes(), " must be ", size);
  const std::string complaint =
      concat("the model needs the sizes ", own, " and ", size, " to be equal");
  // In a branch, it holds only if that is taken, so the index checks it instead.
  const bool is_in_model =
      detail::Trace::current() != nullptr && detail::Trace::current()->scope() == 0;
  if (is_in_model) {
    const SymInt gap = detail::distance(own, size);
    detail::check_at_most(ones == Ones::kBroadcast ? sym::min(gap, detail::distance(own, 1)) : gap,
                          0, complaint);
    if (ones == Ones::kMustMatch)
      return Tensor(detail::slice(x.value(), {axis, detail::size_value(0), size}));
  }
  const Tensor actual(detail::size_value(own));
  const Tensor is_equal = actual.eq(size_scalar(size));
  detail::Value index = positions(size).mul(is_equal.to(kInt64)).value();
  if (!is_in_model) {
    const Tensor is_valid =
        ones == Ones::kBroadcast ? is_equal.logical_or(actual.eq(literal(1))) : is_equal;
    index = detail::require(index, is_valid.expand({size}).value(), complaint);
  }
  return Tensor(detail::take_slices(x.value(), axis, index));
}

}  // namespace

int64_t axis_of(const Tensor& x, int64_t axis, int64_t added) {
  const int64_t rank = x.dim() + added;
  WEFT_CHECK(axis >= -rank && axis < rank, "axis ", axis, " is out of range for shape ",
             x.sym_sizes());
  return axis < 0 ? axis + rank : axis;
}

IntList axes_of(const Tensor& x, const IntList& axes, int64_t added) {
  IntList wrapped;
  for (const int64_t axis : axes) {
    const int64_t next = axis_of(x, axis, added);
    WEFT_CHECK(!std::ranges::contains(wrapped, next), "an axis appears twice in ", axes);
    wrapped.push_back(next);
  }
  return wrapped;
}

Shape with_size(Shape shape, int64_t axis, const SymInt& size) {
  shape[axis] = size;
  return shape;
}

Tensor size_tensor(const Shape& sizes) {
  Tensors parts;
  for (const SymInt& size : sizes) parts.push_back(size_scalar(size));
  return parts.empty() ? positions(0) : stack(parts);
}

Tensor size_scalar(const SymInt& size, DType dtype) { return detail::as_tensor(size, dtype); }

Tensor constant(Scalar number, DType dtype) {
  return Tensor(detail::scalar(literal(number), dtype));
}

Tensor positions(const SymInt& count, int64_t axis, int64_t rank) {
  return along_axis(arange(count, detail::unplaced()), axis, rank);
}

Tensor along_axis(const Tensor& vector, int64_t axis, int64_t rank) {
  return vector.reshape(with_size(Shape::filled(rank, 1), axis, element_count(vector.sym_sizes())));
}

Tensor with_equal_size(const Tensor& x, int64_t axis, const SymInt& size) {
  return reindexed(x, axis, size, Ones::kMustMatch);
}

SymInt simpler(const SymInt& a, const SymInt& b) { return count_atoms(b) < count_atoms(a) ? b : a; }

Tensors broadcastable(Tensors tensors, int64_t spared) {
  for (int64_t from_end = spared + 1; from_end <= kMaxRank; ++from_end) {
    const auto has_size = [&](const Tensor& x) {
      return x.dim() >= from_end && x.sym_size(-from_end) != 1;
    };
    std::optional<SymInt> size;
    for (const Tensor& x : tensors) {
      if (has_size(x)) size = simpler(size.value_or(x.sym_size(-from_end)), x.sym_size(-from_end));
    }
    if (!size) continue;
    for (Tensor& x : tensors) {
      if (has_size(x)) x = reindexed(x, x.dim() - from_end, *size, Ones::kBroadcast);
    }
  }
  return tensors;
}

Tensor product(const Tensor& a, const Tensor& b) {
  if (a.dim() == 0 || b.dim() == 0) return matmul(a, b);
  const int64_t rows = std::max<int64_t>(b.dim() - 2, 0);
  const SymInt depth = simpler(a.sym_size(-1), b.sym_size(rows));
  const Tensors both =
      broadcastable({with_equal_size(a, a.dim() - 1, depth), with_equal_size(b, rows, depth)}, 2);
  return matmul(both[0], both[1]);
}

Tensor reshaped(const Tensor& x, Shape shape) {
  const SymInt count = element_count(x.sym_sizes());
  if (count.is_constant() && std::ranges::all_of(shape, &SymInt::is_constant))
    return x.reshape(shape);
  if (const auto open = std::ranges::find(shape, SymInt(-1)); open != shape.end()) {
    *open = 1;
    *open = count / element_count(shape);
  }
  detail::check_sizes("reshape", shape);
  const Tensor all = element_count(shape) == count
                         ? x
                         : with_equal_size(x.reshape({count}), 0, element_count(shape));
  return Tensor(detail::reshape(all.value(), shape));
}

Tensor sliced(const Tensor& x, int64_t axis, const SymInt& start, const SymInt& length,
              int64_t step) {
  const SymInt last = start + (length - 1) * step;
  WEFT_CHECK(length == 0 || !(sym::provably_less(length, 0) || sym::provably_less(start, 0) ||
                              sym::provably_less(x.sym_size(axis) - 1, last)),
             length, " elements from ", start, " do not fit dimension ", axis, " of shape ",
             x.sym_sizes());
  return Tensor(detail::slice(x.value(), {axis, detail::size_value(start), length, step}));
}

Tensor padded(const Tensor& x, int64_t axis, const SymInt& low, const SymInt& high, Scalar fill) {
  const auto is_modest = [](const SymInt& amount) {
    return amount.constant() >= -kLargestCount && amount.constant() <= kLargestCount;
  };
  WEFT_CHECK(is_modest(low) && is_modest(high), "cannot add ", low, " and ", high,
             " to a dimension");
  const SymInt size = x.sym_size(axis) + low + high;
  detail::check_at_most(0, size, "cannot add ", low, " and ", high, " to dimension ", axis,
                        " of shape ", x.sym_sizes());
  return Tensor(detail::pad(x.value(), axis, low, size, literal(fill)));
}

Tensor checked_indices(const Tensor& indices, const Tensor& x, int64_t axis) {
  return Tensor(detail::checked_index("gather", indices, x.sym_sizes(), axis,
                                      detail::Negatives::kCountFromEnd));
}

Tensor taken(const Tensor& x, int64_t axis, const Tensor& indices) {
  return Tensor(detail::take_slices(x.value(), axis, checked_indices(indices, x, axis).value()));
}

Tensors cut_into(const Tensor& x, int64_t axis, const Shape& lengths) {
  detail::check_sizes("split", lengths);
  const Tensor whole =
      with_equal_size(x, axis, std::ranges::fold_left(lengths, SymInt(), std::plus()));
  Tensors parts;
  for (SymInt start; const SymInt& length : lengths) {
    parts.push_back(sliced(whole, axis, start, length));
    start += length;
  }
  return parts;
}

Tensor joined(Tensors parts, int64_t axis) {
  WEFT_CHECK(!parts.empty(), "there is nothing to join");
  Shape shape = parts[0].sym_sizes();
  const int64_t along = axis_of(parts[0], axis);
  for (const Tensor& part : parts) {
    if (part.dim() != shape.ssize()) return cat(parts, axis);
    std::ranges::transform(shape, part.sym_sizes(), shape.begin(), simpler);
  }
  for (Tensor& part : parts) {
    for (int64_t other = 0; other < shape.ssize(); ++other) {
      if (other != along) part = with_equal_size(part, other, shape[other]);
    }
  }
  return cat(parts, along);
}

}  // namespace weft::onnx
