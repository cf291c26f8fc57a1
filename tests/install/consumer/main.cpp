#include <iostream>

#include <weft/weft.h>

using namespace weft;

struct Scale : nn::Module<Scale> {
  Tensor weight = ones({1}, requires_grad());
  WEFT_MEMBERS(weight)

  Tensor forward(const Tensor& x) const { return x * weight; }
};

int main() {
  const Tensor x = tensor({1.0, 2.0, 3.0, 4.0});
  std::cout << "value " << (x * 2 + 1).mean().item<float>() << '\n';

  Scale scale;
  optim::SGD sgd(scale.parameters(), {.lr = 0.02});
  scale(x).sum().backward();
  sgd.step();
  std::cout << "weight " << scale.weight.item<float>() << '\n';

  try {
    matmul(x, ones({3}));
  } catch (const Error&) {
    std::cout << "caught weft::Error\n";
  }
}
