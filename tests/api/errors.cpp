// Mistakes throw `weft::Error`, which names the op and the shapes.

#include "support.h"

namespace weft::test {
namespace {

auto names(const std::string& op, const std::string& first, const std::string& second = "") {
  return Catch::Predicate<Error>([=](const Error& error) {
    const std::string message = error.what();
    return message.starts_with(op + ": ") && message.contains(first) && message.contains(second);
  });
}

#define CHECK_ERROR(call, ...) CHECK_THROWS_MATCHES(call, Error, names(__VA_ARGS__))

TEST_CASE("a wrong shape throws from the call that is wrong") {
  const Tensor a = zeros({2, 3});
  const Tensor b = zeros({4, 5});
  const Tensor image = zeros({1, 3, 8, 8});
  CHECK_ERROR(a + b, "add", "[2, 3]", "[4, 5]");
  CHECK_ERROR(exp(a * 2) / (b - 1), "div", "[2, 3]", "[4, 5]");
  CHECK_ERROR(where(a > 0, a, b), "where", "[2, 3]", "[4, 5]");
  CHECK_ERROR(a.mul_(b), "mul", "[2, 3]", "[4, 5]");
  CHECK_ERROR(a[0].add_(a), "add_", "[2, 3]", "[3]");
  CHECK_ERROR(a.copy_(b), "copy_", "[2, 3]", "[4, 5]");
  CHECK_ERROR(matmul(a, b), "matmul", "[2, 3]", "[4, 5]");
  CHECK_ERROR(nn::Linear(5, 4)(a), "linear", "[2, 3]", "[4, 5]");
  CHECK_ERROR(cat({a, b}), "cat", "[2, 3]", "[4, 5]");
  CHECK_ERROR(a.reshape({4, -1}), "reshape", "[2, 3]", "[4, -1]");
  CHECK_ERROR(a.t().view({6}), "view", "[3, 2]", "[6]");
  CHECK_ERROR(a.expand({4, 3}), "expand", "[2, 3]", "[4, 3]");
  CHECK_ERROR(a.sum(2), "sum", "dimension 2", "[2, 3]");
  CHECK_ERROR(a.softmax(-3), "softmax", "dimension -3", "[2, 3]");
  CHECK_ERROR(a[2], "select", "index 2", "[2, 3]");
  CHECK_ERROR(a.item(), "item", "[2, 3]");
  CHECK_ERROR(layer_norm(a, {5}), "layer_norm", "[2, 3]", "[5]");
  CHECK_ERROR(nn::Conv2d(2, 4, 3)(image), "conv2d", "[1, 3, 8, 8]", "[4, 2, 3, 3]");
  CHECK_ERROR(max_pool2d(image, 9), "max_pool2d", "[1, 3, 8, 8]", "[9, 9]");
  CHECK_ERROR(nn::mse_loss(a, b), "mse_loss", "[2, 3]", "[4, 5]");
  CHECK_ERROR(nn::cross_entropy(a, arange(5)), "cross_entropy", "[2, 3]", "[5]");
  CHECK_ERROR(leaf({1, 2}).backward(), "backward", "[2]");
  CHECK_ERROR(randn({2, -3}), "randn", "[2, -3]");
}

TEST_CASE("a wrong dtype throws from the call that is wrong") {
  const Tensor a = zeros({3});
  const Tensor whole = arange(3);
  CHECK_ERROR(a & whole, "bitwise_and", "float32 [3]", "int64 [3]");
  CHECK_ERROR(matmul(a, whole), "matmul", "float32 [3]", "int64 [3]");
  CHECK_ERROR(whole.mean(), "mean", "int64 [3]");
  CHECK_ERROR(whole.div_(2), "div_", "int64 [3]");
  CHECK_ERROR(a.gather(0, a), "gather", "float32 [3]");
  CHECK_ERROR(whole.data_ptr<float>(), "data_ptr", "float32", "int64");
  CHECK_ERROR(arange(3).requires_grad_(), "requires_grad_", "int64 [3]");
}

TEST_CASE("an index out of range throws at each evaluation, and harms nothing else") {
  const Tensor x = computed(arange(20, kFloat32));
  const Tensor index = computed(arange(20) * 2);
  const Tensor bad = x.gather(0, index);
  CHECK_ERROR(eval(bad), "gather", "out of range", "[20]");
  CHECK_ERROR(bad.sum().item(), "gather", "out of range", "[20]");
  CHECK_ERROR(eval(x.index_select(0, tensor({-1}))), "index_select", "index -1", "[20]");
  CHECK_ERROR(eval(x.scatter_add(0, tensor({INT64_MAX}), x)), "scatter_add", "[20]");
  CHECK(x.sum().item<float>() == 190);
}

TEST_CASE("a tensor too large for memory is an error") {
  CHECK_THROWS_AS(eval(ones({int64_t{1} << 50})), Error);
  CHECK_THROWS_AS(eval(ones({int64_t{1} << 40, int64_t{1} << 40})), Error);
}

}  // namespace
}  // namespace weft::test
