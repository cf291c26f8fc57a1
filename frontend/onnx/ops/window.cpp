#include "weft/frontend/onnx/ops/window.h"

#include <ranges>

#include "weft/frontend/onnx/ops/common.h"
#include "weft/frontend/ops/spatial.h"
#include "weft/frontend/size_checks.h"

namespace weft::onnx {

IntList per_axis(const Call& call, std::string_view name, int64_t rank, int64_t least) {
  if (!call.has(name)) return IntList::filled(rank, least);
  const IntList given = call.integers(name);
  const auto is_valid = [&](int64_t value) { return value >= least && value <= kLargestCount; };
  WEFT_CHECK(given.ssize() == rank && std::ranges::all_of(given, is_valid), name, " must be ", rank,
             " numbers of at least ", least, ", but is ", given);
  return given;
}

IntList each_of(const Sweeps& sweeps, int64_t Sweep::* field) {
  return std::views::transform(sweeps, field) | std::ranges::to<std::vector>();
}

std::string_view auto_pad(const Call& call) {
  return call.choice("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

Sweeps sweeps_of(const Call& call, const Shape& kernel) {
  const int64_t rank = kernel.ssize();
  const IntList strides = per_axis(call, "strides", rank, 1);
  const IntList dilations = per_axis(call, "dilations", rank, 1);
  const IntList pads = auto_pad(call) == "VALID" ? IntList::filled(2 * rank, 0)
                                                 : per_axis(call, "pads", 2 * rank, 0);
  Sweeps sweeps;
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t taps = detail::known_size("the window", kernel[i]);
    WEFT_CHECK(taps >= 1 && taps <= kLargestCount, "the window's shape is ", kernel);
    sweeps.push_back({taps, strides[i], dilations[i], pads[i], pads[rank + i]});
  }
  return sweeps;
}

Sweeps sweeps_over(const Call& call, const Tensor& image, const Shape& kernel) {
  WEFT_CHECK(!kernel.empty() && image.dim() == kernel.ssize() + 2, "a window of ", kernel,
             " does not match an input of shape ", image.sym_sizes());
  Sweeps sweeps = sweeps_of(call, kernel);
  for (const auto& [i, sweep] : std::views::enumerate(sweeps)) {
    const SymInt pixels = image.sym_size(2 + i);
    if (auto_pad(call).starts_with("SAME")) {
      const SymInt needed =
          (sym::ceil_divide(pixels, sweep.stride) - 1) * sweep.stride + sweep.span();
      sweep.share_padding(sym::max(needed - pixels, 0), auto_pad(call) == "SAME_UPPER");
    }
  }
  return sweeps;
}

Tensor padded(Tensor image, const Sweeps& sweeps, Scalar fill) {
  for (int64_t axis = image.dim() - std::ssize(sweeps); const Sweep& sweep : sweeps)
    image = padded(image, axis++, sweep.low, sweep.high, fill);
  return image;
}

Tensor windows_of(const Tensor& image, const Sweeps& sweeps) {
  detail::Value result = image.value();
  for (int64_t axis = image.dim() - std::ssize(sweeps); const Sweep& sweep : sweeps) {
    detail::check_at_most(sweep.span(), image.sym_size(axis), "a window that spans ", sweep.span(),
                          " does not fit axis ", axis, " of shape ", image.sym_sizes());
    result = detail::windows(result, {axis++, sweep.taps, sweep.stride, sweep.dilation});
  }
  return Tensor(result);
}

Tensor convolve(const Call& call, const Tensor& image, const Tensor& filter, const Tensor& bias) {
  WEFT_CHECK(filter.dim() > 2, "the weight has shape ", filter.sym_sizes());
  const Sweeps sweeps = sweeps_over(call, image, filter.sym_sizes().slice(2));
  const int64_t groups = call.count("group", 1);
  return detail::conv(
      std::ssize(sweeps), padded(with_equal_size(image, 1, filter.sym_size(1) * groups), sweeps),
      filter, bias,
      {each_of(sweeps, &Sweep::stride), 0, each_of(sweeps, &Sweep::dilation), groups});
}

}  // namespace weft::onnx
