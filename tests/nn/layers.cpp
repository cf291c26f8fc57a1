// What tests/pytorch cannot record: random layers, and layers under `compile` and `jit`.

#include "api/support.h"
#include "artifact/loaded_model.h"

namespace weft::test {
namespace {

namespace functional = nn::functional;

TEST_CASE("channel dropout keeps or drops whole channels") {
  manual_seed(0);
  nn::Dropout2d drop(0.25);
  const Tensor x = ones({40, 50, 2, 3});
  const Tensor y = drop(x).flatten(2);
  CHECK(equal(y.amin(2), y.amax(2)));
  CHECK(y.max().item<double>() == Approx(4.0 / 3));
  CHECK(y.mean().item<double>() == Approx(1).epsilon(0.05));
  const Tensor rows = nn::Dropout1d()(ones({50, 4}));
  CHECK(equal(rows.amin(1), rows.amax(1)));
  drop.eval();
  CHECK(equal(drop(x), x));
  CHECK_THROWS_WITH(nn::Dropout(1.5), Catch::Contains("between 0 and 1"));
}

TEST_CASE("RReLU draws its slopes in training, and its gradient has the same ones") {
  manual_seed(1);
  const Tensor x = full({5000}, -1.0, requires_grad());
  const Tensor slopes = -nn::RReLU({.lower = 0.2, .upper = 0.4})(x);
  slopes.sum().backward();
  CHECK(equal(x.grad(), -slopes));
  CHECK(slopes.min().item<double>() == Approx(0.2).epsilon(0.01));
  CHECK(slopes.max().item<double>() == Approx(0.4).epsilon(0.01));
}

TEST_CASE("a resized image of bytes is rounded and saturates") {
  const Tensor edge = tensor({0, 0, 255, 255}, kUInt8).view({1, 1, 1, 4});
  CHECK(values(interpolate(edge, {.size = {1, 8}, .mode = "bicubic"})) ==
        Values{0, 0, 0, 58, 197, 255, 255, 255});
}

TEST_CASE("batch norm's statistics and mode stay live under jit") {
  nn::BatchNorm1d plain(3, {.momentum = std::nullopt});
  nn::BatchNorm1d traced(3, {.momentum = std::nullopt});
  const auto jitted = jit(traced);
  for (int step = 0; step < 5; ++step) {
    plain.train(step != 3);
    traced.train(step != 3);
    const Tensor x = computed(randn({6, 3}));
    CHECK(allclose(jitted(x), plain(x), 1e-5, 1e-6));
  }
  CHECK(traced.num_batches_tracked.item<int>() == 4);
  CHECK(allclose(traced.running_var, plain.running_var));
}

TEST_CASE("a norm's own gradient has the second derivative of its formula") {
  const Tensor x = nn::parameter(randn({2, 1, 5}, kFloat64));
  const Tensor weights = computed(randn_like(x));
  const auto curvature = [&](const Tensor& y) {
    const Tensor slope = grad({(silu(y) * weights).sum()}, {x}, {}, true, true)[0];
    return grad({slope.square().sum()}, {x})[0];
  };
  CHECK(allclose(curvature(group_norm(x, 1)), curvature(layer_norm(x, {1, 5}))));
}

TEST_CASE("layers compile with a named batch, height and width") {
  nn::Sequential net{nn::Conv2d(2, 4, 3, {.padding = "same"}),
                     nn::BatchNorm2d(4),
                     nn::MaxPool2d(3, {.stride = 2, .padding = 1, .ceil_mode = true}),
                     nn::ConvTranspose2d(4, 4, 4, {.stride = 2, .padding = 1}),
                     nn::GroupNorm(2, 4),
                     nn::AvgPool2d(2, {.ceil_mode = true}),
                     nn::PixelShuffle(2),
                     nn::Upsample({.scale_factor = 1.5, .mode = "bilinear"}),
                     nn::Upsample({.scale_factor = 2}),
                     nn::Functional([](const Tensor& x) {
                       const Tensor theta = (eye(2, 3) * 0.9).expand({x.sym_size(0), 2, 3});
                       return grid_sample(x, affine_grid(theta, x.sym_sizes()));
                     }),
                     nn::AdaptiveAvgPool2d({3, 2})};
  net.eval();
  const NoGradGuard no_grad;
  const LoadedModel loaded(compile(net, {{"images", {dim("n"), 2, dim("h"), dim("w")}}}),
                           {16, 16, 16});
  const Tensor images = computed(randn({2, 2, 7, 10}));
  CHECK(allclose(loaded.run({images})[0], net(images), 1e-4, 1e-5));
}

TEST_CASE("batch norm and an activation join a convolution's kernel") {
  nn::Sequential net{nn::Conv2d(16, 32, 1), nn::BatchNorm2d(32), nn::SiLU()};
  net.eval();
  const NoGradGuard no_grad;
  const Tensor y = net(computed(randn({2, 16, 8, 8})));
  const std::vector<KernelReport> kernels = explain(y).kernels;
  CHECK(std::ranges::count(kernels.back().ops, "conv") == 1);
}

TEST_CASE("functional forms take the layers' options") {
  const Tensor x = computed(randn({1, 2, 4, 4}));
  const Tensor weight = computed(randn({2, 2, 3, 3}));
  CHECK(equal(functional::conv2d(x, weight, {}, {.padding = 1}), conv2d(x, weight, {}, 1, "same")));
  CHECK(equal(functional::conv_transpose2d(x, weight, {}, {.stride = 2, .output_padding = 1}),
              conv_transpose2d(x, weight, {}, 2, 0, 1)));
  CHECK(equal(functional::max_pool2d(x, 3, {.ceil_mode = true}), max_pool2d(x, 3, {}, 0, 1, true)));
  CHECK(allclose(functional::avg_pool2d(x, 2), adaptive_avg_pool2d(x, 2)));
  CHECK(allclose(functional::batch_norm(x, {}, {}, {.training = true}),
                 functional::instance_norm(x), 1e-5, 1e-6));
}

}  // namespace
}  // namespace weft::test
