// Each op as Weft computes it. cases/ has a row of the same name.

#include <catch2/catch.hpp>

#include "compare.h"

namespace weft::test {
namespace {

using In = const Tensor&;
using Ints = const IntList&;

/// Calls `op` with each operand as the tensor or the number that it is.
template <class Op>
auto on_operands(Op op) {
  return [op](const Operand& a, const Operand& b) -> Tensor {
    if (const Scalar* number = std::get_if<Scalar>(&a)) return op(*number, std::get<Tensor>(b));
    return std::visit([&](const auto& other) -> Tensor { return op(std::get<Tensor>(a), other); },
                      b);
  };
}

template <class Layer>
Tensor through(Layer layer, In x, In weight, In bias) {
  CHECK(layer.weight.sizes() == weight.sizes());
  CHECK(layer.bias.defined() == bias.defined());
  layer.weight = weight;
  layer.bias = bias;
  return layer(x);
}

Tensor linear_layer(In x, In weight, In bias) {
  return through(nn::Linear(weight.size(1), weight.size(0), {.bias = bias.defined()}), x, weight,
                 bias);
}

Tensor conv_layer(In x, In weight, In bias, Ints stride, Ints padding, Ints dilation,
                  int64_t groups) {
  return through(nn::Conv2d(x.size(-3), weight.size(0), {weight.size(2), weight.size(3)},
                            {stride, padding, dilation, groups, bias.defined()}),
                 x, weight, bias);
}

Tensor sequential(In x) {
  nn::Sequential layers(nn::ReLU(), nn::MaxPool2d(2), nn::Dropout(), nn::Flatten());
  layers.eval();
  return layers(x);
}

template <class Optimizer>
Tensor train(In first, In second, const decltype(Optimizer::options)& options) {
  const Tensor a = first.detach().clone().requires_grad_();
  const Tensor b = second.detach().clone().requires_grad_();
  Optimizer stepper({a, b}, options);
  for (int step = 0; step < 5; ++step) {
    stepper.zero_grad();
    (a * a * (step < 2 ? b.detach() : b)).sum().backward();
    stepper.step();
    stepper.options.lr *= 0.9;
  }
  return cat({a, b}).detach();
}

Tensor write_through_views(In x, In y) {
  const Tensor base = x * 2;
  const Tensor column = base.t()[1];
  base[0] = y;
  column.add_(base[1][0].clone());
  base.slice(1, {}, {}, 2).mul_(3);
  return base * column.unsqueeze(1);
}

std::vector<std::string>& tested_ops() {
  static std::vector<std::string> names;
  return names;
}

#define OP(name, ...)                                                            \
  [[maybe_unused]] const auto& listed_##name = tested_ops().emplace_back(#name); \
  TEST_CASE(#name) { compare(#name, __VA_ARGS__); }
#define FUNCTION(name) OP(name, &weft::name)
#define METHOD(name) OP(name, &Tensor::name)
#define BINARY(name, formula) \
  OP(name, on_operands([](const auto& a, const auto& b) { return formula; }))
#define IN_PLACE(name)                                                                    \
  OP(name, [](In x, const Operand& other) {                                               \
    return std::visit([&](const auto& b) -> Tensor { return x.clone().name(b); }, other); \
  })

// clang-format off

// Creation and conversion.
FUNCTION(full)
FUNCTION(zeros)
FUNCTION(ones)
FUNCTION(zeros_like)
FUNCTION(ones_like)
OP(arange, [](int64_t start, int64_t end, int64_t step, TensorOptions options) { return arange(start, end, step, options); })
OP(tensor, [](const std::vector<Scalar>& values, TensorOptions options) { return tensor(values, options); })
METHOD(to)

// Elementwise.
WEFT_UNARY_METHODS(METHOD)
FUNCTION(logical_not)
OP(isnan, [](In x) { return isnan(x); })
FUNCTION(gelu)
BINARY(add, a + b)
BINARY(sub, a - b)
BINARY(mul, a * b)
BINARY(div, a / b)
BINARY(maximum, maximum(a, b))
BINARY(minimum, minimum(a, b))
BINARY(bitwise_and, a & b)
BINARY(bitwise_or, a | b)
BINARY(bitwise_xor, a ^ b)
BINARY(eq, a == b)
BINARY(ne, a != b)
BINARY(lt, a < b)
BINARY(le, a <= b)
BINARY(gt, a > b)
BINARY(ge, a >= b)
OP(where, [](In condition, const Operand& a, const Operand& b) {
  return std::visit([&](const auto&... choices) -> Tensor { return where(condition, choices...); }, a, b);
})
METHOD(pow)
OP(pow_tensor, [](In base, In exponent) { return pow(base, exponent); })
METHOD(clamp)
METHOD(masked_fill)
FUNCTION(equal)
FUNCTION(allclose)

// In place.
IN_PLACE(add_)
IN_PLACE(sub_)
IN_PLACE(mul_)
IN_PLACE(div_)
OP(copy_, [](In x, In source) { return x.clone().copy_(source); })
OP(fill_, [](In x, Scalar value) { return x.clone().fill_(value); })
OP(write_through_views, &write_through_views)

// Views and rearrangements.
METHOD(reshape)
METHOD(view)
METHOD(flatten)
METHOD(squeeze)
METHOD(unsqueeze)
METHOD(permute)
METHOD(transpose)
METHOD(t)
METHOD(narrow)
METHOD(slice)
METHOD(select)
METHOD(expand)
METHOD(unfold)
METHOD(clone)
METHOD(contiguous)
METHOD(is_contiguous)
METHOD(flip)
FUNCTION(cat)
FUNCTION(constant_pad_nd)
METHOD(tril)
METHOD(triu)

// Indexing.
METHOD(gather)
METHOD(index_select)
METHOD(scatter_add)
METHOD(masked_select)

// Along axes.
METHOD(sum)
METHOD(mean)
METHOD(amax)
METHOD(amin)
METHOD(any)
METHOD(all)
METHOD(var)
METHOD(max)
METHOD(min)
METHOD(argmax)
METHOD(argmin)
METHOD(cumsum)
METHOD(softmax)
METHOD(log_softmax)
FUNCTION(layer_norm)

// Products and windows.
METHOD(matmul)
FUNCTION(linear)
FUNCTION(conv2d)
FUNCTION(max_pool2d)
FUNCTION(dropout)

// Layers, losses and optimisers.
OP(Linear, &linear_layer)
OP(Conv2d, &conv_layer)
OP(MaxPool2d, [](In x, Ints size, Ints stride, Ints padding, Ints dilation) { return nn::MaxPool2d(size, {stride, padding, dilation})(x); })
OP(Flatten, [](In x, int64_t start, int64_t end) { return nn::Flatten({start, end})(x); })
OP(Sequential, &sequential)
OP(mse_loss, [](In x, In target, nn::Reduction mode) { return nn::mse_loss(x, target, {mode}); })
OP(cross_entropy, [](In x, In target, int64_t ignored, nn::Reduction mode) { return nn::cross_entropy(x, target, {ignored, mode}); })
OP(SGD, [](In a, In b, double lr, double momentum, double dampening, double decay, bool nesterov) {
  return train<optim::SGD>(a, b, {lr, momentum, dampening, decay, nesterov});
})
OP(Adam, [](In a, In b, double lr, double beta1, double beta2, double eps, double decay) {
  return train<optim::Adam>(a, b, {lr, {beta1, beta2}, eps, decay});
})

// clang-format on

TEST_CASE("every recorded op has a row") {
  CHECK_THAT(tested_ops(), Catch::UnorderedEquals(recorded_ops()));
}

}  // namespace
}  // namespace weft::test
