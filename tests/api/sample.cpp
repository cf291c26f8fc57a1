// What a user writes. It must compile as C++20 without warnings; it is never run.

#include <iostream>

#include <weft/weft.h>

using namespace weft;

namespace {

struct Net : nn::Module<Net> {
  nn::Conv2d conv{1, 16, 3, {.stride = 2, .padding = 1}};
  nn::Linear head{int64_t{16} * 14 * 14, 10};
  WEFT_MEMBERS(conv, head);
  Tensor forward(const Tensor& images) { return head(relu(conv(images)).flatten(1)); }
};

}  // namespace

int main() {
  const Tensor images = rand({8, 1, 28, 28});
  const Tensor labels = randint(10, {8});
  const Tensor x = randn({64, 784});
  auto y = tanh(x * 2 + 1);
  std::cout << y.mean().item<float>() << explain(y.sum(1));
  y = where(y > 0, y, 0.5);
  std::cout << y.sum({1}, true) << y.sum({0, 1}) << y.view({-1}).to_vector<double>().size();

  nn::Sequential layers(nn::MaxPool2d(2, {.padding = 1}), nn::ReLU(), nn::Dropout(0.1),
                        nn::Flatten(), nn::Linear(225, 10, {.bias = false}));
  optim::SGD sgd(layers.parameters(), {.lr = 0.1, .momentum = 0.9});
  nn::mse_loss(layers(images), labels, {.reduction = nn::Reduction::kSum}).backward();
  sgd.step();

  Net net;
  optim::Adam adam(net.parameters(), {.lr = 1e-3});
  adam.zero_grad();
  const Tensor loss = nn::cross_entropy(net(images), labels);
  loss.backward();
  adam.step();

  net.eval();
  compile(net, {{"images", {dim("batch"), 1, 28, 28}, kFloat32}}).save("net.so");
}
