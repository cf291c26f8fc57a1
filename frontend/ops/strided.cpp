// Views that are given by where their elements lie in memory.

#include "weft/frontend/ops/strided.h"

#include <algorithm>

#include "weft/frontend/checks.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/tensor_state.h"

namespace weft {
namespace {

/// Turns a vector of `span_of(sizes, strides)` elements into the view that they describe.
Tensor carve(Tensor x, const IntList& sizes, const IntList& strides) {
  IntList moving;
  Shape unexpanded = Shape::filled(sizes.ssize(), 1);
  for (int64_t axis = 0; axis < sizes.ssize(); ++axis) {
    if (sizes[axis] == 1 || strides[axis] == 0) continue;
    moving.push_back(axis);
    unexpanded[axis] = sizes[axis];
  }
  // From the largest stride down, each axis is a row of windows that hold the axes after it.
  IntList order = axis_range(moving.ssize());
  std::ranges::sort(order, std::greater(), [&](int64_t i) { return strides[moving[i]]; });
  for (const int64_t i : order) {
    const int64_t stride = strides[moving[i]];
    const int64_t window = x.size(-1) - ((sizes[moving[i]] - 1) * stride);
    x = window == stride ? x.unflatten(-1, {-1, window}) : x.unfold(-1, window, stride);
  }
  return x.squeeze(-1).movedim(axis_range(order.ssize()), order).view(unexpanded).expand(sizes);
}

Tensor flat_storage(const Tensor& x) { return Tensor(x.state().whole_storage()).view(-1); }

IntList contiguous_strides(const IntList& sizes) {
  IntList strides;
  for (const SymInt& stride : dense_strides(sizes)) strides.push_back(stride.constant());
  return strides;
}

}  // namespace

int64_t detail::span_of(const char* op, const IntList& sizes, const IntList& strides) {
  const auto is_negative = [](int64_t value) { return value < 0; };
  WEFT_CHECK(sizes.size() == strides.size() && sizes.ssize() <= kMaxRank &&
                 std::ranges::none_of(sizes, is_negative) &&
                 std::ranges::none_of(strides, is_negative),
             op, ": expected up to ", kMaxRank, " sizes and as many strides, none negative, got ",
             sizes, " and ", strides);
  if (std::ranges::count(sizes, 0) > 0) return 0;
  constexpr int64_t kLargestSpan = int64_t{1} << 59;
  int64_t span = 1;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    WEFT_CHECK(strides[axis] == 0 || sizes[axis] - 1 <= (kLargestSpan - span) / strides[axis], op,
               ": shape ", sizes, " with strides ", strides, " spans too many elements");
    span += (sizes[axis] - 1) * strides[axis];
  }
  return span;
}

Tensor as_strided(const Tensor& x, const IntList& sizes, const IntList& strides,
                  std::optional<int64_t> storage_offset) {
  const int64_t span = detail::span_of("as_strided", sizes, strides);
  const int64_t offset = storage_offset.value_or(x.storage_offset());
  const Tensor storage = flat_storage(x);
  WEFT_CHECK(offset >= 0 && (span == 0 || span <= storage.numel() - offset), "as_strided: shape ",
             sizes, " with strides ", strides, " from offset ", offset,
             " does not fit a storage of ", storage.numel(), " elements");
  // Going through `x` where possible lets a gradient reach a view that is itself a leaf.
  const int64_t start = offset - x.storage_offset();
  const bool is_inside = x.is_contiguous() && start >= 0 && span <= x.numel() - start;
  const Tensor run = is_inside ? x.view(x.numel()).narrow(0, start, span)
                               : storage.narrow(0, std::min(offset, storage.numel()), span);
  return span == 0 ? run.view(sizes) : carve(run, sizes, strides);
}

Tensor& Tensor::resize_(const IntList& sizes) const {
  if (sizes == this->sizes()) return self();
  WEFT_CHECK(!requires_grad(), "resize_: the tensor of shape ", sym_sizes(),
             " requires a gradient");
  detail::check_sizes("resize_", sizes);
  const IntList strides = contiguous_strides(sizes);
  const Tensor storage = flat_storage(*this);
  const int64_t offset = storage_offset();
  const int64_t missing = offset + detail::span_of("resize_", sizes, strides) - storage.numel();
  if (missing <= 0) return as_strided_(sizes, strides);
  WEFT_CHECK(state().storage().is_writable(), "resize_: a compiled function or a loop's body ",
             "cannot change a tensor of shape ", sym_sizes(), " from outside it");
  set_data(constant_pad_nd(storage, {-offset, missing}).view(sizes));
  return self();
}

Tensor& Tensor::fill_diagonal_(Scalar value, bool wrap) const {
  const IntList& shape = sizes();
  WEFT_CHECK(dim() == 2 || (dim() > 2 && std::ranges::count(shape, shape[0]) == dim()),
             "fill_diagonal_: expected a matrix, or more dimensions of one size, got shape ",
             shape);
  Tensor line = *this;
  while (line.dim() > 1) line = line.diagonal();
  line.fill_(value);
  // A tall matrix starts again after leaving out one row.
  if (const int64_t period = shape[1] + 1; wrap && shape[0] > period) {
    const Tensor on_diagonal = (arange(shape[0], detail::unplaced()) % period)
                                   .unsqueeze(1)
                                   .eq(arange(shape[1], detail::unplaced()));
    masked_fill_(on_diagonal, value);
  }
  return self();
}

}  // namespace weft
