// Operators that cut axes, or lengthen them.

#include <ranges>

#include "weft/frontend/onnx/number.h"
#include "weft/frontend/onnx/ops/common.h"

namespace weft::onnx {
namespace {

/// An index that may count from the end, clamped to [low, size + low].
SymInt clamped(const SymInt& index, const SymInt& size, int64_t low) {
  // Exporters write "to the end" as a huge number, which no named dimension exceeds.
  const int64_t far = size.is_constant() ? size.constant() + 1 : INT32_MAX;
  if (index.is_constant() && index.constant() >= far) return size + low;
  if (index.is_constant() && index.constant() <= -far) return low;
  return sym::max(sym::min(index + size * is_less(index, 0), size + low), low);
}

Tensor slice_axis(const Tensor& x, int64_t axis, const SymInt& start, const SymInt& end,
                  int64_t step) {
  WEFT_CHECK(step != 0, "the step is zero");
  const SymInt size = x.sym_size(axis);
  const int64_t stride = std::abs(std::clamp<int64_t>(step, -INT32_MAX, INT32_MAX));
  const auto count = [&](const SymInt& span) {
    return sym::ceil_divide(sym::max(span, 0), stride);
  };
  if (step > 0) {
    const SymInt first = clamped(start, size, 0);
    // A start past the end leaves nothing either way, and gives a simpler formula as it is.
    const SymInt span = clamped(end, size, 0) - (sym::provably_nonnegative(start) ? start : first);
    return sliced(x, axis, first, count(span), stride);
  }
  const SymInt first = sym::max(clamped(start, size, -1), sym::min(size - 1, 0));
  return sliced(x.flip(axis), axis, size - 1 - first, count(first - clamped(end, size, -1)),
                stride);
}

/// The axes that are named, or else the first `count`.
IntList axes_or_first(const Call& call, int position, int64_t count) {
  const IntList given = call.integers("axes", position);
  WEFT_CHECK(given.empty() || given.ssize() == count, "expected ", count, " axes, got ", given);
  return axes_of(call[0], given.empty() ? axis_range(count) : given);
}

Tensor slice_axes(const Call& call) {
  const Shape starts = call.sizes("starts", 1);
  const Shape ends = call.sizes("ends", 2);
  const IntList steps = call.has(4) ? known_integers(call[4]) : IntList::filled(starts.ssize(), 1);
  WEFT_CHECK(ends.size() == starts.size() && steps.size() == starts.size(), "the starts ", starts,
             ", ends ", ends, " and steps ", steps, " differ in length");
  Tensor x = call[0];
  const IntList axes = axes_or_first(call, 3, starts.ssize());
  for (const auto& [i, axis] : std::views::enumerate(axes))
    x = slice_axis(x, axis, starts[i], ends[i], steps[i]);
  return x;
}

Tensors split_axis(const Call& call) {
  const int64_t axis = call.axis(0);
  const Shape lengths = call.sizes("split", 1);
  if (!lengths.empty()) return cut_into(call[0], axis, lengths);

  const int64_t count = std::ssize(call.node.outputs);
  WEFT_CHECK(count > 0, "it has no output");
  const SymInt size = call[0].sym_size(axis);
  const SymInt each = sym::ceil_divide(size, count);
  Shape even;
  for (int64_t i = 0; i < count; ++i)
    even.push_back(size % count == 0 ? each : sym::max(sym::min(size - each * i, each), 0));
  return cut_into(call[0], axis, even);
}

/// For each position of the padded axis, the one that it copies.
Tensor sources(const SymInt& size, const SymInt& low, const SymInt& high, std::string_view mode) {
  const Tensor place = positions(size + low + high) - size_scalar(low);
  if (mode == "edge") return place.clamp(size_scalar(0), size_scalar(size - 1));
  if (mode == "wrap") return place.remainder(size_scalar(size));
  const Tensor last = size_scalar(size - 1);
  return last - abs(place.remainder(size_scalar(sym::max((size - 1) * 2, 1))) - last);
}

/// Negative amounts crop before the others copy.
Tensor padded_from_within(const Tensor& x, int64_t axis, const SymInt& low, const SymInt& high,
                          std::string_view mode) {
  const Tensor kept = padded(x, axis, sym::min(low, 0), sym::min(high, 0));
  const SymInt before = sym::max(low, 0);
  const SymInt after = sym::max(high, 0);
  return before + after == 0 ? kept
                             : taken(kept, axis, sources(kept.sym_size(axis), before, after, mode));
}

Tensor pad_axes(const Call& call) {
  const Shape pads = call.sizes("pads", 1);
  const int64_t count = pads.ssize() / 2;
  WEFT_CHECK(pads.size() % 2 == 0 && (call.has(3) || count == call[0].dim()), "the pads ", pads,
             " do not match shape ", call[0].sym_sizes());
  const IntList axes = axes_or_first(call, 3, count);
  const std::string_view mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const auto pad_with = [&](Tensor x, Scalar fill) {
    for (const auto& [i, axis] : std::views::enumerate(axes)) {
      x = mode == "constant" ? padded(x, axis, pads[i], pads[count + i], fill)
                             : padded_from_within(x, axis, pads[i], pads[count + i], mode);
    }
    return x;
  };
  if (!call.has(2) || mode != "constant") return pad_with(call[0], call.real("value", 0));
  if (const std::optional<Scalar> fill = folded_number(call[2])) return pad_with(call[0], *fill);
  return where(pad_with(constant(true, kBool).expand_as(call[0]), false), pad_with(call[0], 0),
               call[2].reshape({}));
}

Tensor center_crop_or_pad(const Call& call) {
  const Shape sizes = known_sizes(call[1]);
  Tensor x = call[0];
  const IntList axes = axes_or_first(call, 2, sizes.ssize());
  for (const auto& [i, axis] : std::views::enumerate(axes)) {
    const SymInt growth = sizes[i] - x.sym_size(axis);
    const SymInt low = sym::max(growth, 0) / 2 - sym::max(-growth, 0) / 2;
    x = padded(x, axis, low, growth - low);
  }
  return x;
}

}  // namespace

Operators slicing_operators() {
  return {
      {"CenterCropPad", center_crop_or_pad},
      {"Pad", pad_axes},
      {"Slice", slice_axes},
      {"Split", split_axis},
  };
}

}  // namespace weft::onnx
