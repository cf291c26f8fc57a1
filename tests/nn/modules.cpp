// Modules know their members.

#include <map>
#include <sstream>

#include "api/support.h"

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

struct Mixed : nn::Module<Mixed> {
  nn::Buffer count = zeros({}, kInt64);
  nn::Buffer table{ones({2}), /*persistent=*/false};
  Tensor mask = register_buffer("mask", ones({2}));
  Tensor gain = nn::parameter(ones({2}));
  std::optional<nn::Linear> absent;
  std::optional<nn::BatchNorm1d> norm{2};
  std::map<std::string, std::shared_ptr<nn::PReLU>> heads{{"a", std::make_shared<nn::PReLU>()}};
  WEFT_MEMBERS(count, table, mask, gain, absent, norm, heads);
};

TEST_CASE("buffers, optional members and maps have PyTorch's names and order") {
  const Mixed mixed;
  CHECK(names_of(mixed) == Names{"gain", "norm.weight", "norm.bias", "heads.a.weight"});
  CHECK(mixed.named_buffers(false).keys() == Names{"count", "table", "mask"});
  CHECK(mixed.state_dict().keys() == Names{"gain", "count", "mask", "norm.weight", "norm.bias",
                                           "norm.running_mean", "norm.running_var",
                                           "norm.num_batches_tracked", "heads.a.weight"});
  CHECK_THROWS_WITH(mixed.state_dict()["table"], Catch::Contains("'table'"));
  mixed.to(kFloat64);
  CHECK(mixed.table.dtype() == kFloat64);
  CHECK(mixed.count.dtype() == kInt64);
}

struct Registering : nn::Module<Registering> {
  Registering() {
    register_module("head", head);
    for (const char* name : {"first", "second"})
      drops.push_back(register_module(name, nn::Dropout()));
  }
  nn::Linear head{2, 2};
  std::vector<nn::Dropout> drops;
  Tensor scale = register_parameter("scale", ones({2}));
  Tensor fixed = register_parameter("fixed", ones({2}), /*requires_grad=*/false);
};

TEST_CASE("members that are registered by name survive a copy") {
  auto original = std::make_unique<Registering>();
  Registering copy = *original;
  original.reset();
  copy.head.bias = copy.scale;
  CHECK(names_of(copy) == Names{"scale", "fixed", "head.weight"});
  CHECK(copy.scale.requires_grad());
  CHECK_FALSE(copy.fixed.requires_grad());
  copy.eval();
  CHECK_FALSE(copy.drops[1].is_training());

  CHECK_THROWS_WITH(copy.register_buffer("scale", ones({1})), Catch::Contains("is taken"));
  CHECK_THROWS_WITH(copy.register_module("a.b", nn::ReLU()), Catch::Contains("has a dot"));
  CHECK_THROWS_WITH(copy.register_parameter("n", ones({1}, kInt64)),
                    Catch::Contains("only floats"));
  CHECK_THROWS_WITH(copy.clone(), Catch::Contains("load_state_dict"));
  CHECK(copy.named_modules().size() == 4);
}

TEST_CASE("containers name, find and call their modules") {
  nn::Sequential named{{"fc", nn::Linear(2, 3)},
                       {"act", nn::Functional([](const Tensor& x) { return x.abs(); })}};
  named.push_back(nn::Linear(3, 1, {.bias = false}));
  CHECK(names_of(named) == Names{"fc.weight", "fc.bias", "2.weight"});
  const Tensor x = ones({2});
  CHECK(equal(named(x), named[-1](named.at<nn::Linear>("fc")(x).abs())));
  CHECK_THROWS_WITH(named.at<nn::ReLU>(0), Catch::Contains("Linear is not of the type"));
  CHECK_THROWS_WITH(named[3], Catch::Contains("out of range"));
  CHECK_THROWS_WITH(named.push_back("fc", nn::Identity()), Catch::Contains("is taken"));

  const nn::ModuleList list{nn::CosineSimilarity(0), nn::PReLU(3)};
  CHECK(list.named_parameters()["1.weight"].size(0) == 3);
  CHECK(list.at<nn::CosineSimilarity>(0)(x, x).item<double>() == Approx(1));
  CHECK_THROWS_WITH(list[0](x), Catch::Contains("CosineSimilarity has no forward"));
}

