#include <array>

#include "weft/frontend/ops.h"
#include "weft/frontend/ops/filters.h"
#include "weft/frontend/ops/positions.h"
#include "weft/frontend/ops/resample.h"
#include "weft/frontend/ops/widen.h"
#include "weft/frontend/ops/windows.h"
#include "weft/frontend/ops/zero_gradient.h"
#include "weft/frontend/size_checks.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft {
namespace {

using detail::as_tensor;

constexpr std::array kModes{"bilinear", "nearest", "bicubic"};
constexpr std::array kPaddingModes{"zeros", "border", "reflection"};

/// Brings a coordinate, in pixels, into an axis of `size`. On the border it has no gradient.
Tensor confine(Tensor point, const SymInt& size, const GridSampleOptions& options) {
  if (options.padding_mode == "zeros") return point;
  const DType dtype = point.dtype();
  if (options.padding_mode == "reflection") {
    const Scalar edge = literal(options.align_corners ? 0 : -0.5);
    const Tensor period =
        as_tensor(sym::max(options.align_corners ? size - 1 : size, 1) * 2, dtype);
    const Tensor distance = abs(point - edge);
    const Tensor phase = distance - floor(distance.detach() / period) * period;
    point = where(phase <= period - phase, phase, period - phase) + edge;
  }
  const Tensor last = as_tensor(size - 1, dtype);
  return where(point <= literal(0), literal(0), where(point >= last, last, point));
}

/// One of the pixels that make up each sample.
struct Tap {
  Tensor index, weight, is_inside;
};

/// Along one axis.
std::vector<Tap> taps_around(const Tensor& coordinate, const SymInt& size,
                             const GridSampleOptions& options) {
  const DType dtype = coordinate.dtype();
  const Tensor half = as_tensor(options.align_corners ? size - 1 : size, dtype) * literal(0.5);
  Tensor point = (coordinate + literal(1)) * half;
  if (!options.align_corners) point = point - literal(0.5);
  const auto tap_at = [&](const Tensor& place, const Tensor& weight) -> Tap {
    const Tensor fits = (place >= literal(0)) & (place < as_tensor(size, dtype));
    return {where(fits, place, literal(0)).to(kInt64), weight, fits};
  };

  // A cubic confines each of its taps, and the others their point.
  const detail::Filter filter{options.mode == "bicubic"};
  if (!filter.is_cubic) point = confine(point, size, options);
  if (options.mode == "nearest") {
    const auto whole = [&] { return ones(point.sym_sizes(), detail::unplaced(dtype)); };
    return {tap_at(round(point.detach()), detail::with_zero_gradient({point}, whole))};
  }
  const Tensor pixel = floor(point.detach());
  const Tensor fraction = point - pixel;
  std::vector<Tap> taps;
  for (int64_t offset = 1 - (filter.taps() / 2); offset <= filter.taps() / 2; ++offset) {
    const Tensor place = pixel + literal(offset);
    const Tensor distance = (fraction - literal(offset)) * literal(offset <= 0 ? 1 : -1);
    taps.push_back(
        tap_at(filter.is_cubic ? confine(place, size, options) : place, filter.weight(distance)));
  }
  return taps;
}

/// Reads all the channels of a pixel as one row, so the gradient adds whole rows.
Tensor sample(const Tensor& input, const Tensor& grid, const GridSampleOptions& options) {
  const int64_t rank = input.dim() - 2;
  const Tensor batch = arange(input.sym_size(0), detail::unplaced());
  std::vector<Tap> taps{
      {detail::with_trailing_axes(batch, rank), as_tensor(1, input.dtype()), as_tensor(1, kBool)}};
  for (int64_t i = 0; i < rank; ++i) {
    const SymInt size = input.sym_size(2 + i);
    const std::vector<Tap> along = taps_around(grid.select(-1, rank - 1 - i), size, options);
    for (const Tap& outer : std::exchange(taps, {})) {
      for (const Tap& inner : along) {
        taps.push_back({outer.index * as_tensor(size) + inner.index, outer.weight * inner.weight,
                        outer.is_inside & inner.is_inside});
      }
    }
  }

  const detail::Value rows = input.movedim(1, -1).flatten(0, -2).value();
  Tensor total;
  for (const Tap& tap : taps) {
    const Tensor pixels(detail::take_slices(rows, 0, tap.index.value()));
    const Tensor term =
        where(tap.is_inside.unsqueeze(-1), pixels, literal(0)) * tap.weight.unsqueeze(-1);
    total = total.defined() ? Tensor(total + term) : term;
  }
  return total.movedim(-1, 1).clone();
}

}  // namespace

