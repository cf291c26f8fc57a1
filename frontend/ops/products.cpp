#include <cmath>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/ops/zero_gradient.h"
#include "weft/frontend/primitives.h"

namespace weft {
namespace {

using detail::Value;

Shape batch_of(const Value& matrices) { return matrices.shape().first(matrices.rank() - 2); }

Value expand_batch(const Value& matrices, const Shape& batch) {
  return detail::expand(matrices, followed_by(batch, matrices.shape().last(2)));
}

void check_ranks(const char* op, const Tensor& a, int64_t a_rank, const Tensor& b, int64_t b_rank) {
  WEFT_CHECK(a.dim() == a_rank && b.dim() == b_rank, op, ": expected ", a_rank, " and ", b_rank,
             " dimensions, got shapes ", a.sym_sizes(), " and ", b.sym_sizes());
}

/// `beta * x + alpha * product`. The product is still wide, so that 16-bit floats round once.
template <class Product>
Tensor add_product(const char* op, const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta,
                   Scalar alpha, Product multiply) {
  detail::check_same_dtype(op, a, b);
  detail::check_same_dtype(op, x, a);
  const DType wide = compute_dtype(x.dtype());
  const Tensor product = multiply(a.to(wide), b.to(wide));
  WEFT_CHECK(detail::broadcast(x.sym_sizes(), product.sym_sizes()) == product.sym_sizes(), op,
             ": cannot add shape ", x.sym_sizes(), " to a product of shape ", product.sym_sizes());
  const auto scaled = [&](const Tensor& term, Scalar factor) -> Tensor {
    if (factor.real() == 0)
      return detail::with_zero_gradient({term}, [&] { return zeros_like(term); });
    return factor.real() == 1 ? term : term * full({}, factor, detail::unplaced(wide));
  };
  return (scaled(x.to(wide), beta) + scaled(product, alpha)).type_as(x);
}

/// `matmul` of operands of one dtype.
Value multiply_values(const Value& a, const Value& b) {
  const auto refusal = [&] {
    return concat("matmul: cannot multiply ", a.dtype(), " shapes ", a.shape(), " and ", b.shape());
  };
  WEFT_CHECK(a.rank() > 0 && b.rank() > 0 && a.dtype() != kBool &&
                 a.shape().back() == b.shape()[std::max<int64_t>(b.rank() - 2, 0)],
             refusal());
  if (a.rank() == 2 && b.rank() == 2) return detail::matmul(a, b);
  // Turned round, the gradient of a shared 16-bit operand is one sum, and rounds once.
  if (a.rank() <= 2 && b.rank() > 2 && a.dtype() != compute_dtype(a.dtype()) && a.tape) {
    const Tensor turned = matmul(Tensor(b).transpose(-2, -1), Tensor(a).t());
    return (a.rank() == 1 ? turned : turned.transpose(-2, -1)).value();
  }

  const SymInt& depth = a.shape().back();
  const Value left = a.rank() == 1 ? detail::reshape(a, {1, depth}) : a;
  const Value right = b.rank() == 1 ? detail::reshape(b, {depth, 1}) : b;
  const std::optional<Shape> batch = detail::broadcast(batch_of(left), batch_of(right));
  WEFT_CHECK(batch, refusal());

  Shape shape = *batch;
  if (a.rank() > 1) shape.push_back(a.shape()[a.rank() - 2]);
  // One tall product serves a whole batch, and so does its gradient.
  const Value product =
      right.rank() == 2
          ? detail::matmul(detail::reshape(left, {element_count(shape), depth}), right)
          : detail::matmul(expand_batch(left, *batch), expand_batch(right, *batch));
  if (b.rank() > 1) shape.push_back(b.shape().back());
  return detail::reshape(product, shape);
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  detail::check_same_dtype("matmul", a, b);
  return Tensor(multiply_values(a.value(), b.value()));
}

Tensor mm(const Tensor& a, const Tensor& b) {
  check_ranks("mm", a, 2, b, 2);
  return matmul(a, b);
}

Tensor bmm(const Tensor& a, const Tensor& b) {
  check_ranks("bmm", a, 3, b, 3);
  WEFT_CHECK(a.sym_size(0) == b.sym_size(0), "bmm: the batches of shapes ", a.sym_sizes(), " and ",
             b.sym_sizes(), " differ");
  return matmul(a, b);
}

Tensor mv(const Tensor& matrix, const Tensor& vector) {
  check_ranks("mv", matrix, 2, vector, 1);
  return matmul(matrix, vector);
}

Tensor dot(const Tensor& a, const Tensor& b) {
  check_ranks("dot", a, 1, b, 1);
  return matmul(a, b);
}

Tensor outer(const Tensor& a, const Tensor& b) {
  check_ranks("outer", a, 1, b, 1);
  return a.unsqueeze(1) * b;
}

Tensor addmm(const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta, Scalar alpha) {
  return add_product("addmm", x, a, b, beta, alpha, mm);
}
Tensor addmv(const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta, Scalar alpha) {
  return add_product("addmv", x, a, b, beta, alpha, mv);
}
Tensor addr(const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta, Scalar alpha) {
  const DType dtype = promote_types(x.dtype(), promote_types(a.dtype(), b.dtype()));
  WEFT_CHECK(is_floating(dtype) || (!beta.isFloatingPoint() && !alpha.isFloatingPoint()),
             "addr: beta and alpha must be integers for tensors of ", dtype);
  // Unlike in its kin, the product keeps its NaNs and the signs of its zeros.
  const auto product = [&](const Tensor& left, const Tensor& right) -> Tensor {
    return outer(left * full({}, alpha, detail::unplaced(left.dtype())), right);
  };
  const bool ignores_x = beta.real() == 0;
  const Tensor start =
      ignores_x ? detail::with_zero_gradient({x}, [&] { return full_like(x, -0.0); }) : x;
  return add_product("addr", start.to(dtype), a.to(dtype), b.to(dtype), ignores_x ? 1 : beta, 1,
                     product);
}
Tensor baddbmm(const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta, Scalar alpha) {
  return add_product("baddbmm", x, a, b, beta, alpha, bmm);
}
Tensor addbmm(const Tensor& x, const Tensor& a, const Tensor& b, Scalar beta, Scalar alpha) {
  return add_product("addbmm", x, a, b, beta, alpha, [&](const Tensor& left, const Tensor& right) {
    const Tensor products = bmm(left, right);
    // PyTorch converts `beta` to the dtype only when there is a product to add.
    WEFT_CHECK(products.sym_size(0) != 0 || x.is_floating_point() || !beta.isFloatingPoint() ||
                   beta.real() == 0,
               "addbmm: with an empty batch, beta must be an integer for tensors of ", x.dtype());
    return products.sum(0, false, left.dtype());
  });
}

Tensor cdist(const Tensor& a, const Tensor& b, double p, std::optional<int64_t> compute_mode) {
  const int64_t mode = compute_mode.value_or(0);
  WEFT_CHECK(mode >= 0 && mode <= 2, "cdist: the compute mode must be 0, 1 or 2, not ", mode);
  detail::check_floating("cdist", a);
  detail::check_same_dtype("cdist", a, b);
  WEFT_CHECK(a.dim() >= 2 && b.dim() >= 2 && a.sym_size(-1) == b.sym_size(-1) &&
                 detail::broadcast(batch_of(a.value()), batch_of(b.value())),
             "cdist: the rows of shapes ", a.sym_sizes(), " and ", b.sym_sizes(), " do not match");
  WEFT_CHECK(p >= 0, "cdist: the order must not be negative, but is ", p);
  const Tensor differences = a.unsqueeze(-2) - b.unsqueeze(-3);
  if (!std::isinf(p)) return norm(differences, p, -1);
  // Unlike in `norm`, each of several largest differences gets the whole gradient.
  const Tensor lengths = abs(differences);
  return detail::with_gradient(
      lengths, [p](const Tensor& v) { return norm(v, p, -1); },
      [lengths](const Tensor& grad, const Tensor& largest) -> Tensor {
        return where(lengths == largest.unsqueeze(-1), grad.unsqueeze(-1), literal(0));
      });
}

Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  detail::check_same_dtype("linear", input, weight);
  const Value x = input.value();
  const Value w = weight.value();
  WEFT_CHECK(
      x.rank() >= 1 && (w.rank() == 1 || w.rank() == 2) && x.shape().back() == w.shape().back(),
      "linear: an input of shape ", x.shape(), " does not match a weight of shape ", w.shape());
  Value product = multiply_values(x, w.rank() == 1 ? w : detail::permute(w, {1, 0}));
  if (!bias.defined()) return Tensor(std::move(product));
  detail::check_same_dtype("linear", input, bias);
  Value b = bias.value();
  WEFT_CHECK(std::ranges::ends_with(product.shape(), b.shape()) ||
                 detail::broadcast(product.shape(), b.shape()) == product.shape(),
             "linear: a bias of shape ", b.shape(), " does not match a weight of shape ",
             w.shape());
  using Sum = detail::Term<ScalarOp::kAdd, Value, Value>;
  return Expression<Sum>(std::in_place, std::move(product), std::move(b));
}

}  // namespace weft
