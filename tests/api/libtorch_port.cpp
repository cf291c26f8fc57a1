// Code as LibTorch's users write it. Only the include and the namespace are Weft's.

#include <array>
#include <span>
#include <sstream>

#include <catch2/catch.hpp>
#include <weft/weft.h>

namespace torch = weft;

namespace {

using Sizes = std::vector<int64_t>;

int64_t features(torch::IntArrayRef sizes) {  // NOLINT(performance-unnecessary-value-param)
  int64_t count = 1;
  for (const auto size : sizes.slice(1)) count *= size;
  return count;
}

TEST_CASE("LibTorch: options, devices and dtypes") {
  const torch::Device device(torch::cuda::is_available() ? torch::kCUDA : torch::kCPU);
  const auto options = torch::TensorOptions()
                           .dtype(torch::kFloat64)
                           .layout(torch::kStrided)
                           .device(device)
                           .requires_grad(true);
  const torch::Tensor w = torch::ones({3, 4}, options);
  CHECK(w.scalar_type() == torch::ScalarType::Double);
  CHECK(w.device().type() == device.type());
  CHECK(w.requires_grad());
  CHECK(torch::zeros({2}, w.options()).dtype() == torch::kF64);
  CHECK(torch::zeros(2, torch::device(torch::kCPU).dtype(torch::kI32)).element_size() == 4);

  const torch::Tensor x = torch::arange(6).to(device, torch::kFloat).to(torch::kCPU);
  CHECK(x.to("cpu").is_same(x));
  CHECK(x.cpu().to(w).dtype() == torch::kDouble);
  CHECK_FALSE(x.to(torch::kFloat, false, /*copy=*/true).is_alias_of(x));
  CHECK(x.toType(torch::kByte).nbytes() == 6);
  CHECK(x.sum(torch::kLong).item().toLong() == 15);
  CHECK(torch::Device("cuda:1") == torch::Device(torch::kCUDA, 1));
  CHECK(torch::Device("cuda:1").str() == "cuda:1");
  CHECK_THROWS_WITH(torch::Device("cuda:"), Catch::StartsWith("Device: expected"));
  CHECK_THROWS_WITH(x.to(torch::Device(torch::kCUDA, 99)), Catch::Contains("cuda:99"));
  CHECK_THROWS_WITH(torch::randn({2}, "cuda:99"), Catch::Contains("cuda:99"));
}

TEST_CASE("LibTorch: the default dtype") {
  torch::set_default_dtype(torch::scalarTypeToTypeMeta(torch::kDouble));
  const torch::Tensor whole = torch::arange(3);
  const std::vector<torch::Tensor> floats{torch::rand({2}), torch::tensor({0.1}), torch::eye(2),
                                          whole * 0.1,      whole.sigmoid(),      whole / 2};
  torch::set_default_dtype(torch::kFloat);
  for (const torch::Tensor& x : floats) CHECK(x.dtype() == torch::kDouble);
  CHECK(floats[3][1].item<double>() == 0.1);
}

TEST_CASE("LibTorch: sizes and strides") {
  const auto images = torch::zeros({2, 3, 4, 5});
  CHECK(images.sizes() == Sizes{2, 3, 4, 5});
  CHECK(images.sizes() != torch::IntArrayRef({2, 3}));
  CHECK(images.sizes().slice(1, 2).equals({3, 4}));
  CHECK(images.view({-1, features(images.sizes())}).sizes().vec() == Sizes{2, 60});
  CHECK(Sizes(images.sizes().begin(), images.sizes().end() - 1) == Sizes{2, 3, 4});
  CHECK(images.permute({0, 2, 3, 1}).strides() == Sizes{60, 5, 1, 20});
  CHECK(images[1][2].storage_offset() == 100);
  CHECK(images.swapaxes(0, -1).stride(-1) == 60);
  CHECK(images.ndimension() == 4);
  std::ostringstream text;
  text << images.sizes() << ' ' << images.device() << ' ' << images.sum().item();
  CHECK(text.str() == "[2, 3, 4, 5] cpu 0");
}

TEST_CASE("LibTorch: preparing an image") {
  // Two rows of two pixels, each row padded to eight bytes.
  std::array<uint8_t, 16> pixels{0, 51, 102, 153, 204, 255, 9, 9, 255, 0, 0, 0, 0, 255, 9, 9};
  auto image = torch::from_blob(pixels.data(), {2, 2, 3}, {8, 3, 1}, torch::kByte);
  auto input = image.permute({2, 0, 1}).to(torch::kFloat32).div(255);
  input.unsqueeze_(0);
  input[0][0] = input[0][0].sub_(0.5).div_(0.25);
  CHECK(input.sizes() == Sizes{1, 3, 2, 2});
  CHECK(torch::allclose(input[0][0], torch::tensor({{-2.0, 0.4}, {2.0, -2.0}})));

  image.select(2, 1).fill_(7);
  CHECK(pixels ==
        std::array<uint8_t, 16>{0, 7, 102, 153, 7, 255, 9, 9, 255, 7, 0, 0, 7, 255, 9, 9});
}

TEST_CASE("LibTorch: scores and statistics") {
  const std::vector<float> data{1, 2, 3, 6, 5, 4};
  const auto scores = torch::tensor(data).reshape({2, 3});
  const auto [best, label] = torch::max(scores, 1);
  CHECK(label.eq(torch::tensor({2, 0})).sum().item<int>() == 2);
  CHECK(best.prod().item<float>() == 18);
  CHECK(scores.var(/*unbiased=*/false).item<float>() == Approx(35.0 / 12));
  CHECK(scores.var(1).equal(torch::ones({2})));
  CHECK(scores.std({1}, true, true).sizes() == Sizes{2, 1});
  CHECK(std::get<1>(torch::var_mean(scores, {0}, false)).equal(torch::full({3}, 3.5)));
  CHECK(torch::clamp(scores, torch::nullopt, 2).sum().item<float>() == 11);
  CHECK(scores.clip(scores.mean(), {}).min().item<float>() == 3.5);
  CHECK(scores.where(scores.greater(3), 0).count_nonzero().item<int>() == 3);
  CHECK(torch::concat({scores, torch::multiply(scores, 2)}, 1).sum().item<float>() == 63);
  const auto grid = torch::meshgrid({torch::arange(2), torch::arange(3)}, "ij");
  CHECK(torch::stack(grid, -1).sizes() == Sizes{2, 3, 2});
  CHECK(torch::tensor(std::span(data).first(2), torch::kInt).equal(torch::tensor({1, 2})));
  CHECK(torch::tensor(std::vector<uint8_t>{1}).dtype() == torch::kByte);
}

TEST_CASE("LibTorch: a step of gradient descent by hand") {
  auto w = torch::tensor({{1.0, 2.0}}, torch::requires_grad());
  const auto x = torch::tensor({{1.0, 0.0}, {0.0, 2.0}});
  auto loss = torch::addmm(torch::ones({1}), x, w.t()).pow(2).sum();
  loss.backward();
  w.data().sub_(w.grad(), 0.25);
  CHECK(w.equal(torch::tensor({{0.0, -3.0}})));
  {
    const torch::NoGradGuard no_grad;
    torch::relu_(w);
    w.grad().zero_();
  }
  CHECK(w.abs().sum().item<float>() == 0);
  loss.reset();
  CHECK_FALSE(loss.defined());
}

TEST_CASE("LibTorch: accessors and 16-bit elements") {
  const torch::Tensor matrix = torch::arange(6, torch::kFloat).view({2, 3}).t();
  auto a = matrix.accessor<float, 2>();
  for (int i = 0; i < a.size(0); i++) a[i][1] += a[i][0];
  CHECK(matrix.equal(torch::tensor({{0, 3}, {1, 5}, {2, 7}})));
  CHECK_THROWS_WITH((matrix.accessor<float, 1>()), Catch::StartsWith("accessor"));

  std::array<torch::Half, 2> halves{0.1F, 65504.0F};
  const auto wrapped = torch::from_blob(halves.data(), {2}, torch::kHalf);
  CHECK(wrapped.equal(torch::tensor({0.1, 65504.0}).to(torch::kHalf)));
  CHECK(wrapped[1].item<torch::Half>() == 65504);
  const auto brain = torch::tensor({1.00390625, 1.01171875}).to(torch::kBFloat16);
  CHECK(brain.data_ptr<torch::BFloat16>()[0] == torch::BFloat16(1.00390625F));
  CHECK(brain.data_ptr<torch::BFloat16>()[1] == torch::BFloat16(1.01171875F));
}

}  // namespace
