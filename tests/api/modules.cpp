// Modules know their members.

#include "support.h"

namespace weft::test {
namespace {

using Names = std::vector<std::string>;

Names names_of(const nn::ModuleBase& module) {
  Names names;
  for (const auto& [name, parameter] : module.named_parameters()) names.push_back(name);
  return names;
}

struct Block : nn::Module<Block> {
  nn::Linear linear{2, 2, {.bias = false}};
  nn::Dropout drop{0.5};
  Tensor scale = ones({2}, requires_grad());
  WEFT_MEMBERS(linear, drop, scale);
  Tensor forward(const Tensor& x) const { return drop(linear(x)) * scale; }
};

struct Stack : nn::Module<Stack> {
  std::vector<Block> blocks{2};
  nn::Sequential head{nn::Linear(2, 3), nn::ReLU(), nn::Sequential(nn::Linear(3, 1), nn::ReLU())};
  WEFT_MEMBERS(blocks, head);
  Tensor forward(Tensor x) const {
    for (const Block& block : blocks) x = block(x);
    return head(x);
  }
};

struct Tied : nn::Module<Tied> {
  Tied() { second.weight = first.weight; }
  nn::Linear first{1, 1};
  nn::Linear second{1, 1};
  WEFT_MEMBERS(first, second);
};

TEST_CASE("parameters have PyTorch's names and order") {
  CHECK(names_of(nn::Conv2d(1, 2, 3)) == Names{"weight", "bias"});
  CHECK(names_of(nn::ReLU()).empty());
  CHECK(names_of(Stack()) == Names{"blocks.0.scale", "blocks.0.linear.weight", "blocks.1.scale",
                                   "blocks.1.linear.weight", "head.0.weight", "head.0.bias",
                                   "head.2.0.weight", "head.2.0.bias"});
}

TEST_CASE("a shared parameter is listed once, and stays shared when converted") {
  Tied tied;
  CHECK(names_of(tied) == Names{"first.weight", "first.bias", "second.bias"});
  tied.to(kFloat64);
  CHECK(tied.parameters().size() == 3);
  tied.first.weight.detach().fill_(3);
  tied.second.bias.detach().zero_();
  tied.first.bias.detach().zero_();
  tied.second(tied.first(ones({1}, kFloat64))).backward();
  CHECK(values(tied.second.weight.grad()) == Values{6});
}

TEST_CASE("train and eval reach every child") {
  manual_seed(1);
  Stack stack;
  const Tensor x = ones({50, 2});
  const Block& block = stack.blocks[1];
  CHECK_FALSE(equal(block(x), block(x)));
  stack.eval();
  CHECK_FALSE(block.drop.is_training());
  CHECK(equal(block(x), block.linear(x)));
  stack.train();
  CHECK(block.drop.is_training());
}

TEST_CASE("to converts the parameters, and zero_grad drops their gradients") {
  Stack stack;
  const Values before = values(stack.blocks[0].linear.weight);
  stack.blocks[0].scale.requires_grad_(false);
  stack.to(kFloat64);
  CHECK(values(stack.blocks[0].linear.weight) == before);
  CHECK_FALSE(stack.blocks[0].scale.requires_grad());

  stack.blocks[0].scale.requires_grad_();
  stack(ones({2}, kFloat64)).backward();
  for (const Tensor& parameter : stack.parameters()) CHECK(parameter.grad().dtype() == kFloat64);
  stack.zero_grad();
  for (const Tensor& parameter : stack.parameters()) CHECK_FALSE(parameter.grad().defined());
}

TEST_CASE("layers start uniform within 1 / sqrt(fan_in)") {
  manual_seed(2);
  for (const Tensor& weight :
       {nn::Linear(100, 50).weight, nn::Conv2d(8, 50, 5, {.groups = 2}).weight}) {
    CHECK(weight.abs().max().item<double>() == Approx(0.1).epsilon(0.01));
    CHECK(weight.var().item<double>() == Approx(0.01 / 3).epsilon(0.07));
  }
}

}  // namespace
}  // namespace weft::test
