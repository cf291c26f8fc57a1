#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"

namespace weft {
namespace {

using detail::Value;

Shape batch_of(const Value& matrices) {
  return std::span(matrices.shape().data(), matrices.shape().size() - 2);
}

Shape appended(Shape shape, std::span<const SymInt> sizes) {
  shape.insert(shape.end(), sizes.begin(), sizes.end());
  return shape;
}

Value expand_batch(const Value& matrices, const Shape& batch) {
  return detail::expand(
      matrices,
      appended(batch, std::span(matrices.shape().data(), matrices.shape().size()).last(2)));
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  detail::check_same_dtype("matmul", a, b);
  const auto refusal = [&] {
    return concat("matmul: cannot multiply ", a.dtype(), " shapes ", a.sym_sizes(), " and ",
                  b.sym_sizes());
  };
  WEFT_CHECK(a.dim() > 0 && b.dim() > 0 && a.dtype() != kBool &&
                 a.sym_size(-1) == b.sym_size(b.dim() == 1 ? 0 : -2),
             refusal());

  const SymInt depth = a.sym_size(-1);
  const Value left = a.dim() == 1 ? detail::reshape(a.value(), {1, depth}) : a.value();
  const Value right = b.dim() == 1 ? detail::reshape(b.value(), {depth, 1}) : b.value();
  const std::optional<Shape> batch = detail::broadcast(batch_of(left), batch_of(right));
  WEFT_CHECK(batch, refusal());

  Shape shape = *batch;
  if (a.dim() > 1) shape.push_back(a.sym_size(-2));
  // One tall product serves a whole batch, and so does its gradient.
  const Value product =
      right.rank() == 2
          ? detail::matmul(detail::reshape(left, {element_count(shape), depth}), right)
          : detail::matmul(expand_batch(left, *batch), expand_batch(right, *batch));
  if (b.dim() > 1) shape.push_back(b.sym_size(-1));
  return Tensor(detail::reshape(product, shape));
}

Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  detail::check_same_dtype("linear", input, weight);
  WEFT_CHECK(input.dim() >= 1 && (weight.dim() == 1 || weight.dim() == 2) &&
                 input.sym_size(-1) == weight.sym_size(-1),
             "linear: an input of shape ", input.sym_sizes(), " does not match a weight of shape ",
             weight.sym_sizes());
  Tensor product =
      matmul(input, weight.dim() == 1 ? weight : Tensor(detail::permute(weight.value(), {1, 0})));
  if (!bias.defined()) return product;
  detail::check_same_dtype("linear", input, bias);
  WEFT_CHECK(detail::broadcast(product.sym_sizes(), bias.sym_sizes()) == product.sym_sizes(),
             "linear: a bias of shape ", bias.sym_sizes(), " does not match a weight of shape ",
             weight.sym_sizes());
  return product + bias;
}

}  // namespace weft
