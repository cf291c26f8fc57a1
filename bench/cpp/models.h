// The larger models of the benchmarks, as a user would write them.
#pragma once

#include <utility>

#include <weft/weft.h>

namespace bench::models {

using weft::Tensor;
namespace nn = weft::nn;

// The hidden state at every step.
struct Gru : nn::Module<Gru> {
  Gru(int64_t inputs, int64_t hidden) : gru(inputs, hidden) {}
  Tensor forward(const Tensor& sequence) const { return std::get<0>(gru(sequence)); }

  nn::GRU gru;
  WEFT_MEMBERS(gru)
};

inline nn::TransformerEncoder encoder(int64_t layers, int64_t width, int64_t heads,
                                      int64_t hidden) {
  return {{width, heads, {.dim_feedforward = hidden, .dropout = 0, .batch_first = true}}, layers};
}

// Classifies a sequence by the mean of its encoded tokens.
struct SequenceClassifier : nn::Module<SequenceClassifier> {
  SequenceClassifier(nn::TransformerEncoder encoder, int64_t width, int64_t classes)
      : encoder(std::move(encoder)), head(width, classes) {}
  Tensor forward(const Tensor& tokens) const { return head(encoder(tokens).mean(1)); }

  nn::TransformerEncoder encoder;
  nn::Linear head;
  WEFT_MEMBERS(encoder, head)
};

inline nn::Sequential alexnet(int64_t classes, double dropout) {
  const auto conv = [](int64_t inputs, int64_t outputs, int64_t stride = 1) {
    return nn::Conv2d(inputs, outputs, 3, {.stride = stride, .padding = 1});
  };
  // clang-format off
  return {conv(3, 64, 2), nn::ReLU(), nn::MaxPool2d(2),
          conv(64, 192),  nn::ReLU(), nn::MaxPool2d(2),
          conv(192, 384), nn::ReLU(),
          conv(384, 256), nn::ReLU(),
          conv(256, 256), nn::ReLU(), nn::MaxPool2d(2),
          nn::AdaptiveAvgPool2d({2, 2}), nn::Flatten(),
          nn::Dropout(dropout), nn::Linear(1024, 4096), nn::ReLU(),
          nn::Dropout(dropout), nn::Linear(4096, 4096), nn::ReLU(),
          nn::Dropout(dropout), nn::Linear(4096, classes)};
  // clang-format on
}

inline nn::Sequential normed_conv(int64_t inputs, int64_t outputs, int64_t size, int64_t stride) {
  return {nn::Conv2d(inputs, outputs, size, {.stride = stride, .padding = size / 2, .bias = false}),
          nn::BatchNorm2d(outputs)};
}

struct ResidualBlock : nn::Module<ResidualBlock> {
  ResidualBlock(int64_t inputs, int64_t outputs)
      : first(normed_conv(inputs, outputs, 3, outputs / inputs)),
        second(normed_conv(outputs, outputs, 3, 1)),
        shortcut(inputs == outputs ? nn::Sequential() : normed_conv(inputs, outputs, 1, 2)) {}
  Tensor forward(const Tensor& x) const { return relu(second(relu(first(x))) + shortcut(x)); }

  nn::Sequential first, second, shortcut;
  WEFT_MEMBERS(first, second, shortcut)
};

inline nn::Sequential resnet18(int64_t classes) {
  // clang-format off
  return {normed_conv(3, 64, 7, 2), nn::ReLU(), nn::MaxPool2d(3, {.stride = 2, .padding = 1}),
          ResidualBlock(64, 64),   ResidualBlock(64, 64),
          ResidualBlock(64, 128),  ResidualBlock(128, 128),
          ResidualBlock(128, 256), ResidualBlock(256, 256),
          ResidualBlock(256, 512), ResidualBlock(512, 512),
          nn::AdaptiveAvgPool2d({1, 1}), nn::Flatten(), nn::Linear(512, classes)};
  // clang-format on
}

}  // namespace bench::models
