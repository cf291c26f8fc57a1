// Resizing, one axis after another. Coordinates round as PyTorch's do, so that the same pixel is
// nearest.

#include <cmath>

#include "weft/frontend/ops.h"
#include "weft/frontend/ops/filters.h"
#include "weft/frontend/ops/positions.h"
#include "weft/frontend/ops/resample.h"
#include "weft/frontend/ops/spatial.h"
#include "weft/frontend/ops/widen.h"
#include "weft/frontend/ops/windows.h"
#include "weft/frontend/size_checks.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft {
namespace {

using detail::as_tensor;
using detail::Filter;
using detail::unplaced;

constexpr const char* kOp = "interpolate";

struct Resize {
  int64_t axis;
  SymInt from, to;
  std::optional<double> factor;  ///< If it counts, and not just the two sizes.
  bool aligns_corners;

  /// The distance between output pixels, in input pixels.
  Tensor step(DType dtype) const {
    if (aligns_corners)
      return to == 1 ? as_tensor(0, dtype)
                     : as_tensor(from - 1, dtype) / as_tensor(sym::max(to - 1, 1), dtype);
    if (factor) return Tensor(detail::scalar(1 / *factor, dtype));
    return as_tensor(from, dtype) / as_tensor(to, dtype);
  }

  /// The middle of each output pixel, from the edge of the input.
  Tensor centres(DType dtype) const {
    return (arange(to, unplaced(dtype)) + literal(0.5)) * step(dtype);
  }

  Tensor take(const Tensor& x, const Tensor& places) const {
    const Tensor inside = minimum(maximum(places.to(kInt64), literal(0)), as_tensor(from - 1));
    return Tensor(detail::take_slices(x.value(), axis, inside.value()));
  }

  /// Lines up a table of [to, taps] with what `take` gives from `x`.
  Tensor beside(const Tensor& x, const Tensor& table) const {
    return detail::with_trailing_axes(table, x.dim() - 1 - axis);
  }
};

Tensor nearest(const Tensor& x, const Resize& resize, bool is_exact) {
  const SymInt times = resize.to / sym::max(resize.from, 1);
  const bool is_whole = resize.factor ? *resize.factor == std::floor(*resize.factor)
                                      : times.is_constant() && times * resize.from == resize.to;
  if (is_whole) {
    const int64_t copies = resize.factor ? std::lround(*resize.factor) : times.constant();
    return x.repeat_interleave(copies, resize.axis);
  }
  const DType dtype = x.dtype() == kFloat64 ? kFloat64 : kFloat32;
  const Tensor places =
      is_exact ? resize.centres(dtype) : arange(resize.to, unplaced(dtype)) * resize.step(dtype);
  return resize.take(x, places.to(kFloat32));
}

Tensor filtered(const Tensor& x, const Resize& resize, const Filter& filter) {
  if (!filter.is_cubic && resize.from == resize.to) return x;
  const DType dtype = x.dtype();
  Tensor point = resize.aligns_corners
                     ? Tensor(arange(resize.to, unplaced(dtype)) * resize.step(dtype))
                     : resize.centres(dtype) - literal(0.5);
  if (!filter.is_cubic) point = maximum(point, literal(0));
  const Tensor pixel = floor(point).unsqueeze(1);
  const Tensor offsets = arange(filter.taps(), unplaced(dtype)) - literal((filter.taps() / 2) - 1);
  const Tensor weights = filter.weight(abs(point.unsqueeze(1) - pixel - offsets));
  return sum(resize.take(x, pixel + offsets) * resize.beside(x, weights), resize.axis + 1);
}

/// Stretches the filter over all the pixels that an output pixel stands for.
Tensor antialiased(const Tensor& x, const Resize& resize, Filter filter) {
  if (resize.from == resize.to) return x;
  filter.slope = -0.5;
  const DType dtype = x.dtype();
  const SymInt longest_step = resize.aligns_corners
                                  ? sym::ceil_divide(resize.from, sym::max(resize.to - 1, 1))
                              : resize.factor ? SymInt(std::lround(std::ceil(1 / *resize.factor)))
                                              : sym::ceil_divide(resize.from, resize.to);
  const Tensor stretch = maximum(resize.step(dtype), literal(1));
  const Tensor radius = literal(filter.taps() / 2) * stretch;
  const Tensor centre = resize.centres(dtype).unsqueeze(1);
  const Tensor places = maximum(floor(centre - radius + literal(0.5)), literal(0)) +
                        arange(longest_step * filter.taps() + 1, unplaced(dtype));
  const Tensor distance = abs(places - centre + literal(0.5));
  const Tensor is_tap = (distance < radius) & (places < as_tensor(resize.from, dtype));
  const Tensor weights = where(is_tap, filter.weight(distance / stretch), literal(0));
  const Tensor total = sum(weights, 1, true);
  const Tensor shares = weights / where(total == literal(0), literal(1), total);
  // A weight of zero would not hide an infinity.
  const Tensor taps = where(resize.beside(x, is_tap), resize.take(x, places), literal(0));
  return sum(taps * resize.beside(x, shares), resize.axis + 1);
}

SymInt scaled_size(const SymInt& size, double factor) {
  WEFT_CHECK(factor > 0 && factor < 0x1p30, kOp, ": cannot scale by ", factor);
  if (size.is_constant())
    return static_cast<int64_t>(static_cast<double>(size.constant()) * factor);
  constexpr int64_t kDenominator = 1024;
  const double numerator = factor * kDenominator;
  WEFT_CHECK(numerator == std::floor(numerator), kOp, ": cannot scale the named size '", size,
             "' by ", factor, "; give the output's size");
  return size * std::lround(numerator) / kDenominator;
}

std::vector<Resize> plan(const Tensor& input, const InterpolateOptions& options) {
  const int64_t rank = input.dim() - 2;
  const bool is_sized = !options.size.empty();
  WEFT_CHECK(is_sized == options.scale_factor.empty(), kOp,
             ": give either a size or a scale factor");
  WEFT_CHECK(!is_sized || !options.recompute_scale_factor, kOp,
             ": recompute_scale_factor needs a scale factor");
  const int64_t given = is_sized ? options.size.ssize() : std::ssize(options.scale_factor);
  WEFT_CHECK(given == 1 || given == rank, kOp, ": expected one or ", rank,
             " sizes or factors for shape ", input.sym_sizes(), ", got ", given);

  std::vector<Resize> resizes;
  for (int64_t axis = input.dim() - 1; axis >= 2; --axis) {
    const int64_t i = given == 1 ? 0 : axis - 2;
    const SymInt from = input.sym_size(axis);
    const SymInt to = is_sized ? options.size[i] : scaled_size(from, options.scale_factor[i]);
    detail::check_at_most(1, sym::min(from, to), kOp, ": cannot resize dimension ", axis,
                          " of shape ", input.sym_sizes(), " to ", to);
    std::optional<double> factor;
    if (!is_sized && !options.recompute_scale_factor) factor = options.scale_factor[i];
    resizes.push_back({axis, from, to, factor, options.align_corners.value_or(false)});
  }
  return resizes;
}

}  // namespace

