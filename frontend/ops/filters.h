#pragma once

#include "weft/frontend/expression.h"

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
};

}  // namespace weft::detail
