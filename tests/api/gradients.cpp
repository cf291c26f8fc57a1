// grad(), second derivatives, hooks and gradients of the user's own.

#include <cmath>

#include "api/support.h"

namespace weft::test {
namespace {

using autograd::AutogradContext;
using autograd::variable_list;
using Catch::Contains;

TEST_CASE("grad returns gradients and leaves grad() alone") {
  const Tensor x = leaf({1, 2});
  const Tensor y = leaf({3, 4});
  const Tensor middle = x * y;
  const variable_list grads = grad({(middle * middle).sum()}, {x, middle});
  CHECK(values(grads[0]) == Values{18, 64});
  CHECK(values(grads[1]) == Values{6, 16});
  CHECK_FALSE(x.grad().defined());
  CHECK_FALSE(y.grad().defined());
}

TEST_CASE("grad of several outputs, with weights") {
  const Tensor x = leaf({1, 2});
  const Tensor doubled = x * 2;
  CHECK(values(grad({doubled, doubled * x}, {x}, {floats({1, 10}), floats({1, 1})})[0]) ==
        Values{6, 28});
}

TEST_CASE("an unused input is an error unless it is allowed") {
  const Tensor x = leaf({1});
  const Tensor unused = leaf({1});
  CHECK_THROWS_WITH(grad({x * 2}, {x, unused}), Contains("input 1") && Contains("allow_unused"));
  CHECK_FALSE(grad({x * 2}, {x, unused}, {}, {}, false, true)[1].defined());
}

TEST_CASE("grad uses up only the graph between its outputs and inputs") {
  const Tensor x = leaf({3});
  const Tensor middle = x * x;
  CHECK(values(grad({middle * middle}, {middle})[0]) == Values{18});
  middle.backward();
  CHECK(values(x.grad()) == Values{6});
  const Tensor later = middle + 1;
  CHECK(values(grad({later * later}, {later})[0]) == Values{20});
  CHECK_THROWS_WITH(grad({later}, {x}), Contains("retain_graph"));
}

TEST_CASE("a graph that saves nothing can be used again") {
  const Tensor x = leaf({1, 2});
  const Tensor total = (x + 1).sum();
  total.backward();
  total.backward();
  CHECK(values(x.grad()) == Values{2, 2});
}

TEST_CASE("a view has a gradient of its own") {
  const Tensor x = leaf({1, 2, 3, 4});
  const Tensor view = x.view({2, 2});
  view.retain_grad();
  const Tensor loss = (view * view).sum() + view.view({4})[0] + x.sum() * 100;
  CHECK(values(grad({loss}, {view}, {}, true)[0]) == Values{3, 4, 6, 8});
  loss.backward();
  CHECK(values(view.grad()) == Values{3, 4, 6, 8});
  CHECK(values(x.grad()) == Values{103, 104, 106, 108});
}

TEST_CASE("retain_grad follows a tensor and its views through writes") {
  const Tensor y = leaf({1, 2}) * 2;
  const Tensor view = y.view({2, 1});
  y.retain_grad();
  view.retain_grad();
  y.mul_(3);
  (view * 5).sum().backward();
  CHECK(values(y.grad()) == Values{5, 5});
  CHECK(values(view.grad()) == Values{5, 5});
}

TEST_CASE("zeros leave the second derivatives of norms and determinants finite") {
  const Tensor x = leaf({0, 0, 0, 4});
  const auto curvature = [&](const Tensor& y) {
    return values(grad({grad({y.square().sum()}, {x}, {}, {}, true)[0].sum()}, {x})[0]);
  };
  const Tensor rows = x.view({2, 2});
  CHECK(curvature(rows.norm(2, {1})) == Values{0, 0, 2, 2});
  CHECK(curvature(rows.norm(0.5, {1})) == Values{0, 0, 0, 2});
  CHECK(curvature(rows.det()) == Values{0, 0, 0, 0});
}

TEST_CASE("a hook may register others, for later passes") {
  const Tensor x = leaf({1});
  const auto doubled = [](const Tensor& grad) -> Tensor { return grad * 2; };
  x.register_hook([&](const Tensor& grad) {
    for (int i = 0; i < 9; ++i) x.register_hook(doubled);
    return grad;
  });
  x.register_hook(doubled);
  x.backward();
  CHECK(values(x.grad()) == Values{2});
}

TEST_CASE("a hook sees the whole gradient once, and may replace it") {
  const Tensor x = leaf({1, 2});
  const Tensor middle = x * 3;
  int calls = 0;
  middle.register_hook([&](const Tensor& grad) -> Tensor { return ++calls, grad * 10; });
  (middle + middle).sum().backward();
  CHECK(calls == 1);
  CHECK(values(x.grad()) == Values{60, 60});
}

TEST_CASE("third derivatives") {
  const Tensor x = leaf({2});
  Tensor slope = x.pow(4);
  for (const double expected : {32, 48, 48}) {
    slope = grad({slope}, {x}, {}, {}, true)[0];
    CHECK(slope.item<double>() == expected);
  }
}

TEST_CASE("second derivatives agree with differences of first ones") {
  manual_seed(3);
  const Tensor w = computed(randn({4, 4}, kFloat64));
  const Tensor filter = computed(randn({2, 1, 3, 3}, kFloat64));
  const Tensor index = tensor({2, 0, 2});
  const std::vector<std::function<Tensor(const Tensor&)>> functions{
      [&](const Tensor& x) -> Tensor { return tanh(x.matmul(w).matmul(x)); },
      [&](const Tensor& x) -> Tensor { return softmax(x, 1) * w + log_softmax(x, 0) * x; },
      [&](const Tensor& x) -> Tensor { return sigmoid(x) * gelu(x) / (exp(x) + rsqrt(x * x + 1)); },
      [&](const Tensor& x) -> Tensor {
        return layer_norm(x, {4}) * w + x.std({1}, true, true) + x.norm();
      },
      [&](const Tensor& x) -> Tensor {
        return x.cumsum(1).index_select(0, index).square() * x.amax({0});
      },
      [&](const Tensor& x) -> Tensor {
        return conv2d(x.view({1, 1, 4, 4}), filter * x[0][0]).square();
      },
      [&](const Tensor& x) -> Tensor {
        return max_pool2d(x.view({1, 1, 4, 4}).square(), 2).square();
      },
      [&](const Tensor& x) -> Tensor { return nn::cross_entropy(x.slice(0, 1), index); },
  };
  const size_t which = GENERATE(Catch::Generators::range(0, 8));
  CAPTURE(which);
  const auto slope_at = [&](const Tensor& x) {
    return grad({functions[which](x).sum()}, {x}, {}, {}, true)[0];
  };
  const auto as_leaf = [](const Tensor& x) { return computed(x.detach()).requires_grad_(); };

  const Tensor x = as_leaf(randn({4, 4}, kFloat64));
  const Tensor direction = computed(randn({4, 4}, kFloat64));
  const Tensor curvature = grad({slope_at(x)}, {x}, {direction})[0];
  constexpr double kStep = 1e-5;
  const Tensor ahead = computed(slope_at(as_leaf(x + direction * kStep)).detach());
  const Tensor behind = computed(slope_at(as_leaf(x - direction * kStep)).detach());
  CHECK(allclose(curvature, (ahead - behind) / (2 * kStep), 1e-6, 1e-6));
}

/// Rounds, but passes on the gradient, scaled.
struct StraightThrough : autograd::Function<StraightThrough> {
  static Tensor forward(AutogradContext* context, const Tensor& x, double scale) {
    context->saved_data["scale"] = scale;
    return x.round();
  }
  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    return {grads[0] * context->saved_data["scale"].toDouble(), Tensor()};
  }
};

struct ExpAndProduct : autograd::Function<ExpAndProduct> {
  static variable_list forward(AutogradContext* context, const Tensor& a, const Tensor& b) {
    const Tensor power = exp(a);
    context->save_for_backward({a, b, power});
    return {power, a * b};
  }
  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    const variable_list saved = context->get_saved_variables();
    return {grads[0] * saved[2] + grads[1] * saved[1], grads[1] * saved[0]};
  }
};

