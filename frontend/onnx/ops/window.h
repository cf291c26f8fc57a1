#pragma once

#include <vector>

#include "weft/frontend/onnx/call.h"

/// The attributes that convolutions and pools share. An image is [batch, channels, pixels...].
namespace weft::onnx {

/// How a window moves along one spatial axis.
struct Sweep {
  int64_t taps, stride, dilation;
  SymInt low, high;

  int64_t span() const { return ((taps - 1) * dilation) + 1; }
  /// How many windows fit.
  SymInt count(const SymInt& pixels) const { return (pixels + low + high - span()) / stride + 1; }
  /// The fewest pixels that give `windows`.
  SymInt pixels(const SymInt& windows) const {
    return (windows - 1) * stride + span() - low - high;
  }
  /// Shares `total` between the two ends.
  void share_padding(const SymInt& total, bool is_more_at_end) {
    low = (is_more_at_end ? total : total + 1) / 2;
    high = total - low;
  }
};
using Sweeps = std::vector<Sweep>;

/// With the explicit pads only.
Sweeps sweeps_of(const Call& call, const Shape& kernel);
/// With the padding that "auto_pad" asks for around `image`.
Sweeps sweeps_over(const Call& call, const Tensor& image, const Shape& kernel);
std::string_view auto_pad(const Call& call);

/// A list for `rank` axes, from an attribute that may be left out.
IntList per_axis(const Call& call, std::string_view name, int64_t rank, int64_t least);
IntList each_of(const Sweeps& sweeps, int64_t Sweep::* field);

/// Pads the last axes.
Tensor padded(Tensor image, const Sweeps& sweeps, Scalar fill = 0);
/// [..., pixels...], which is padded already, becomes [..., windows..., taps...].
Tensor windows_of(const Tensor& image, const Sweeps& sweeps);

Tensor convolve(const Call& call, const Tensor& image, const Tensor& filter, const Tensor& bias);

}  // namespace weft::onnx
