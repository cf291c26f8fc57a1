// The convolution primitive. Both its gradients are convolutions again.

#include "weft/frontend/ops/windows.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft::detail {
namespace {

/// The batch or output-channel axis, the group axis and the channel axis come before the spatial
/// ones.
constexpr int64_t kLeading = 3;

Value permute_leading(const Value& x, const IntList& leading) {
  IntList axes = axis_range(x.rank());
  std::ranges::copy(leading, axes.begin());
  return permute(x, axes);
}

/// The padded image convolved with the gradient, with batch and channels, and strides and
/// dilations, swapped.
Value filter_gradient(const Value& grad, const Value& image, const Convolution& geometry,
                      const Shape& taps) {
  const Convolution swapped{geometry.dilations, geometry.strides, IntList::filled(taps.ssize(), 0),
                            taps};
  return permute_leading(
      convolve(permute_leading(image, {2, 1, 0}), permute_leading(grad, {1, 2, 0}), swapped),
      {1, 2, 0});
}

/// The first tap along a spatial axis that ever meets the image, and how many follow from there.
std::pair<int64_t, SymInt> useful_taps(const Value& image, const Value& filter,
                                       const Convolution& geometry, int64_t i) {
  const SymInt& taps = filter.shape()[kLeading + i];
  const SymInt before = geometry.low_padding[i] - (geometry.positions[i] - 1) * geometry.strides[i];
  const SymInt first = sym::max(sym::ceil_divide(before, geometry.dilations[i]), 0);
  const SymInt end =
      sym::min(sym::ceil_divide(geometry.low_padding[i] + image.shape()[kLeading + i],
                                geometry.dilations[i]),
               taps);
  if (!first.is_constant() || !end.is_constant() || end.constant() <= first.constant())
    return {0, taps};
  return {first.constant(), end - first};
}

Value dilate(const Value& x, int64_t axis, int64_t dilation) {
  Shape shape = x.shape();
  shape[axis] = (shape[axis] - 1) * dilation + 1;
  return update_slice(filled(shape, literal(0), x.dtype()), x,
                      {axis, size_value(0), x.shape()[axis], dilation});
}

}  // namespace

/// The gradient convolved with the mirrored filter. With a stride s, the pixels fall into s phases,
/// each reached by every s-th tap. The phases become output channels of one convolution with unit
/// stride, which wastes nothing on the zeros of an upsampled gradient.
Value transposed_convolve(const Value& grad, Value filter, const Convolution& geometry,
                          const Shape& image) {
  const int64_t rank = geometry.strides.ssize();
  Convolution unit{IntList::filled(rank, 1), geometry.dilations, {}, {}};
  Shape taps_by_phase{filter.shape()[0], filter.shape()[1], filter.shape()[2]};
  IntList tap_axes;
  IntList phase_axes;
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t axis = kLeading + i;
    const int64_t stride = geometry.strides[i];
    const int64_t padding = geometry.low_padding[i];
    const SymInt reach = (filter.shape()[axis] - 1) * geometry.dilations[i];
    // Pixel `q * stride + phase` gathers the gradient from `q + first` to `q + last`.
    const SymInt first = sym::ceil_divide(padding - reach, stride);
    const SymInt last = sym::ceil_divide(padding, stride);
    if (stride > 1) {
      filter = dilate(filter, axis, std::exchange(unit.dilations[i], 1));
      filter = pad(filter, axis, last * stride - padding, (last - first + 1) * stride, literal(0));
    }
    unit.low_padding.push_back(-first.constant());
    unit.positions.push_back(sym::ceil_divide(image[axis], stride));
    tap_axes.push_back(taps_by_phase.ssize());
    phase_axes.push_back(taps_by_phase.ssize() + 1);
    taps_by_phase.insert(taps_by_phase.end(), {filter.shape()[axis] / stride, stride});
  }

  // [g, o, c, (taps, phase)...] becomes [g, (phases..., c), o, taps...].
  IntList order{0};
  order.insert(order.end(), phase_axes.begin(), phase_axes.end());
  order.insert(order.end(), {2, 1});
  order.insert(order.end(), tap_axes.begin(), tap_axes.end());
  Shape mirrored_shape{image[1], element_count(geometry.strides) * image[2], filter.shape()[1]};
  for (const int64_t axis : tap_axes) mirrored_shape.push_back(taps_by_phase[axis]);
  const Value mirrored =
      reshape(permute(flip(reshape(filter, taps_by_phase), tap_axes), order), mirrored_shape);

  // [n, g, (phases..., c), q...] becomes [n, g, c, (q, phase)...].
  Shape by_phase{image[0], image[1]};
  by_phase.insert(by_phase.end(), geometry.strides.begin(), geometry.strides.end());
  by_phase.push_back(image[2]);
  by_phase.insert(by_phase.end(), unit.positions.begin(), unit.positions.end());
  IntList interleaved{0, 1, 2 + rank};
  Shape covered = image;
  for (int64_t i = 0; i < rank; ++i) {
    interleaved.insert(interleaved.end(), {kLeading + rank + i, 2 + i});
    covered[kLeading + i] = unit.positions[i] * geometry.strides[i];
  }
  Value result =
      reshape(permute(reshape(convolve(grad, mirrored, unit), by_phase), interleaved), covered);
  for (int64_t axis = kLeading; axis < image.ssize(); ++axis)
    result = slice(result, {axis, size_value(0), image[axis]});
  return result;
}

Value convolve(const Value& image, const Value& filter, const Convolution& geometry) {
  if (const DType wide = compute_dtype(image.dtype()); wide != image.dtype()) {
    return cast(convolve(cast(image, wide), cast(filter, wide), geometry), image.dtype());
  }
  // On a small image, the outer taps may only ever meet the padding.
  for (int64_t i = 0; i < geometry.strides.ssize(); ++i) {
    const auto [first, count] = useful_taps(image, filter, geometry, i);
    if (count == filter.shape()[kLeading + i]) continue;
    Convolution narrower = geometry;
    narrower.low_padding[i] -= first * geometry.dilations[i];
    return convolve(image, slice(filter, {kLeading + i, size_value(first), count}), narrower);
  }

  Value padded = image;
  Shape shape{image.shape()[0], image.shape()[1], filter.shape()[1]};
  for (int64_t i = 0; i < geometry.strides.ssize(); ++i) {
    const int64_t axis = kLeading + i;
    const SymInt needed = (geometry.positions[i] - 1) * geometry.strides[i] +
                          (filter.shape()[axis] - 1) * geometry.dilations[i] + 1;
    if (geometry.low_padding[i] != 0 || !sym::provably_nonnegative(image.shape()[axis] - needed)) {
      padded = pad(padded, axis, geometry.low_padding[i], needed, literal(0));
    }
    shape.push_back(geometry.positions[i]);
  }
  const Shape attributes = followed_by(
      followed_by({is_being_trained(filter) ? 1 : 0}, geometry.strides), geometry.dilations);

  Value result =
      make(graph::Op::kConv, image.dtype(), shape, {padded.node, filter.node}, attributes);
  record(result, image, [filter, geometry, from = image.shape()](const Tensor& grad) {
    return Tensor(transposed_convolve(grad.value(), filter, geometry, from));
  });
  record(
      result, filter,
      [padded, geometry, taps = filter.shape().last(geometry.strides.ssize())](const Tensor& grad) {
        return Tensor(filter_gradient(grad.value(), padded, geometry, taps));
      });
  return result;
}

}  // namespace weft::detail