TEST_CASE("apply visits children first, and can freeze some") {
  Stack stack;
  Names visited;
  stack.blocks[0].apply([&](nn::ModuleBase& module) { visited.push_back(module.type_name()); });
  CHECK(visited == Names{"Linear", "Dropout", "Block"});
  stack.apply([](nn::ModuleBase& module) {
    if (const auto* linear = module.as<nn::Linear>()) linear->requires_grad_(false);
  });
  stack(ones({2})).backward();
  for (const auto& [name, parameter] : stack.named_parameters())
    CHECK(parameter.grad().defined() == name.ends_with("scale"));
}

TEST_CASE("a clone has its own tensors and mode, and keeps ties") {
  const Tied tied = Tied().clone();
  CHECK(tied.first.weight.is_same(tied.second.weight));

  const Stack stack;
  Stack copy = stack.clone();
  CHECK(values(copy.parameters().back()) == values(stack.parameters().back()));
  copy.eval();
  for (const Tensor& parameter : copy.parameters()) nn::init::zeros_(parameter);
  for (const nn::ModuleBase* module : stack.modules()) CHECK(module->is_training());
  for (const Tensor& parameter : stack.parameters()) CHECK(parameter.any().item<bool>());
}

TEST_CASE("a saved module loads into the handles, and the dtype, of another") {
  const Mixed source;
  source.children()[0]->as<nn::BatchNorm1d>()->forward(randn({4, 2}));
  std::stringstream file;
  save(source, file);

  const Mixed target;
  target.to(kFloat64);
  const Tensor handle = target.named_buffers()["norm.running_var"];
  load(target, file);
  CHECK(values(handle) == values(source.state_dict()["norm.running_var"]));
  CHECK(handle.dtype() == kFloat64);
  CHECK(target.state_dict()["norm.num_batches_tracked"].item<int>() == 1);
  CHECK(target.gain.requires_grad());

  target.load_state_dict(source.state_dict());
  source.count.add_(1);
  CHECK(target.count.item<int>() == 0);
}

TEST_CASE("a mismatch lists every name, and changes nothing") {
  const Tied tied;
  const Values before = values(tied.first.weight);
  TensorMap given{{"second.weight", full({1, 1}, 7.0)}, {"first.bias", ones({2})}, {"x", ones({})}};
  CHECK_THROWS_WITH(tied.load_state_dict(given),
                    "load_state_dict: the tensors do not fit Tied\n"
                    "  missing: second.bias\n"
                    "  unexpected: x\n"
                    "  misshapen: first.bias is [2], not [1]");
  CHECK_THROWS_AS(tied.load_state_dict(given, {.strict = false}), Error);
  given["first.bias"] = ones({1});
  CHECK_THROWS_AS(tied.load_state_dict(given), Error);
  CHECK(values(tied.first.weight) == before);

  const nn::IncompatibleKeys keys = tied.load_state_dict(given, {.strict = false});
  CHECK(keys.missing_keys == Names{"second.bias"});
  CHECK(keys.unexpected_keys == Names{"x"});
  CHECK(values(tied.first.weight) == Values{7});
}

TEST_CASE("a module prints as a tree") {
  const nn::Sequential net{nn::Conv2d(1, 2, 3, {.stride = 2, .bias = false}), Block()};
  net[0]->requires_grad_(false);
  std::ostringstream text;
  text << net;
  CHECK(text.str() == R"(Sequential(
  (0): Conv2d(1, 2, kernel_size=[3, 3], stride=2, bias=false)
  (1): Block(
    (linear): Linear(2, 2, bias=false)
    (drop): Dropout(p=0.5)
  )
)
24 parameters, 18 frozen)");
}

}  // namespace
}  // namespace weft::test
