// Classifies an image file with a pretrained ResNet-18.
//
//   ./dev example resnet cat.jpg

#include <stb_image.h>

#include <algorithm>
#include <cstdio>
#include <print>
#include <stdexcept>
#include <string>

#include "resnet.h"

using namespace weft;

namespace {

/// Bytes, as [height, width, 3].
Tensor read_image(const std::string& path) {
  int width = 0;
  int height = 0;
  stbi_uc* pixels = stbi_load(path.c_str(), &width, &height, nullptr, STBI_rgb);
  if (pixels == nullptr)
    throw std::runtime_error("cannot read the image " + path + ": " + stbi_failure_reason());
  return from_blob(pixels, {height, width, 3}, stbi_image_free, kUInt8);
}

/// What timm's weights expect: the middle 95% of the image at 224 by 224 pixels, with each colour
/// standardised by ImageNet's statistics.
Tensor prepare(const Tensor& pixels) {
  constexpr int64_t kSide = 224;
  constexpr int64_t kResizedSide = 235;
  const int64_t shorter = std::min(pixels.size(0), pixels.size(1));
  const int64_t height = pixels.size(0) * kResizedSide / shorter;
  const int64_t width = pixels.size(1) * kResizedSide / shorter;

  Tensor image = pixels.permute({2, 0, 1}).unsqueeze(0) / 255;
  image = interpolate(image, {.size = {height, width}, .mode = "bicubic", .antialias = true});
  image = image.narrow(2, (height - kSide) / 2, kSide).narrow(3, (width - kSide) / 2, kSide);
  const Tensor mean = tensor({0.485, 0.456, 0.406}).view({3, 1, 1});
  const Tensor deviation = tensor({0.229, 0.224, 0.225}).view({3, 1, 1});
  return (image.clamp(0, 1) - mean) / deviation;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) {
    std::println(stderr, "usage: {} WEIGHTS_FOLDER IMAGE [RESULT.safetensors]", argv[0]);
    return 2;
  }
  const Tensor pixels = read_image(argv[2]);

  ResNet18 net;
  load(net, argv[1]);
  net.eval();
  const NoGradGuard no_grad;
  const Tensor logits = net(prepare(pixels))[0];

  const auto [probabilities, classes] = logits.softmax(0).topk(5);
  eval(logits, probabilities, classes);
  for (int i = 0; i < 5; ++i) {
    std::println("{:5.1f}%  ImageNet class {}", 100 * probabilities[i].item<double>(),
                 classes[i].item<int>());
  }
  // check.py compares these with PyTorch.
  if (argc == 4) save({{"pixels", pixels}, {"logits", logits}}, argv[3]);
} catch (const std::exception& error) {
  std::println(stderr, "{}", error.what());
  return 1;
}
