// A pool lays its windows out along new axes, and reduces over those.

#include <cmath>
#include <numeric>

#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/positions.h"
#include "weft/frontend/ops/spatial.h"
#include "weft/frontend/ops/widen.h"
#include "weft/frontend/ops/windows.h"
#include "weft/frontend/size_checks.h"
#include "weft/frontend/tape.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft::detail {
namespace {

std::string op_name(const char* stem, int64_t rank) { return stem + std::to_string(rank) + "d"; }

Tensor reduce_last(const Value& x, Reducer reducer, int64_t count) {
  return Tensor(reduce(x, reducer, axis_range(count, x.rank() - count)));
}

/// Windows of one size, at regular steps.
struct SlidingWindows {
  SlidingWindows(std::string_view op, int64_t rank, const Tensor& input, const PoolSettings& given)
      : rank(rank),
        sizes(per_axis(op, "kernel size", given.kernel_size, rank, 1)),
        strides(per_axis(op, "stride", given.stride.empty() ? sizes : given.stride, rank, 1)),
        padding(per_axis(op, "padding", given.padding, rank, 0)),
        dilations(per_axis(op, "dilation", given.dilation, rank, 1)) {
    check_image(op, input, rank);
    pixels = input.sym_sizes().last(rank);
    for (int64_t i = 0; i < rank; ++i) {
      WEFT_CHECK(padding[i] <= sizes[i] / 2, op, ": the padding ", given.padding,
                 " is more than half the kernel size ", given.kernel_size);
      const int64_t span = ((sizes[i] - 1) * dilations[i]) + 1;
      const SymInt slack =
          pixels[i] + (2 * padding[i]) - span + (given.ceil_mode ? strides[i] - 1 : 0);
      detail::check_at_most(0, slack, op, ": a window of ", sizes, " with dilation ",
                            given.dilation, " does not fit an input of shape ", input.sym_sizes(),
                            " with padding ", given.padding);
      // Rounding up adds no window that starts in the padding.
      const SymInt last_start =
          given.ceil_mode ? sym::min(slack, pixels[i] + padding[i] - 1) : slack;
      counts.push_back(last_start / strides[i] + 1);
      extents.push_back(given.ceil_mode ? (counts[i] - 1) * strides[i] + span
                                        : pixels[i] + (2 * padding[i]));
    }
  }

  bool starts_in_padding() const { return std::ranges::count(padding, 0) < rank; }

  /// [..., pixels...] becomes [..., windows..., taps...].
  Value of(Value x, Scalar fill) const {
    const int64_t first_axis = x.rank() - rank;
    for (int64_t i = 0; i < rank; ++i) {
      x = pad(x, first_axis + i, padding[i], extents[i], literal(fill));
      x = windows(x, {first_axis + i, sizes[i], strides[i], dilations[i]});
    }
    return x;
  }

  Tensor sums(const Tensor& x) const { return reduce_last(of(x.value(), 0), Reducer::kSum, rank); }

  /// How many taps of each window lie in the image or, if that counts, in its padding.
  Tensor areas(bool with_padding) const {
    Tensor area = as_tensor(1);
    for (int64_t i = 0; i < rank; ++i) {
      const int64_t margin = with_padding ? padding[i] : 0;
      const Tensor start =
          arange(counts[i], unplaced()) * literal(strides[i]) - literal(padding[i]);
      const Tensor length = minimum(start + literal(sizes[i]), as_tensor(pixels[i] + margin)) -
                            maximum(start, literal(-margin));
      area = area * with_trailing_axes(length, rank - 1 - i);
    }
    return area;
  }

  int64_t rank;
  IntList sizes, strides, padding, dilations;
  Shape pixels, counts, extents;
};

/// A given number of windows, which cover the image as evenly as they can.
struct AdaptiveWindows {
  AdaptiveWindows(std::string_view op, int64_t rank, const Tensor& input, const Shape& output_size)
      : rank(rank),
        counts(output_size.ssize() == 1 ? Shape::filled(rank, output_size[0]) : output_size) {
    check_image(op, input, rank);
    check_floating(op, input);
    WEFT_CHECK(counts.ssize() == rank, op, ": the output size must be one or ", rank,
               " numbers, but is ", output_size);
    check_sizes(op, counts);
    pixels = input.sym_sizes().last(rank);
  }

  static bool starts_in_padding() { return false; }

  bool is_even(int64_t i) const { return counts[i] != 0 && pixels[i] % counts[i] == 0; }

  /// Where the windows along one axis start, and where they end.
  TensorPair bounds(int64_t i) const {
    const Tensor scaled = arange(counts[i], unplaced()) * as_tensor(pixels[i]);
    const Tensor count = as_tensor(sym::max(counts[i], 1));
    return {floor_divide(scaled, count),
            floor_divide(scaled + as_tensor(pixels[i] + counts[i] - 1), count)};
  }

  SymInt longest(int64_t i) const {
    const bool is_known = pixels[i].is_constant() && counts[i].is_constant();
    const int64_t common = is_known ? std::gcd(pixels[i].constant(), counts[i].constant()) : 1;
    return counts[i] == 0 ? 1 : sym::ceil_divide(pixels[i] + counts[i] - common, counts[i]);
  }

  /// Splits one axis into windows and their taps. Short windows end in `fill`.
  Tensor split(const Tensor& x, int64_t axis, int64_t i, Scalar fill) const {
    if (is_even(i)) return x.unflatten(axis, {counts[i], pixels[i] / counts[i]});
    const auto [start, end] = bounds(i);
    const Tensor place = start.unsqueeze(1) + arange(longest(i), unplaced());
    const Tensor taps(
        take_slices(x.value(), axis, minimum(place, as_tensor(pixels[i] - 1)).value()));
    return where(with_trailing_axes(place < end.unsqueeze(1), x.dim() - 1 - axis), taps,
                 literal(fill));
  }

