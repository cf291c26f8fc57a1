// Reading a tensor between its elements.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "weft/frontend/onnx/ops/common.h"
#include "weft/frontend/ops/filters.h"
#include "weft/frontend/ops/resample.h"

namespace weft::onnx {
namespace {

Tensor real(const SymInt& size) { return size_scalar(size, kFloat64); }

/// How one axis is resized. The tensors are 0-d float64.
struct Stretch {
  int64_t axis;
  SymInt from, to;
  /// The scale is their quotient. Kept apart, they give whole coordinates exactly.
  Tensor gain, loss;
  /// The part of the axis that is kept, from zero to one. Only cropping has these.
  Tensor start{}, end{};

  Tensor scale() const { return gain / loss; }
  Tensor undone(const Tensor& place) const { return place * loss / gain; }
};

bool has_elements(const Call& call, int position) {
  return call.has(position) && element_count(call[position].sym_sizes()) != 0;
}

/// Upsample, and Resize in opset 10, have no such attributes.
bool is_early(const Call& call) { return call.opset() < 11; }

std::string_view mapping(const Call& call) {
  if (is_early(call)) return "asymmetric";
  return call.choice("coordinate_transformation_mode",
                     {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                      "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
}

std::vector<Stretch> stretches_of(const Call& call) {
  const Tensor& x = call[0];
  const IntList axes = call.has("axes") ? axes_of(x, call.integers("axes")) : axis_range(x.dim());
  const int scales_input = is_early(call) ? 1 : 2;
  const bool has_sizes = has_elements(call, 3);
  const Shape sizes = has_sizes ? known_sizes(call[3]) : Shape();
  const std::vector<double> scales = has_sizes            ? std::vector<double>()
                                     : call.has("scales") ? call.get<std::vector<double>>("scales")
                                                          : known_reals(call[scales_input]);
  WEFT_CHECK(sizes.size() + scales.size() == axes.size(),
             "expected a scale or a size for each of the axes ", axes);

  std::vector<Stretch> stretches;
  for (const auto& [i, axis] : std::views::enumerate(axes)) {
    const SymInt from = x.sym_size(axis);
    if (has_sizes) {
      const bool stays = sizes[i] == from;
      stretches.push_back(
          {axis, from, sizes[i], real(stays ? 1 : sizes[i]), real(stays ? 1 : from)});
    } else {
      WEFT_CHECK(scales[i] > 0, "a scale is ", scales[i]);
      stretches.push_back({axis, from, known_size(size_scalar(from, kFloat32) * literal(scales[i])),
                           constant(scales[i], kFloat64), real(1)});
    }
    if (mapping(call) != "tf_crop_and_resize") continue;
    const Tensor region = call[1].to(kFloat64).reshape({2, axes.ssize()}).select(1, i);
    stretches.back().start = region.select(0, 0);
    stretches.back().end = region.select(0, 1);
  }

  const std::string_view policy =
      call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (!has_sizes || policy == "stretch") return stretches;
  Tensor common = stretches[0].scale();
  for (const Stretch& stretch : stretches)
    common =
        policy == "not_larger" ? common.minimum(stretch.scale()) : common.maximum(stretch.scale());
  for (Stretch& stretch : stretches) {
    stretch.gain = common;
    stretch.loss = real(1);
    stretch.to = known_size(common * real(stretch.from) + literal(0.5));
  }
  return stretches;
}

/// Where each element of the result lies in the input.
Tensor coordinates(const Call& call, const Stretch& stretch) {
  const std::string_view mode = mapping(call);
  const Tensor place = positions(stretch.to).to(kFloat64);
  const Tensor last = real(stretch.from - 1);
  const Tensor is_lone = size_scalar(stretch.to) == literal(1);
  const Tensor unrounded = real(stretch.from) * stretch.gain / stretch.loss;
  if (mode == "asymmetric") return stretch.undone(place);
  if (mode == "align_corners") {
    // Opset 19 put the far corner at the unrounded size, but PyTorch still means the last element.
    const bool rounds = call.opset() < 19 || call.scope.producer() == "pytorch";
    return where(is_lone, literal(0),
                 place * last / ((rounds ? real(stretch.to) : unrounded) - literal(1)));
  }
  if (mode == "tf_crop_and_resize") {
    const Tensor fraction = where(is_lone, literal(0.5), place / real(stretch.to - 1));
    return (stretch.start + fraction * (stretch.end - stretch.start)) * last;
  }
  Tensor centre = stretch.undone(place + literal(0.5));
  if (mode == "tf_half_pixel_for_nn") return centre;
  Tensor point = centre - literal(0.5);
  if (mode == "pytorch_half_pixel") return where(is_lone, literal(0), point);
  if (mode == "half_pixel") return point;
  return point + real(stretch.from) / literal(2) * (literal(1) - real(stretch.to) / unrounded);
}

Tensor nearest(const Call& call, const Stretch& stretch, const Tensor& point) {
  if (is_early(call)) return where(stretch.scale() < literal(1), ceil(point), floor(point));
  const std::string_view mode =
      call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  if (mode == "floor") return floor(point);
  if (mode == "ceil") return ceil(point);
  return mode == "round_prefer_ceil" ? Tensor(floor(point + literal(0.5)))
                                     : ceil(point - literal(0.5));
}

Tensor read_clamped(const Tensor& x, const Stretch& stretch, const Tensor& place) {
  return taken(x, stretch.axis,
               place.to(kInt64).clamp(size_scalar(0), size_scalar(stretch.from - 1)));
}

Tensor filtered(const Call& call, const Tensor& x, const Stretch& stretch, const Tensor& point,
                const detail::Filter& filter) {
  // Antialiasing widens the filter as the axis shrinks.
  const double shrink = call.flag("antialias") ? std::min(known_real(stretch.scale()), 1.0) : 1;
  const double radius = static_cast<double>(filter.taps()) / 2;
  WEFT_CHECK(radius / shrink < kLargestCount, "a scale is ", shrink);
  const auto reach = static_cast<int64_t>(std::ceil(radius / shrink));
  const Tensor place = floor(point).unsqueeze(1) + (positions(2 * reach) - literal(reach - 1));
  const Tensor distance = abs(place - point.unsqueeze(1)) * literal(shrink);
  Tensor counts = distance < literal(radius);
  if (call.flag("exclude_outside"))
    counts = counts & (place >= literal(0)) & (place < real(stretch.from));
  Tensor weights = where(counts, filter.weight(distance), literal(0));
  weights = (weights / weights.sum(1, true)).type_as(x);
  const Shape broadcast =
      followed_by(weights.sym_sizes(), Shape::filled(x.dim() - 1 - stretch.axis, 1));
  return (read_clamped(x, stretch, place) * weights.reshape(broadcast)).sum(stretch.axis + 1);
}

/// One axis after another.
Tensor resize(const Call& call) {
  const std::string_view mode = call.choice("mode", {"nearest", "linear", "bilinear", "cubic"});
  const bool mixes_integers = mode != "nearest" && !call[0].is_floating_point();
  Tensor x = mixes_integers ? call[0].to(kFloat64) : widened(call[0]);
  Tensor is_outside;
  for (const Stretch& stretch : stretches_of(call)) {
    const std::optional<Scalar> scale = folded_number(stretch.scale());
    if (scale && scale->real() == 1 && !stretch.start.defined()) continue;
    const Tensor point = coordinates(call, stretch);
    x = mode == "nearest" ? read_clamped(x, stretch, nearest(call, stretch, point))
                          : filtered(call, x, stretch, point,
                                     {mode == "cubic", call.real("cubic_coeff_a", -0.75)});
    if (!stretch.start.defined()) continue;
    const Tensor strays =
        along_axis((point < literal(0)) | (point > real(stretch.from - 1)), stretch.axis, x.dim());
    is_outside = is_outside.defined() ? is_outside.logical_or(strays) : strays;
  }
  if (is_outside.defined())
    x = where(is_outside, constant(call.real("extrapolation_value", 0), x.dtype()), x);
  return (mixes_integers ? x.round() : x).type_as(call[0]);
}

Tensor sample_grid(const Call& call) {
  const std::string mode(
      call.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"}));
  const Tensor grid = with_equal_size(call.of_rank(1, 4, 5), 0, call.of_rank(0, 4, 5).sym_size(0));
  const GridSampleOptions options{
      .mode = mode == "linear" || mode == "cubic" ? "bi" + mode : mode,
      .padding_mode = std::string(call.choice("padding_mode", {"zeros", "border", "reflection"})),
      .align_corners = call.flag("align_corners")};
  return grid_sample(call[0], grid.type_as(call[0]), options);
}

Tensor make_grid(const Call& call) {
  return affine_grid(call[0], known_sizes(call[1]), call.flag("align_corners"));
}

}  // namespace

Operators resampling_operators() {
  return {
      {"AffineGrid", make_grid},
      {"GridSample", sample_grid},
      {"Resize", resize},
      {"Upsample", resize},
  };
}

}  // namespace weft::onnx