Tensor interpolate(const Tensor& input, const InterpolateOptions& options) {
  const std::string& mode = options.mode;
  const int64_t rank = input.dim() - 2;
  WEFT_CHECK(rank >= 1 && rank <= 3, kOp, ": expected 3 to 5 dimensions, got shape ",
             input.sym_sizes());
  detail::check_image(kOp, input, rank);
  const bool is_nearest = mode == "nearest" || mode == "nearest-exact";
  const bool is_filtered = mode == std::array{"linear", "bilinear", "trilinear"}[rank - 1] ||
                           (mode == "bicubic" && rank == 2);
  WEFT_CHECK(is_nearest || is_filtered || mode == "area", kOp, ": there is no mode '", mode,
             "' for shape ", input.sym_sizes());
  WEFT_CHECK(is_filtered || !options.align_corners, kOp, ": the mode '", mode,
             "' takes no align_corners");
  WEFT_CHECK(!options.antialias || (is_filtered && rank == 2), kOp,
             ": antialias needs the mode bilinear or bicubic, not ", mode);
  const bool is_bytes = input.dtype() == kUInt8 && (is_nearest || (is_filtered && rank == 2));
  if (!is_bytes) detail::check_floating(kOp, input);
  std::vector<Resize> resizes = plan(input, options);

  if (mode == "area") {
    Shape size;
    for (const Resize& resize : resizes) size.insert(size.begin(), resize.to);
    return detail::adaptive_avg_pool(rank, input, size);
  }
  // The last axis is the slow one to gather along, so it comes when the image is smallest.
  std::ranges::sort(resizes, {}, [&](const Resize& resize) {
    const bool shrinks = sym::provably_less(resize.to, resize.from);
    return std::pair(resize.axis + 1 == input.dim() ? 1 : shrinks ? 0 : 2, resize.axis);
  });
  const auto resized = [&](Tensor x) {
    const Filter filter{mode == "bicubic"};
    for (const Resize& resize : resizes) {
      x = is_nearest          ? nearest(x, resize, mode == "nearest-exact")
          : options.antialias ? antialiased(x, resize, filter)
                              : filtered(x, resize, filter);
    }
    return x.clone();
  };
  if (is_nearest) return resized(input);
  if (is_bytes) return round(resized(input.to(kFloat32))).clamp(0, UINT8_MAX).to(kUInt8);
  return detail::in_full_precision(input, resized);
}

Tensor upsample_nearest2d(const Tensor& input, const Shape& size) {
  WEFT_CHECK(input.dim() == 4, "upsample_nearest2d: expected 4 dimensions, got shape ",
             input.sym_sizes());
  return interpolate(input, {.size = size});
}

Tensor upsample_bilinear2d(const Tensor& input, const Shape& size, bool align_corners) {
  return interpolate(input, {.size = size, .mode = "bilinear", .align_corners = align_corners});
}

Tensor upsample_bicubic2d(const Tensor& input, const Shape& size, bool align_corners) {
  return interpolate(input, {.size = size, .mode = "bicubic", .align_corners = align_corners});
}

}  // namespace weft
