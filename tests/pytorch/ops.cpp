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

Tensor write_diagonal(In x, In y, int64_t offset) {
  const Tensor base = x * 2;
  base.diagonal(offset).mul_(y);
  return base;
}

/// One tensor that shows each part's place, shape and elements.
Tensor weighted(const std::vector<Tensor>& parts) {
  std::vector<Tensor> pieces{tensor({parts.size()})};
  for (int place = 0; In part : parts) {
    pieces.push_back(tensor(part.sizes().vec(), kInt64));
    pieces.push_back(part.flatten() * ++place);
  }
  return cat(pieces);
}

Tensor either(const std::tuple<Tensor, Tensor>& pair, bool second) {
  return second ? std::get<1>(pair) : std::get<0>(pair);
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
#define NAMED(name) OP(name##_method, &Tensor::name)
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
OP(arange, [](Scalar start, Scalar end, Scalar step, TensorOptions options) { return arange(start, end, step, options); })
OP(arange_to, [](double end) { return arange(end); })
OP(eye, [](int64_t rows, int64_t columns, TensorOptions options) { return eye(rows, columns, options); })
OP(bernoulli, [](In p) { return bernoulli(p); })
OP(type_as, [](In x, In other) { return x.type_as(other).detach(); })
FUNCTION(range)
FUNCTION(linspace)
FUNCTION(empty)
FUNCTION(empty_like)
FUNCTION(full_like)
FUNCTION(rand_like)
FUNCTION(randn_like)
METHOD(new_empty)
METHOD(new_zeros)
METHOD(new_ones)
METHOD(new_full)
OP(tensor, [](const std::vector<Scalar>& values, TensorOptions options) { return tensor(values, options); })
METHOD(to)

// Elementwise.
WEFT_UNARY_METHODS(METHOD)
METHOD(isnan)
METHOD(isinf)
METHOD(isfinite)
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
OP(pow, [](In base, Scalar exponent) { return base.pow(exponent); })
OP(pow_of_number, [](Scalar base, In exponent) { return pow(base, exponent); })
OP(pow_tensor, [](In base, In exponent) { return pow(base, exponent); })
METHOD(clamp)
METHOD(masked_fill)
FUNCTION(equal)
FUNCTION(allclose)
METHOD(clamp_min)
METHOD(clamp_max)
METHOD(atan2)
METHOD(lerp)
METHOD(logical_and)
METHOD(logical_or)
METHOD(logical_xor)
METHOD(fmod)
NAMED(mul)
NAMED(eq)
NAMED(ne)
NAMED(lt)
NAMED(le)
NAMED(gt)
NAMED(ge)
NAMED(bitwise_and)
NAMED(bitwise_or)
NAMED(bitwise_xor)
OP(add_scaled, &Tensor::add)
OP(sub_scaled, &Tensor::sub)
OP(div_rounding, &Tensor::div)
OP(floor_divide, [](In a, const Operand& b) { return a.floor_divide(b).detach(); })
BINARY(remainder, a % b)

// In place.
IN_PLACE(remainder_)
IN_PLACE(bitwise_xor_)
IN_PLACE(lt_)
OP(exp_, [](In x) { return x.clone().exp_(); })
OP(abs_, [](In x) { return x.clone().abs_(); })
OP(sign_, [](In x) { return x.clone().sign_(); })
OP(logical_not_, [](In x) { return x.detach().clone().logical_not_(); })
OP(clamp_, [](In x, Scalar min, Scalar max) { return x.clone().clamp_(min, max); })
OP(lerp_, [](In x, In end, Scalar weight) { return x.clone().lerp_(end, weight); })
OP(masked_fill_, [](In x, In mask, Scalar value) { return x.clone().masked_fill_(mask, value); })
OP(triu_, [](In x, int64_t diagonal) { return x.clone().triu_(diagonal); })
OP(index_add_, [](In x, int64_t dim, In index, In source) { return x.clone().index_add_(dim, index, source); })
OP(write_diagonal, &write_diagonal)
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
OP(squeeze, [](In x, int64_t dim) { return x.squeeze(dim); })
OP(squeeze_all, [](In x) { return x.squeeze(); })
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
METHOD(view_as)
METHOD(reshape_as)
METHOD(expand_as)
METHOD(diagonal)
METHOD(diag)
METHOD(repeat)
METHOD(repeat_interleave)
METHOD(roll)
FUNCTION(stack)
FUNCTION(hstack)
FUNCTION(vstack)
FUNCTION(dstack)
FUNCTION(pad)
OP(split, [](In x, int64_t size, int64_t dim) { return weighted(x.split(size, dim)); })
OP(split_with_sizes, [](In x, Ints sizes, int64_t dim) { return weighted(x.split(sizes, dim)); })
OP(chunk, [](In x, int64_t chunks, int64_t dim) { return weighted(x.chunk(chunks, dim)); })
OP(unbind, [](In x, int64_t dim) { return weighted(x.unbind(dim)); })

// Indexing.
METHOD(index_add)
METHOD(nonzero)
FUNCTION(one_hot)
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
METHOD(std)
METHOD(norm)
METHOD(logsumexp)
OP(norm_0, [](In x) { return x.detach().norm(0); })
OP(max, [](In x) { return max(x); })
OP(max_along, [](In x, int64_t dim, bool keep, bool indices) { return either(x.max(dim, keep), indices); })
OP(min, [](In x) { return min(x); })
OP(min_along, [](In x, int64_t dim, bool keep, bool indices) { return either(x.min(dim, keep), indices); })
METHOD(argmax)
METHOD(argmin)
METHOD(cumsum)
METHOD(softmax)
METHOD(log_softmax)
FUNCTION(layer_norm)

// Products and windows.
METHOD(matmul)
METHOD(mm)
METHOD(bmm)
METHOD(mv)
METHOD(dot)
METHOD(outer)
FUNCTION(cdist)
FUNCTION(einsum)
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
