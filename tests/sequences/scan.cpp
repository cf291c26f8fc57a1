#include "api/support.h"

namespace weft::test {
namespace {

TEST_CASE("a weight's gradient is one product after the loop, and equals that of a C++ loop") {
  manual_seed(1);
  const auto random = [](const Shape& shape) {
    return computed(randn(shape, kFloat64)).requires_grad_();
  };
  const Tensor right = random({3, 3});
  const Tensor left = random({2, 2});
  const Tensor xs = random({5, 2, 3});
  const auto step = [&](const Tensor& h, const Tensor& x) {
    const Tensor next = tanh(left.matmul(linear(h.sin(), right) + x));
    return std::pair(next, next);
  };
  const Tensor start = ones({2, 3}, kFloat64);
  Tensor h = start;
  for (const Tensor& x : xs.unbind()) h = step(h, x).first;
  const Tensors expected = grad({h.sum()}, {left, right, xs});

  const Tensors grads = grad({std::get<0>(scan(step, start, xs)).sum()}, {left, right, xs});
  CHECK(grads[0].value().node->op == graph::Op::kMatmul);
  for (size_t i = 0; i < grads.size(); ++i) CHECK(allclose(grads[i], expected[i], 1e-12, 1e-14));
}

}  // namespace
}  // namespace weft::test
