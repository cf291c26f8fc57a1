#include <cmath>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft {
namespace {

using detail::Value;

constexpr int64_t kLargestOption = int64_t{1} << 30;

IntList per_axis(const char* op, const char* option, const IntList& given, int64_t rank,
                 int64_t least) {
  const auto is_valid = [&](int64_t value) { return value >= least && value <= kLargestOption; };
  WEFT_CHECK((given.ssize() == 1 || given.ssize() == rank) && std::ranges::all_of(given, is_valid),
             op, ": the ", option, " must be one or ", rank, " numbers of at least ", least,
             ", but is ", given);
  return given.ssize() == rank ? given : IntList::filled(rank, given[0]);
}

/// Checks the options that convolutions and pools share, and counts the window's positions.
detail::Convolution slide(const char* op, const Tensor& input, const Shape& window,
                          const IntList& stride, const IntList& padding, const IntList& dilation) {
  const int64_t rank = window.ssize();
  WEFT_CHECK(input.dim() == rank + 1 || input.dim() == rank + 2, op, ": expected an input with ",
             rank + 1, " or ", rank + 2, " dimensions, got shape ", input.sym_sizes());
  WEFT_CHECK(element_count(input.sym_sizes().last(rank + 1)) != 0, op, ": an input of shape ",
             input.sym_sizes(), " has no channels or no pixels");
  detail::Convolution geometry{per_axis(op, "stride", stride, rank, 1),
                               per_axis(op, "dilation", dilation, rank, 1),
                               per_axis(op, "padding", padding, rank, 0),
                               {}};
  for (int64_t i = 0; i < rank; ++i) {
    const SymInt slack = input.sym_size(i - rank) + (2 * geometry.low_padding[i]) -
                         (window[i] - 1) * geometry.dilations[i] - 1;
    WEFT_CHECK(window[i] != 0 && !sym::provably_less(slack, 0), op, ": a window of ", window,
               " with dilation ", dilation, " does not fit an input of shape ", input.sym_sizes(),
               " with padding ", padding);
    geometry.positions.push_back(slack / geometry.strides[i] + 1);
  }
  return geometry;
}

Tensor convolution(const char* op, int64_t rank, const Tensor& input, const Tensor& weight,
                   const Tensor& bias, const IntList& stride, const IntList& padding,
                   const IntList& dilation, int64_t groups) {
  WEFT_CHECK(weight.dim() == rank + 2, op, ": expected a weight with ", rank + 2,
             " dimensions, got shape ", weight.sym_sizes());
  detail::check_same_dtype(op, input, weight);
  WEFT_CHECK(input.dtype() != kBool, op, ": bool tensors are not supported");
  const detail::Convolution geometry =
      slide(op, input, weight.sym_sizes().last(rank), stride, padding, dilation);
  const SymInt outputs = weight.sym_size(0);
  const SymInt channels = weight.sym_size(1);
  WEFT_CHECK(groups >= 1 && outputs != 0 && outputs % groups == 0 &&
                 input.sym_size(-rank - 1) == channels * groups,
             op, ": an input of shape ", input.sym_sizes(), " does not match a weight of shape ",
             weight.sym_sizes(), " with groups = ", groups);

  const bool is_batched = input.dim() == rank + 2;
  const SymInt batch = is_batched ? input.sym_size(0) : 1;
  const Value image = detail::reshape(
      input.value(), followed_by({batch, groups, channels}, input.sym_sizes().last(rank)));
  const Value filter = detail::reshape(
      weight.value(),
      followed_by({groups, outputs / groups, channels}, weight.sym_sizes().last(rank)));
  const Shape shape =
      followed_by(is_batched ? Shape{batch, outputs} : Shape{outputs}, geometry.positions);
  Tensor result(detail::reshape(detail::convolve(image, filter, geometry), shape));
  if (!bias.defined()) return result;

  detail::check_same_dtype(op, input, bias);
  WEFT_CHECK(bias.sym_sizes() == Shape{outputs}, op, ": a bias of shape ", bias.sym_sizes(),
             " does not match a weight of shape ", weight.sym_sizes());
  return result + bias.view(followed_by({outputs}, Shape::filled(rank, 1)));
}

/// Adds an axis of taps for each spatial axis.
Value padded_windows(Value x, const IntList& window, const detail::Convolution& geometry,
                     Scalar fill) {
  const int64_t first_axis = x.rank() - window.ssize();
  for (int64_t i = 0; i < window.ssize(); ++i) {
    const int64_t axis = first_axis + i;
    const int64_t low = geometry.low_padding[i];
    x = detail::pad(x, axis, low, x.shape()[axis] + (2 * low), literal(fill));
    x = detail::windows(x, {axis, window[i], geometry.strides[i], geometry.dilations[i]});
  }
  return x;
}

Value reduce_last(const Value& x, Reducer reducer, int64_t count) {
  return detail::reduce(x, reducer, axis_range(count, x.rank() - count));
}

Tensor max_pool(const char* op, int64_t rank, const Tensor& input, const IntList& kernel_size,
                const IntList& stride, const IntList& padding, const IntList& dilation) {
  const IntList window = per_axis(op, "kernel size", kernel_size, rank, 1);
  const detail::Convolution geometry =
      slide(op, input, window, stride.empty() ? window : stride, padding, dilation);
  WEFT_CHECK(input.dtype() != kBool, op, ": bool tensors are not supported");
  const Scalar lowest = with_type_of(input.dtype(), []<class T>(T) -> Scalar {
    return std::is_floating_point_v<T> ? Scalar(-INFINITY)
                                       : Scalar(std::numeric_limits<T>::lowest());
  });

  for (int64_t i = 0; i < rank; ++i) {
    WEFT_CHECK(geometry.low_padding[i] <= window[i] / 2, op, ": the padding ", padding,
               " is more than half the kernel size ", kernel_size);
  }

  // Unlike that of `amax`, the gradient goes to the first of equal elements alone.
  const Value windows = padded_windows(input.value(), window, geometry, lowest);
  Value result = reduce_last({windows.node}, Reducer::kMax, rank);
  detail::record(
      result, windows, [=, pixels = input.sym_sizes().last(rank)](const Tensor& grad) -> Tensor {
        const Shape spread = followed_by(grad.sym_sizes(), Shape::filled(rank, 1));
        Tensor first(reduce_last({windows.node}, Reducer::kArgMax, rank));
        if (std::ranges::count(geometry.low_padding, 0) < rank) {
          // The padding ties with a window of minus infinities, and comes before its first pixel.
          const Value is_pixel =
              padded_windows(ones(pixels, detail::unplaced(kFloat32)).value(), window, geometry, 0);
          first = maximum(first, Tensor(reduce_last(is_pixel, Reducer::kArgMax, rank)));
        }
        return where(first.to(kInt32).view(spread) ==
                         arange(element_count(window), detail::unplaced(kInt32)).view(window),
                     grad.reshape(spread), literal(0));
      });
  return Tensor(std::move(result));
}

}  // namespace

Tensor conv2d(const Tensor& input, const Tensor& weight, const Tensor& bias, const IntList& stride,
              const IntList& padding, const IntList& dilation, int64_t groups) {
  return convolution("conv2d", 2, input, weight, bias, stride, padding, dilation, groups);
}

Tensor max_pool2d(const Tensor& input, const IntList& kernel_size, const IntList& stride,
                  const IntList& padding, const IntList& dilation) {
  return max_pool("max_pool2d", 2, input, kernel_size, stride, padding, dilation);
}

}  // namespace weft
