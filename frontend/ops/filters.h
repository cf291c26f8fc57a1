#pragma once

#include "weft/frontend/expression.h"
#include "weft/frontend/ops/creation.h"

/// The weights with which interpolation mixes neighbouring pixels.
namespace weft::detail {

/// A tent over two pixels, or Keys's cubic over four.
struct Filter {
  bool is_cubic;
  /// The cubic's slope at a distance of one.
  double slope = -0.75;

  int64_t taps() const { return is_cubic ? 4 : 2; }

  /// For a distance of at most half the taps.
  Tensor weight(const Tensor& distance) const {
    const Tensor& d = distance;
    if (!is_cubic) return literal(1) - d;
    const Tensor rest = d - literal(1);
    const Tensor near = (d * d * literal(slope + 2) - d - literal(1)) * rest;
    const Tensor far = rest * (d - literal(2)) * (d - literal(2)) * literal(slope);
    return where(d <= literal(1), near, far);
  }

  /// Where the taps lie, counted from the pixel at or before a point.
  Tensor offsets(DType dtype) const {
    return arange(taps(), unplaced(dtype)) - literal((taps() / 2) - 1);
  }

  /// The weights of the taps at `offsets`, for a point that lies `fraction` past its pixel.
  Tensor weights(const Tensor& fraction, const Tensor& offsets) const {
    // Unlike `abs`, this has a slope at zero.
    return weight(where(offsets <= literal(0), fraction - offsets, offsets - fraction));
  }
};

}  // namespace weft::detail
