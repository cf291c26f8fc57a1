// Pools, and the operators that put windows back.

#include <ranges>

#include "weft/frontend/onnx/ops/common.h"
#include "weft/frontend/onnx/ops/window.h"

namespace weft::onnx {
namespace {

/// Unlike PyTorch's pools, ONNX's may pad the two ends differently, and by any amount.
struct Pool {
  explicit Pool(const Call& call)
      : declared(sweeps_over(call, call[0], call.integers("kernel_shape"))),
        sweeps(declared),
        pixels(call[0].sym_sizes().slice(2)),
        tap_axes(axis_range(pixels.ssize(), -pixels.ssize())) {
    if (!call.flag("ceil_mode")) return;
    for (const auto& [size, sweep] : std::views::zip(pixels, sweeps)) {
      // Rounding up adds no window that starts in the padding.
      const SymInt count =
          sym::min(sweep.count(size + sweep.stride - 1), (size + sweep.low - 1) / sweep.stride + 1);
      sweep.high += sweep.pixels(count) - size;
    }
  }

  Tensor taps(const Tensor& x, Scalar fill) const {
    return windows_of(padded(x, sweeps, fill), sweeps);
  }
  Tensor sums(const Tensor& x) const { return taps(x, 0).sum(tap_axes); }

  /// How many taps of each window lie in the image or, if that counts, in its declared padding.
  Tensor areas(bool with_padding, DType dtype) const {
    Tensor area = constant(1, dtype);
    for (const auto& [i, sweep] : std::views::enumerate(sweeps)) {
      const SymInt before = with_padding ? 0 : sweep.low;
      const SymInt after = with_padding ? sweep.high - declared[i].high : sweep.high;
      Tensor counts = constant(sweep.taps, dtype);
      if (before != 0 || after != 0) {
        const Tensor counted =
            constant(1, dtype).expand({pixels[i] + sweep.low + sweep.high - before - after});
        counts = windows_of(padded(counted, 0, before, after), {sweep}).sum(-1);
      }
      area = area * along_axis(counts, i, pixels.ssize());
    }
    return area;
  }

  Sweeps declared, sweeps;
  Shape pixels;
  IntList tap_axes;
};

Tensor average_pool(const Call& call) {
  const Pool pool(call);
  const Tensor x = widened(call[0]);
  return (pool.sums(x) / pool.areas(call.flag("count_include_pad"), x.dtype())).type_as(call[0]);
}

Tensor norm_pool(const Call& call) {
  const Pool pool(call);
  return pool.taps(call[0], 0).norm(call.count("p", 2), pool.tap_axes);
}

/// The position of each element in all of `x`.
Tensor numbered(const Tensor& x, bool is_column_major) {
  IntList order = axis_range(x.dim());
  if (is_column_major) std::reverse(order.begin() + 2, order.end());
  return positions(element_count(x.sym_sizes())).reshape_as(x.permute(order)).permute(order);
}

Tensors max_pool(const Call& call) {
  const Pool pool(call);
  const Tensor& x = call[0];
  const Tensor taps = pool.taps(x, range_of(x.dtype()).first);
  const Tensor maxima = taps.amax(pool.tap_axes);
  if (!call.wants_output(1)) return {maxima};

  const Tensor numbers = pool.taps(numbered(x, call.flag("storage_order")), -1).flatten(x.dim());
  const Tensor row = taps.flatten(x.dim());
  const Tensor wins = ((row == maxima.unsqueeze(-1)) | row.isnan()) & (numbers >= literal(0));
  return {maxima, numbers.gather(-1, wins.to(kInt32).argmax(-1, true)).squeeze(-1)};
}

auto global_pool(Tensor (*formula)(const Call&, const IntList&)) {
  return [formula](const Call& call) {
    return formula(call, axis_range(call.of_rank(0, 3, kMaxRank).dim() - 2, 2));
  };
}

Tensor max_unpool(const Call& call) {
  const Tensor& x = call[0];
  Shape shape = x.sym_sizes();
  const Sweeps sweeps = sweeps_over(call, x, call.integers("kernel_shape"));
  for (const auto& [i, sweep] : std::views::enumerate(sweeps))
    shape[2 + i] = sweep.pixels(shape[2 + i]);
  detail::check_sizes("unpool", shape);
  Tensor result =
      x.new_zeros({element_count(shape)}).scatter(0, call[1].flatten(), x.flatten()).reshape(shape);
  if (!call.has(2)) return result;
  const Shape wanted = known_sizes(with_equal_size(call.of_rank(2, 1), 0, x.dim()));
  for (int64_t axis = 0; axis < x.dim(); ++axis)
    result = padded(result, axis, 0, wanted[axis] - shape[axis]);
  return result;
}

/// Adds each tap of [batch, channels * taps, windows] to the pixel that it came from.
Tensor columns_to_image(const Call& call) {
  const Tensor& x = call.of_rank(0, 3);
  const Shape pixels = known_sizes(call[1]);
  const Shape block = known_sizes(call[2]);
  WEFT_CHECK(!block.empty() && block.size() == pixels.size(), "blocks of ", block,
             " do not match an image of ", pixels);
  detail::check_sizes("fold", pixels);
  const Sweeps sweeps = sweeps_of(call, block);
  // The padding all goes to slot zero.
  const SymInt count = element_count(pixels);
  const Tensor slots =
      windows_of(padded((positions(count) + literal(1)).reshape(pixels), sweeps), sweeps)
          .flatten(block.ssize())
          .movedim(-1, 0)
          .flatten();
  const Tensor terms =
      reshaped(x, {x.sym_size(0), x.sym_size(1) / element_count(block), slots.sym_size(0)});
  const Tensor sums =
      x.new_zeros(with_size(terms.sym_sizes(), 2, count + 1)).index_add(2, slots, terms);
  return sliced(sums, 2, 1, count).unflatten(2, pixels);
}

}  // namespace

Operators pooling_operators() {
  return {
      {"AveragePool", average_pool},
      {"Col2Im", columns_to_image},
      {"GlobalAveragePool",
       global_pool([](auto& call, auto& axes) { return call[0].mean(axes, true); })},
      {"GlobalLpPool", global_pool([](auto& call, auto& axes) {
         return call[0].norm(call.count("p", 2), axes, true);
       })},
      {"GlobalMaxPool",
       global_pool([](auto& call, auto& axes) { return call[0].amax(axes, true); })},
      {"LpPool", norm_pool},
      {"MaxPool", max_pool},
      {"MaxUnpool", max_unpool},
  };
}

}  // namespace weft::onnx