  /// [..., pixels...] becomes [..., windows..., taps...].
  Value of(const Value& image, Scalar fill) const {
    Tensor x(image);
    for (int64_t i = 0, axis = image.rank() - rank; i < rank; ++i, ++axis)
      x = split(x, axis, i, fill).movedim(axis + 1, -1);
    return x.value();
  }

  Tensor sums(Tensor x) const {
    if (std::ranges::all_of(axis_range(rank), [&](int64_t i) { return is_even(i); }))
      return reduce_last(of(x.value(), 0), Reducer::kSum, rank);
    // Axis by axis, most of the gathering is of whole rows.
    for (int64_t i = 0, axis = x.dim() - rank; i < rank; ++i, ++axis)
      x = split(x, axis, i, 0).sum(axis + 1);
    return x;
  }

  Tensor areas() const {
    Tensor area = as_tensor(1);
    for (int64_t i = 0; i < rank; ++i) {
      if (is_even(i)) {
        area = area * as_tensor(pixels[i] / counts[i]);
      } else {
        const auto [start, end] = bounds(i);
        area = area * with_trailing_axes(end - start, rank - 1 - i);
      }
    }
    return area;
  }

  int64_t rank;
  Shape pixels, counts;
};

Scalar lowest_of(DType dtype) {
  if (is_floating(dtype)) return -INFINITY;
  return with_type_of(dtype, []<class T>(T) { return Scalar(std::numeric_limits<T>::lowest()); });
}

/// Marks, among the taps of each window, the first that holds the maximum.
template <class Windows>
Tensor first_maxima(const Windows& layout, const Value& taps) {
  const int64_t rank = layout.rank;
  Tensor first = reduce_last({taps.node}, Reducer::kArgMax, rank);
  if (layout.starts_in_padding()) {
    // The padding ties with a window of minus infinities, and comes before its first pixel.
    const Value is_pixel = layout.of(ones(layout.pixels, unplaced(kFloat32)).value(), 0);
    first = maximum(first, reduce_last(is_pixel, Reducer::kArgMax, rank));
  }
  const Shape window = taps.shape().last(rank);
  return with_trailing_axes(first.to(kInt32), rank) ==
         arange(element_count(window), unplaced(kInt32)).view(window);
}

/// Unlike that of `amax`, the gradient goes to the first of equal elements alone.
template <class Windows>
Tensor maxima(const Windows& layout, const Value& taps) {
  Value result = reduce_last({taps.node}, Reducer::kMax, layout.rank).value();
  record(result, taps, [layout, taps](const Tensor& grad) -> Tensor {
    const Tensor spread =
        grad.reshape(followed_by(grad.sym_sizes(), Shape::filled(layout.rank, 1)));
    return where(first_maxima(layout, taps), spread, literal(0));
  });
  return Tensor(std::move(result));
}

template <class Windows>
TensorPair maxima_with_indices(const Windows& layout, const Tensor& input) {
  const Value taps = layout.of(input.value(), lowest_of(input.dtype()));
  const Tensor numbered = arange(element_count(layout.pixels), unplaced()).view(layout.pixels);
  const Tensor chosen =
      where(first_maxima(layout, taps), Tensor(layout.of(numbered.value(), 0)), literal(0));
  return {maxima(layout, taps), reduce_last(chosen.value(), Reducer::kSum, layout.rank)};
}

template <class Windows>
Tensor averages(const Windows& layout, const Tensor& input, const Tensor& areas) {
  if (!input.is_floating_point()) return div(layout.sums(input), areas, "trunc");
  return in_full_precision(input,
                           [&](const Tensor& x) { return layout.sums(x) / areas.to(x.dtype()); });
}

}  // namespace

Tensor max_pool(int64_t rank, const Tensor& input, const PoolSettings& settings) {
  const SlidingWindows layout(op_name("max_pool", rank), rank, input, settings);
  return maxima(layout, layout.of(input.value(), lowest_of(input.dtype())));
}

TensorPair max_pool_with_indices(int64_t rank, const Tensor& input, const PoolSettings& settings) {
  return maxima_with_indices(SlidingWindows(op_name("max_pool", rank), rank, input, settings),
                             input);
}

Tensor avg_pool(int64_t rank, const Tensor& input, const PoolSettings& settings,
                bool count_include_pad, std::optional<int64_t> divisor_override) {
  const std::string op = op_name("avg_pool", rank);
  const SlidingWindows layout(op, rank, input, settings);
  if (input.dtype() != kInt64) check_floating(op, input);
  WEFT_CHECK(divisor_override != 0, op, ": the divisor must not be zero");
  const bool are_whole = !settings.ceil_mode && (count_include_pad || !layout.starts_in_padding());
  return averages(layout, input,
                  divisor_override ? as_tensor(*divisor_override)
                  : are_whole      ? as_tensor(element_count(layout.sizes))
                                   : layout.areas(count_include_pad));
}

Tensor adaptive_avg_pool(int64_t rank, const Tensor& input, const Shape& output_size) {
  const AdaptiveWindows layout(op_name("adaptive_avg_pool", rank), rank, input, output_size);
  return layout.counts == layout.pixels ? input.clone() : averages(layout, input, layout.areas());
}

TensorPair adaptive_max_pool(int64_t rank, const Tensor& input, const Shape& output_size) {
  return maxima_with_indices(
      AdaptiveWindows(op_name("adaptive_max_pool", rank), rank, input, output_size), input);
}

}  // namespace weft::detail