struct Forgetful : autograd::Function<Forgetful> {
  static Tensor forward(AutogradContext*, const Tensor& x) { return x * 2; }
  static variable_list backward(AutogradContext*, const variable_list&) { return {ones({3})}; }
};

TEST_CASE("a gradient of the user's own") {
  const Tensor x = leaf({0.25, 1.75});
  const Tensor y = StraightThrough::apply(x, 3.0);
  CHECK(values(y) == Values{0, 2});
  y.sum().backward();
  CHECK(values(x.grad()) == Values{3, 3});
  CHECK_THROWS_WITH(Forgetful::apply(x).sum().backward(), Contains("[3]") && Contains("[2]"));
}

TEST_CASE("a function with several results broadcasts, and has second derivatives") {
  const Tensor a = leaf({0, 0});
  const Tensor b = leaf({5});
  ExpAndProduct::apply(a + 1, b)[1].sum().backward();
  CHECK(values(a.grad()) == Values{5, 5});
  CHECK(values(b.grad()) == Values{2});

  const Tensor slope = grad({ExpAndProduct::apply(a * 2, b)[0].sum()}, {a}, {}, {}, true)[0];
  CHECK(values(grad({slope.sum()}, {a})[0]) == Values{4, 4});
}

}  // namespace
}  // namespace weft::test
