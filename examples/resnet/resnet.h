#pragma once

#include <optional>

#include <weft/weft.h>

// ResNet-18. Members are named as in timm and torchvision, so their checkpoints load as they are.

namespace nn = weft::nn;

struct BasicBlock : nn::Module<BasicBlock> {
  nn::Conv2d conv1, conv2;
  nn::BatchNorm2d bn1, bn2;
  std::optional<nn::Sequential> downsample;
  WEFT_MEMBERS(conv1, bn1, conv2, bn2, downsample);

  BasicBlock(int64_t in, int64_t out, int64_t stride)
      : conv1(in, out, 3, {.stride = stride, .padding = 1, .bias = false}),
        conv2(out, out, 3, {.padding = 1, .bias = false}),
        bn1(out),
        bn2(out) {
    if (stride != 1 || in != out) {
      downsample.emplace(nn::Conv2d(in, out, 1, {.stride = stride, .bias = false}),
                         nn::BatchNorm2d(out));
    }
  }

  weft::Tensor forward(const weft::Tensor& x) const {
    const weft::Tensor residual = bn2(conv2(relu(bn1(conv1(x)))));
    return relu(residual + (downsample ? downsample->forward(x) : x));
  }
};

struct ResNet18 : nn::Module<ResNet18> {
  nn::Conv2d conv1{3, 64, 7, {.stride = 2, .padding = 3, .bias = false}};
  nn::BatchNorm2d bn1{64};
  nn::MaxPool2d maxpool{3, {.stride = 2, .padding = 1}};
  nn::Sequential layer1{BasicBlock(64, 64, 1), BasicBlock(64, 64, 1)};
  nn::Sequential layer2{BasicBlock(64, 128, 2), BasicBlock(128, 128, 1)};
  nn::Sequential layer3{BasicBlock(128, 256, 2), BasicBlock(256, 256, 1)};
  nn::Sequential layer4{BasicBlock(256, 512, 2), BasicBlock(512, 512, 1)};
  nn::Linear fc{512, 1000};
  WEFT_MEMBERS(conv1, bn1, maxpool, layer1, layer2, layer3, layer4, fc);

  weft::Tensor forward(const weft::Tensor& images) const {
    const weft::Tensor stem = maxpool(relu(bn1(conv1(images))));
    return fc(layer4(layer3(layer2(layer1(stem)))).mean({2, 3}));
  }
};
