// Convolutions and both their gradients against plain loops in double.

#include <catch2/catch.hpp>

#include "compiler/reference.h"

namespace weft::test {
namespace {

struct Layer {
  const char* name;
  IntList image, filter;
  int64_t stride = 1, padding = 0, dilation = 1;
  DType dtype = kFloat32;

  int64_t groups() const { return image[1] / filter[1]; }
  int64_t positions(int axis) const {
    return ((image[axis] + (2 * padding) - (dilation * (filter[axis] - 1)) - 1) / stride) + 1;
  }
  IntList result() const { return {image[0], filter[0], positions(2), positions(3)}; }

  /// Calls `visit` with the offsets into the result, the image and the filter of every term.
  template <class Visit>
  void for_each_term(Visit visit) const {
    const int64_t height = image[2], width = image[3];
    const int64_t outputs = filter[0], channels = filter[1], rows = filter[2], columns = filter[3];
    const int64_t down = positions(2), across = positions(3);
    for (int64_t plane = 0; plane < image[0] * outputs; ++plane) {
      const int64_t output = plane % outputs;
      const int64_t group = (plane / outputs * groups()) + (output / (outputs / groups()));
      for (int64_t tap = 0; tap < channels * rows * columns; ++tap) {
        const int64_t channel = (group * channels) + (tap / (rows * columns));
        for (int64_t at = 0; at < down * across; ++at) {
          const int64_t y = (at / across * stride) + (tap / columns % rows * dilation) - padding;
          const int64_t x = (at % across * stride) + (tap % columns * dilation) - padding;
          if (y < 0 || y >= height || x < 0 || x >= width) continue;
          visit((plane * down * across) + at, (((channel * height) + y) * width) + x,
                (output * channels * rows * columns) + tap);
        }
      }
    }
  }
};

void check_with_gradients(const Layer& layer) {
  Dice dice(2);
  Tensor image = dice.tensor(layer.image, layer.dtype).requires_grad_();
  Tensor filter = dice.tensor(layer.filter, layer.dtype).requires_grad_();
  const Tensor upstream = dice.tensor(layer.result(), layer.dtype);

  const std::vector<double> x = values_of(image), w = values_of(filter), dy = values_of(upstream);
  std::vector<double> y(dy.size()), dx(x.size()), dw(w.size());
  layer.for_each_term([&](int64_t out, int64_t in, int64_t tap) {
    y[out] += x[in] * w[tap];
    dx[in] += dy[out] * w[tap];
    dw[tap] += dy[out] * x[in];
  });

  const auto forward = [&] {
    return conv2d(image, filter, {}, layer.stride, layer.padding, layer.dilation, layer.groups());
  };
  const auto gradient_of = [&](const Tensor& leaf) {
    leaf.mutable_grad() = Tensor();
    forward().backward(upstream);
    return leaf.grad();
  };
  check_on_threads(forward, y);
  check_on_threads([&] { return gradient_of(image); }, dx);
  check_on_threads([&] { return gradient_of(filter); }, dw);
}

TEST_CASE("conv2d and its gradients") {
  const Layer layer = GENERATE(values<Layer>({
      {"one channel, strided", {6, 1, 28, 28}, {16, 1, 3, 3}, 2, 1},
      {"padded", {2, 16, 14, 14}, {32, 16, 3, 3}, 1, 1},
      {"every edge", {3, 5, 11, 13}, {19, 5, 3, 2}, 2, 2},
      {"pointwise", {2, 40, 7, 9}, {70, 40, 1, 1}},
      {"a stride that skips pixels", {2, 3, 17, 16}, {8, 3, 2, 2}, 3},
      {"dilated groups", {2, 12, 10, 11}, {18, 4, 3, 3}, 1, 1, 2},
      {"depthwise", {2, 20, 9, 21}, {20, 1, 3, 3}, 1, 1},
      {"blocks of depth", {1, 470, 4, 5}, {66, 470, 3, 3}},
      {"a long sum for the filter", {9, 2, 40, 41}, {5, 2, 3, 3}, 1, 1},
      {"whole tiles of a transform", {3, 32, 16, 12}, {48, 32, 3, 3}, 1, 1},
      {"ragged tiles, depth and columns", {5, 77, 13, 10}, {43, 77, 3, 3}, 1, 1},
      {"one tile", {40, 72, 4, 4}, {80, 72, 3, 3}, 1, 1},
      {"tiny tiles", {50, 64, 2, 2}, {64, 64, 3, 3}, 1, 1},
      {"few tiles, many filters", {1, 200, 7, 7}, {150, 200, 3, 3}, 1, 1},
      {"wide filters in groups", {2, 64, 15, 17}, {70, 32, 5, 7}, 1, 2},
      {"one row of taps", {2, 48, 1, 203}, {40, 48, 1, 3}},
      {"phases of a stride", {2, 32, 30, 34}, {64, 32, 8, 6}, 2, 3},
      {"ragged phases", {2, 24, 31, 29}, {64, 24, 7, 7}, 2, 3},
      {"taps that only meet padding", {3, 24, 1, 2}, {20, 24, 3, 5}, 1, 2, 1},
      {"a result of one pixel", {32, 17, 3, 3}, {36, 17, 3, 3}},
      {"a wide depthwise layer", {2, 43, 15, 14}, {43, 1, 3, 3}, 2, 1},
      {"float64", {3, 7, 9, 10}, {21, 7, 3, 3}, 2, 1, 1, kFloat64},
  }));
  INFO(layer.name);
  check_with_gradients(layer);
}

TEST_CASE("conv2d of a random geometry") {
  const uint64_t seed = GENERATE(from_range(random_seeds(4)));
  Dice dice(seed);
  const auto channels = [&] { return dice.one_in(4) ? dice.between(1, 9) : dice.between(16, 90); };
  const auto groups = dice.among<int64_t>({1, 1, 1, 2, 11});
  const int64_t inputs = groups > 2 ? 1 : channels();
  const int64_t outputs = groups > 2 ? dice.between(1, 2) : channels();
  const auto rows = dice.among<int64_t>({1, 2, 3, 3, 3, 4, 5, 7});
  const int64_t columns = dice.one_in(3) ? dice.between(1, 8) : rows;
  const int64_t padding = dice.below(3);
  const int64_t dilation = dice.one_in(8) ? 2 : 1;
  const auto side = [&](int64_t taps) {
    return std::max<int64_t>((dilation * (taps - 1)) + 1 - (2 * padding), 1) +
           dice.below(dice.one_in(3) ? 3 : 18);
  };
  const IntList image{dice.between(1, 6), groups * inputs, side(rows), side(columns)};
  const Layer layer{"",
                    image,
                    {groups * outputs, inputs, rows, columns},
                    dice.among<int64_t>({1, 1, 1, 2, 3}),
                    padding,
                    dilation};
  CAPTURE(seed, layer.image, layer.filter, layer.stride, padding, dilation);
  check_with_gradients(layer);
}

/// Two convolutions with a residual, whose activations are stored between their pads' margins.
Tensor residual_block(const Tensor& x, const Tensor& first, const Tensor& second,
                      const Tensor& scale) {
  const Tensor hidden = relu(conv2d(x, first, {}, 1, 1) * rsqrt(scale * scale + 1));
  return conv2d(hidden, second, {}, 1, 1) + hidden;
}

TEST_CASE("Winograd's schedule stays within 1e-5 of float64") {
  const auto [batch, channels, side] =
      GENERATE(table<int64_t, int64_t, int64_t>({{1, 64, 23}, {7, 96, 6}, {1, 512, 7}}));
  Dice dice(5);
  const Tensors narrow{dice.tensor({batch, channels, side, side + 1}, kFloat32),
                       dice.tensor({channels, channels, 3, 3}, kFloat32),
                       dice.tensor({channels, channels, 3, 3}, kFloat32),
                       dice.tensor({channels, 1, 1}, kFloat32)};
  const auto block = [&](DType dtype) {
    return residual_block(narrow[0].to(dtype), narrow[1].to(dtype), narrow[2].to(dtype),
                          narrow[3].to(dtype));
  };
  const Tensor result = block(kFloat32);
  CAPTURE(batch, channels, side);
  CHECK_THAT(explain({result}).kernels.back().schedule, Catch::Contains("Winograd"));
  const Tensor exact = block(kFloat64);
  CHECK(((result - exact).norm() / exact.norm()).item<double>() < 1e-5);
}

}  // namespace
}  // namespace weft::test
