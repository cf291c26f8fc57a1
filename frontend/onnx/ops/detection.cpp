// The operators on boxes that object detectors end with.

#include "weft/frontend/onnx/ops/common.h"

namespace weft::onnx {
namespace {

/// Corners, each with its two coordinates in the last axis.
struct Boxes {
  Tensor low, high;

  Tensor area() const { return (high - low).relu().prod(-1); }

  Tensor overlap(const Boxes& other) const {
    const Tensor shared = Boxes{maximum(low, other.low), minimum(high, other.high)}.area();
    return shared / (area() + other.area() - shared);
  }
};

/// Walks the boxes from the best score down, and each one that is kept strikes out those that it
/// overlaps. All items and classes do so side by side.
Tensor non_max_suppression(const Call& call) {
  const Tensor given = with_equal_size(call.of_rank(0, 3), 2, 4);
  const Tensor scores = with_equal_size(with_equal_size(call.of_rank(1, 3), 0, given.sym_size(0)),
                                        2, given.sym_size(1));
  const auto setting = [&](int position) {
    return call.has(position) ? call[position].reshape({}) : size_scalar(0);
  };
  const auto [sorted, order] = scores.sort(2, /*descending=*/true);
  const Shape shape = followed_by(order.sym_sizes(), {4});
  const Tensor ranked =
      given.unsqueeze(1).expand(shape).gather(2, order.unsqueeze(3).expand(shape));
  const Tensor a = ranked.narrow(3, 0, 2);
  const Tensor b = ranked.narrow(3, 2, 2);
  const Boxes boxes = call.flag("center_point_box") ? Boxes{a - b / literal(2), a + b / literal(2)}
                                                    : Boxes{minimum(a, b), maximum(a, b)};

  const Tensor ranks = positions(order.sym_size(2));
  const auto step = [&](const Tensors& carried, const Tensors& rows) {
    const Tensor& is_kept = carried[0];
    const Tensor rank = rows[0].unsqueeze(2);
    const Tensor overlaps =
        boxes.overlap({rows[1].unsqueeze(2), rows[2].unsqueeze(2)}) > setting(3);
    return ScanResults({is_kept & ~(is_kept.gather(2, rank) & overlaps & (ranks > rank))},
                       Tensors());
  };
  const Tensor qualifies =
      call.has(4) ? sorted.gt(setting(4)) : constant(true, kBool).expand_as(sorted);
  const Tensor is_kept =
      std::get<0>(scan(step, {qualifies}, {ranks.expand_as(order), boxes.low, boxes.high}, 2))[0];
  const Tensor is_chosen = is_kept & (is_kept.cumsum(2) <= setting(2));
  const Tensors where = is_chosen.nonzero_numpy();
  return stack({where[0], where[1], order.index({where[0], where[1], where[2]})}, 1);
}

/// Along one axis of each region, [regions, bins, samples].
struct Samples {
  Tensor below, fraction;
  /// Whether the region has this sample, and whether that also lies in the image.
  Tensor exists, is_inside;
};

Samples samples_along(const Call& call, int64_t axis, int64_t bins) {
  const bool is_centred =
      call.opset() >= 16 && call.choice("coordinate_transformation_mode",
                                        {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const Tensor corners =
      widened(with_equal_size(call.of_rank(1, 2), 1, 4)) * literal(call.real("spatial_scale", 1)) -
      literal(is_centred ? 0.5 : 0);
  const Tensor start = along_axis(corners.select(1, 3 - axis), 0, 3);
  const Tensor length = along_axis(corners.select(1, 5 - axis), 0, 3) - start;
  const Tensor bin = (is_centred ? length : length.clamp_min(literal(1))) / literal(bins);

  // With no ratio, a bin has a sample for each pixel, and every region makes room for the largest.
  const bool is_adaptive = call.integer("sampling_ratio", 0) == 0;
  const Tensor count =
      is_adaptive ? bin.ceil() : constant(call.count("sampling_ratio"), bin.dtype()).expand_as(bin);
  const SymInt most =
      is_adaptive ? known_size(padded(count, 0, 0, 1, 1).max()) : call.count("sampling_ratio");
  const Tensor point = start + positions(bins, 1, 3) * bin +
                       (positions(most).type_as(bin) + literal(0.5)) * bin / count;

  const Tensor size = size_scalar(call[0].sym_size(axis));
  const Tensor exists = (positions(most) < count).expand_as(point);
  const Tensor is_inside = exists & (point >= literal(-1)) & (point <= size);
  const Tensor confined =
      where(is_inside, point, literal(0)).clamp(literal(0)).minimum(size - literal(1));
  return {confined.floor().to(kInt64), confined.frac(), exists, is_inside};
}

Tensor roi_align(const Call& call) {
  const Tensor x = widened(call.of_rank(0, 4));
  const Samples rows = samples_along(call, 2, call.count("output_height", 1));
  const Samples columns = samples_along(call, 3, call.count("output_width", 1));
  const bool is_max = call.choice("mode", {"avg", "max"}) == "max";
  // All below is [regions, height, samples, width, samples, channels].
  const auto down = [](const Tensor& v) {
    return v.reshape(followed_by(v.sym_sizes(), {1, 1, 1}));
  };
  const auto across = [](const Tensor& v) { return v.unsqueeze(1).unsqueeze(1).unsqueeze(-1); };
  const Tensor pixels = x.movedim(1, -1);

  Tensor samples;
  for (const int dy : {0, 1}) {
    for (const int dx : {0, 1}) {
      const auto place = [&](const Samples& along, int offset, int64_t axis) {
        return along.below.add(literal(offset)).clamp_max(size_scalar(x.sym_size(axis) - 1));
      };
      const auto weight = [](const Samples& along, int offset) {
        return offset == 1 ? along.fraction : rsub(along.fraction, literal(1));
      };
      const Tensor term =
          pixels.index({along_axis(call[2], 0, 5), down(place(rows, dy, 2)).squeeze(-1),
                        across(place(columns, dx, 3)).squeeze(-1)}) *
          down(weight(rows, dy)) * across(weight(columns, dx));
      // As in ONNX's reference, "max" also takes the largest of the four weighted pixels.
      samples = !samples.defined() ? term : is_max ? samples.maximum(term) : samples.add(term);
    }
  }
  samples = where(down(rows.is_inside) & across(columns.is_inside), samples, literal(0));
  const Tensor exists = down(rows.exists) & across(columns.exists);
  const Tensor count = exists.sum({2, 4});
  const Tensor pooled = is_max ? where(exists, samples, literal(-kInfinity)).amax({2, 4})
                               : samples.sum({2, 4}).div(count);
  return where(count > literal(0), pooled, literal(0)).movedim(-1, 1).type_as(call[0]);
}

}  // namespace

Operators detection_operators() {
  return {
      {"NonMaxSuppression", non_max_suppression},
      {"RoiAlign", roi_align},
  };
}

}  // namespace weft::onnx