Tensor grid_sample(const Tensor& input, const Tensor& grid, const GridSampleOptions& options) {
  const char* op = "grid_sample";
  const int64_t rank = input.dim() - 2;
  WEFT_CHECK((rank == 2 || rank == 3) && grid.dim() == input.dim() && grid.sym_size(-1) == rank &&
                 grid.sym_size(0) == input.sym_size(0),
             op, ": expected shapes [n, c, h, w] and [n, h', w', 2], or [n, c, d, h, w] and ",
             "[n, d', h', w', 3], got ", input.sym_sizes(), " and ", grid.sym_sizes());
  detail::check_at_most(1, element_count(input.sym_sizes().last(rank)), op, ": an input of shape ",
                        input.sym_sizes(), " has no pixels");
  detail::check_floating(op, input);
  detail::check_same_dtype(op, input, grid);
  WEFT_CHECK(std::ranges::count(kModes, options.mode) > 0, op,
             ": the mode must be bilinear, nearest or bicubic, not ", options.mode);
  WEFT_CHECK(std::ranges::count(kPaddingModes, options.padding_mode) > 0, op,
             ": the padding mode must be zeros, border or reflection, not ", options.padding_mode);
  return detail::in_full_precision(
      input, [&](const Tensor& x) { return sample(x, grid.to(x.dtype()), options); });
}

Tensor grid_sampler(const Tensor& input, const Tensor& grid, int64_t interpolation_mode,
                    int64_t padding_mode, bool align_corners) {
  WEFT_CHECK(interpolation_mode >= 0 && interpolation_mode < std::ssize(kModes) &&
                 padding_mode >= 0 && padding_mode < std::ssize(kPaddingModes),
             "grid_sampler: the modes must be 0, 1 or 2, but are ", interpolation_mode, " and ",
             padding_mode);
  return grid_sample(input, grid,
                     {kModes[interpolation_mode], kPaddingModes[padding_mode], align_corners});
}

Tensor affine_grid(const Tensor& theta, const Shape& size, bool align_corners) {
  const int64_t rank = size.ssize() - 2;
  detail::check_floating("affine_grid", theta);
  WEFT_CHECK((rank == 2 || rank == 3) && (theta.sym_sizes() == Shape{size[0], rank, rank + 1}),
             "affine_grid: expected [n, 2, 3] for a size [n, c, h, w], or [n, 3, 4] for ",
             "[n, c, d, h, w], got ", theta.sym_sizes(), " for ", size);
  for (const SymInt& each : size)
    detail::check_at_most(1, each, "affine_grid: the size must be positive, but is ", size);
  return detail::in_full_precision(theta, [&](const Tensor& wide) {
    const DType dtype = wide.dtype();
    const Tensor columns =
        wide.reshape(followed_by(followed_by({size[0]}, Shape::filled(rank, 1)), {rank, rank + 1}));
    Tensor grid = columns.select(-1, rank);
    for (int64_t i = 0; i < rank; ++i) {
      const SymInt& count = size[2 + i];
      const Tensor coordinates =
          (arange(count, detail::unplaced(dtype)) * literal(2) - as_tensor(count - 1, dtype)) /
          as_tensor(align_corners ? sym::max(count - 1, 1) : count, dtype);
      grid = grid +
             detail::with_trailing_axes(coordinates, rank - i) * columns.select(-1, rank - 1 - i);
    }
    return grid;
  });
}

}  // namespace weft
