// Tensors on a GPU. These run on the simulator, and on hardware from the GPU bundle.

#include <thread>

#include "api/support.h"

namespace weft::test {
namespace {

using Catch::Contains;

TEST_CASE("tensors move to the GPU and back, with their gradients") {
  REQUIRE(cuda::is_available());
  const Tensor x = leaf({1, 2, 3});
  const Tensor y = x.cuda() * x.to(kCUDA, kFloat64) + tensor(1.0);
  CHECK(y.device() == Device("cuda:0"));
  CHECK(values(y) == Values{2, 5, 10});
  CHECK(y[2].item<double>() == 10);
  y.cpu().sum().backward();
  CHECK(x.grad().is_cpu());
  CHECK(values(x.grad()) == Values{2, 4, 6});
  CHECK(Catch::Detail::stringify(arange(2, kCUDA)) == "tensor([0, 1], device='cuda:0')");
}

TEST_CASE("mixing devices names both") {
  const Tensor there = ones({2, 2}, kCUDA);
  const Tensor here = ones({2, 2});
  const auto names_both = Contains("[2, 2] on cuda:0 and [2, 2] on cpu");
  CHECK_THROWS_WITH(there + here, names_both && Contains("add"));
  CHECK_THROWS_WITH(here.matmul(there), names_both && Contains("matmul"));
  CHECK_THROWS_WITH(there.gather(0, here.to(kInt64)), names_both);
  CHECK_THROWS_WITH(there.to("cuda:1"), Contains("CUDA_VISIBLE_DEVICES"));
  CHECK_THROWS_WITH((there.accessor<float, 2>()), Contains("cpu()"));
}

TEST_CASE("writes keep a tensor on its device") {
  const Tensor table = zeros({8, 2}, kCUDA);
  table[1] = floats({1, 2});
  table[2][0] = 5;
  table.index_put_({tensor({3})}, 7);
  CHECK(values(table.sum({0})) == Values{13, 9});
  CHECK(values(zeros({8, 2}).copy_(table)[1]) == Values{1, 2});
  CHECK((table.fill_(2) + ones({2}, kCUDA)).is_cuda());
}

TEST_CASE("an upload larger than the staging memory arrives whole") {
  Tensor host = computed(arange(3'000'000, kInt32));
  const Tensor there = host.cuda();
  host.zero_();
  eval(host);
  CHECK(there.cpu().equal(arange(3'000'000, kInt32)));
}

TEST_CASE("the GPU's own memory goes out and in without a copy") {
  const Tensor owner = ones({4}, kCUDA);
  const Tensor alias = fromDLPack(toDLPack(owner));
  CHECK(alias.is_cuda());
  alias.slice(0, 2).mul_(3);
  CHECK(values(owner) == Values{1, 1, 3, 3});
}

TEST_CASE("a bad index is an error that changes nothing") {
  const Tensor table = computed(ones({8}, kCUDA));
  const Tensor next = table + table.index_select(0, tensor({3, 11}, kCUDA)).sum();
  CHECK_THROWS_WITH(eval_updates({{table, next}}), Contains("index_select") && Contains("11"));
  CHECK(table.sum().item<double>() == 8);
}

TEST_CASE("uniform draws have the CPU's bits") {
  const auto draw = [](Device device) {
    manual_seed(4);
    return values(rand({1000}, device));
  };
  CHECK(draw(kCUDA) == draw(kCPU));
}

TEST_CASE("loops, sizes from data and factorisations run on the GPU") {
  const Tensor xs = tensor({1.0, 2.0, 3.0}, kCUDA).requires_grad_();
  const auto [product, prefixes] =
      scan([](const Tensor& h, const Tensor& x) { return std::pair(h * x, h + zeros_like(h)); },
           ones({}, kCUDA), xs);
  product.backward();
  CHECK(values(prefixes) == Values{1, 1, 2});
  CHECK(values(xs.grad()) == Values{6, 3, 2});
  CHECK(values(xs.masked_select(xs > 1)) == Values{2, 3});
  const Tensor inverse = linalg_inv(diag(xs.detach().slice(0, 0, 2)));
  CHECK(inverse.is_cuda());
  CHECK(values(inverse) == Values{1, 0, 0, 0.5});
}

TEST_CASE("threads share the GPU") {
  std::array<double, 4> totals{};
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; ++i)
      threads.emplace_back([&, i] { totals[i] = (ones({100}, kCUDA) * i).sum().item<double>(); });
  }
  CHECK(totals == std::array<double, 4>{0, 100, 200, 300});
}

struct SmallConvNet : nn::Module<SmallConvNet> {
  nn::Conv2d conv{3, 4, 3, {.stride = 2}};
  nn::Dropout drop;
  nn::Linear hidden{676, 32}, head{32, 10};
  WEFT_MEMBERS(conv, drop, hidden, head);
  Tensor forward(const Tensor& x) { return head(relu(hidden(drop(relu(conv(x))).flatten(1)))); }
};

TEST_CASE("a convolutional net trains as it does on the CPU") {
  const auto train = [](Device device, auto wrap) {
    manual_seed(0);
    SmallConvNet net;
    net.to(device);
    optim::Adam adam(net.parameters(), {.lr = 3e-3});
    const Tensor images = computed(rand({64, 3, 28, 28}) - 0.5).to(device);
    const Tensor labels = computed(randint(10, {64})).to(device);
    const auto step = wrap([&] {
      adam.zero_grad();
      Tensor loss = nn::cross_entropy(net(images), labels);
      loss.backward();
      adam.step();
      return loss;
    });
    Values losses(10);
    for (double& loss : losses) loss = step().template item<double>();
    return losses;
  };
  const Values expected = train(kCPU, [](auto step) { return step; });
  const Values losses = GENERATE(false, true) ? train(kCUDA, [](auto step) { return jit(step); })
                                              : train(kCUDA, [](auto step) { return step; });
  CHECK(losses.back() < 0.9 * losses.front());
  CHECK_THAT(losses, Catch::Approx(expected).epsilon(1e-4));
}

}  // namespace
}  // namespace weft::test
