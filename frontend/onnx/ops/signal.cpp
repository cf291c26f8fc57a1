// Fourier transforms and their windows. A signal's last axis holds a real part, and may hold an
// imaginary one.

#include <numbers>

#include "weft/frontend/onnx/ops/common.h"
#include "weft/frontend/size_checks.h"

namespace weft::onnx {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

Tensor real_positions(const SymInt& count) { return positions(count).to(kFloat64); }

struct Transform {
  SymInt length;
  bool is_inverse = false;
  /// The spectrum is that of a real signal, and only its first half is stored.
  bool is_onesided = false;

  /// Along the axis before the last, as one product with the matrix of twiddles. That takes
  /// quadratic time, but suits any length, and the short frames of models well.
  Tensor of(const Tensor& signal) const {
    detail::check_at_most(1, length, "the length is ", length);
    const int64_t parts = signal.size(-1);
    WEFT_CHECK(parts == 1 || parts == 2, "the last axis of shape ", signal.sym_sizes(),
               " must be 1 or 2");
    const SymInt half = length / 2 + 1;
    const SymInt terms = is_onesided && is_inverse ? half : length;
    const SymInt results = is_onesided && !is_inverse ? half : length;

    const Tensor term = positions(terms, 0, 2);
    const Tensor period = size_scalar(length);
    const Tensor angle = (term * positions(results)).remainder(period).to(kFloat64) *
                         literal(is_inverse ? kTurn : -kTurn) / period;
    // [term, its part, result, its part].
    Tensor twiddles =
        stack({stack({cos(angle), sin(angle)}, -1), stack({-sin(angle), cos(angle)}, -1)}, 1)
            .narrow(1, 0, parts);
    if (is_inverse) twiddles = twiddles / period;
    if (is_inverse && is_onesided) {
      // Each term stands for its mirror image too, unless it is its own.
      const Tensor copies =
          where((term * literal(2)).remainder(period) == literal(0), literal(1), literal(2));
      twiddles = twiddles.narrow(3, 0, 1) * along_axis(copies, 0, 4);
    }
    const Tensor x = padded(signal, signal.dim() - 2, 0, terms - signal.sym_size(-2)).to(kFloat64);
    return matmul(x.flatten(-2), twiddles.flatten(2).flatten(0, 1))
        .unflatten(-1, twiddles.sym_sizes().last(2))
        .type_as(signal);
  }
};

Tensor fourier_transform(const Call& call) {
  const Tensor& x = call.of_rank(0, 2, kMaxRank);
  const int64_t axis = axis_of(
      x, call.has(2) ? known_integer(call[2]) : call.integer("axis", call.opset() >= 20 ? -2 : 1));
  WEFT_CHECK(axis != x.dim() - 1, "the last axis holds the real and imaginary parts");
  Transform transform{x.sym_size(axis), call.flag("inverse"), call.flag("onesided")};
  if (transform.is_inverse && transform.is_onesided) transform.length = (transform.length - 1) * 2;
  if (call.has(1)) transform.length = known_size(call[1]);
  return transform.of(x.movedim(axis, -2)).movedim(-2, axis);
}

Tensor short_time_transform(const Call& call) {
  const Tensor& x = call.of_rank(0, 3);
  const int64_t length = call.has(3)   ? known_integer(call[3])
                         : call.has(2) ? call.of_rank(2, 1).size(0)
                                       : x.size(1);
  Tensor frames = x.unfold(1, length, known_integer(call[1]));
  if (call.has(2)) frames = frames * call[2];
  return Transform{.length = length, .is_onesided = call.flag("onesided", true)}.of(frames.mT());
}

/// `a - b cos(x) + c cos(2 x)`, over one turn.
Tensor cosine_window(const Call& call, double a, double b, double c = 0) {
  const SymInt size = known_size(call[0]);
  const Tensor angle = real_positions(size) * literal(kTurn) /
                       size_scalar(call.flag("periodic", true) ? size : size - 1);
  const Tensor window = literal(a) - cos(angle) * literal(b) + cos(angle * literal(2)) * literal(c);
  return window.to(call.dtype("output_datatype", kFloat32));
}

Tensor hamming_window(const Call& call) {
  if (call.opset() >= 29)
    return cosine_window(call, call.real("alpha", 0.54), call.real("beta", 0.46));
  return cosine_window(call, 25.0 / 46, 21.0 / 46);
}

/// Triangles between edges that are evenly spaced in mels, each moved down to a whole bin.
Tensor mel_weights(const Call& call) {
  const SymInt bands = known_size(call[0]);
  const SymInt length = known_size(call[1]);
  const auto number = [&](int position) { return call[position].reshape({}).to(kFloat64); };
  const auto mels = [&](int position) { return (number(position) / literal(700)).log1p(); };
  const Tensor spaced =
      mels(3) + real_positions(bands + 2) * (mels(4) - mels(3)) / size_scalar(bands + 2);
  const Tensor edges = floor(expm1(spaced) * literal(700) * size_scalar(length + 1) / number(2));
  const Tensor low = sliced(edges, 0, 0, bands);
  const Tensor peak = sliced(edges, 0, 1, bands);
  const Tensor high = sliced(edges, 0, 2, bands);
  const Tensor bin = real_positions(length / 2 + 1).unsqueeze(1);
  const Tensor slope = where(bin < peak, (bin - low) / (peak - low), (high - bin) / (high - peak));
  return where(bin == peak, literal(1), slope.relu()).to(call.dtype("output_datatype", kFloat32));
}

}  // namespace

Operators signal_operators() {
  return {
      {"BlackmanWindow", [](const Call& call) { return cosine_window(call, 0.42, 0.5, 0.08); }},
      {"DFT", fourier_transform},
      {"HammingWindow", hamming_window},
      {"HannWindow", [](const Call& call) { return cosine_window(call, 0.5, 0.5); }},
      {"MelWeightMatrix", mel_weights},
      {"STFT", short_time_transform},
  };
}

}  // namespace weft::onnx
