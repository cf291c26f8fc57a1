// What depends on telling singular values from zero: ranks, pseudo-inverses and least squares.

#include <limits>

#include "weft/frontend/ops/linalg/matrices.h"

namespace weft {
namespace {

using detail::adjoint_of;

Tensor as_tensor(const TensorOrScalar& value) {
  const Tensor* given = std::get_if<Tensor>(&value);
  return given != nullptr ? given->detach().to(kFloat64)
                          : tensor(std::get<Scalar>(value), detail::unplaced(kFloat64));
}

/// Which of the singular values or eigenvalues of `a` count.
Tensor significant(const Tensor& a, const Tensor& values, const Tolerance& atol,
                   const Tolerance& rtol) {
  const Tensor sizes = abs(values).to(kFloat64);
  if (values.sym_size(-1) == 0) return sizes.to(kBool);
  const double epsilon = a.dtype() == kFloat32 ? std::numeric_limits<float>::epsilon()
                                               : std::numeric_limits<double>::epsilon();
  const Tensor longest(detail::size_value(sym::max(a.sym_size(-2), a.sym_size(-1))));
  const Tensor absolute = as_tensor(atol.value_or(0));
  const Tensor relative =
      rtol ? as_tensor(*rtol) : where(absolute > 0, 0, longest.to(kFloat64) * epsilon);
  return sizes > maximum(absolute, relative * amax(sizes, -1)).unsqueeze(-1);
}

/// `a` is `u diag(values) vh`.
detail::Factors<3> diagonalise(std::string_view op, const Tensor& a, bool hermitian) {
  if (!hermitian) return detail::singular_factors(op, a, detail::SingularVectors::kReduced);
  const auto [values, vectors] = detail::eigen_factors(op, a, "L", true);
  return {vectors, values, adjoint_of(vectors)};
}

/// The gradient of `a` from that of its pseudo-inverse `p`, while its rank stays the same. No
/// product is as large as the square of its height.
Tensor tall_gradient(const Tensor& a, const Tensor& p, const Tensor& grad) {
  const Tensor pt = adjoint_of(p);
  const Tensor inner = matmul(p, adjoint_of(grad));
  const Tensor outside_columns = matmul(adjoint_of(grad) - matmul(a, inner), matmul(p, pt));
  const Tensor outside_rows = inner - matmul(inner, matmul(p, a));
  return outside_columns + matmul(pt, outside_rows - adjoint_of(inner));
}

Tensor pseudo_inverse(const Tensor& a, const detail::Factors<3>& factors, const Tensor& kept) {
  const auto& [u, values, vh] = factors;
  const Tensor scales = where(kept, reciprocal(values), literal(0));
  detail::Value result = matmul(adjoint_of(vh) * scales.unsqueeze(-2), adjoint_of(u)).value();
  const auto pullback = [saved = a.value()](const Tensor& grad, const Tensor& p) {
    const Tensor matrix(saved);
    if (detail::diagonal_length(matrix) == matrix.sym_size(-1))
      return tall_gradient(matrix, p, grad);
    return adjoint_of(tall_gradient(adjoint_of(matrix), adjoint_of(p), adjoint_of(grad)));
  };
  detail::record(result, a.value(), pullback, /*keep_result=*/true);
  return Tensor(std::move(result));
}

}  // namespace

Tensor linalg_matrix_rank(const Tensor& a, const Tolerance& atol, const Tolerance& rtol,
                          bool hermitian) {
  const NoGradGuard no_grad;
  detail::check_matrices("linalg_matrix_rank", a);
  // As in PyTorch, an empty matrix need not be square.
  hermitian = hermitian && detail::diagonal_length(a) != 0;
  const Tensor values = hermitian ? detail::eigen_factors("linalg_matrix_rank", a, "L", false)[0]
                                  : detail::singular_values("linalg_matrix_rank", a);
  return sum(significant(a, values, atol, rtol), -1);
}
Tensor linalg_matrix_rank(const Tensor& a, double atol, bool hermitian) {
  return linalg_matrix_rank(a, atol, 0, hermitian);
}
Tensor linalg_matrix_rank(const Tensor& a, const Tensor& atol, bool hermitian) {
  return linalg_matrix_rank(a, atol, 0, hermitian);
}

Tensor linalg_pinv(const Tensor& a, const Tolerance& atol, const Tolerance& rtol, bool hermitian) {
  const detail::Factors<3> factors = diagonalise("linalg_pinv", a.detach(), hermitian);
  return pseudo_inverse(a, factors, significant(a, factors[1], atol, rtol));
}
Tensor linalg_pinv(const Tensor& a, double rtol, bool hermitian) {
  return linalg_pinv(a, 0, rtol, hermitian);
}
Tensor linalg_pinv(const Tensor& a, const Tensor& rtol, bool hermitian) {
  return linalg_pinv(a, 0, rtol, hermitian);
}

std::tuple<Tensor, Tensor, Tensor, Tensor> linalg_lstsq(const Tensor& a, const Tensor& b,
                                                        std::optional<double> rcond,
                                                        std::optional<std::string_view> driver) {
  constexpr std::string_view kOp = "linalg_lstsq";
  const std::string_view method = driver.value_or("gelsy");
  const bool gives_values = method == "gelsd" || method == "gelss";
  WEFT_CHECK(gives_values || method == "gels" || method == "gelsy", kOp,
             ": the driver must be 'gels', 'gelsy', 'gelsd' or 'gelss', but is '", method, "'");
  detail::check_matrices(kOp, a);
  const bool is_vector = detail::holds_vectors(a, b);
  WEFT_CHECK(b.dim() == a.dim() || b.dim() == a.dim() - 1, kOp, ": shape ", b.sym_sizes(),
             " must have as many dimensions as ", a.sym_sizes(), ", or one fewer");
  const Tensor sides = is_vector ? b.unsqueeze(-1) : b;
  detail::check_system(kOp, a, sides);

  const detail::Factors<3> factors = diagonalise(kOp, a.detach(), false);
  const Tolerance cutoff = method == "gels" ? Tolerance(0) : Tolerance(rcond);
  const Tensor kept = significant(a, factors[1], {}, cutoff);
  const Tensor x = matmul(pseudo_inverse(a, factors, kept), sides);

  // Only tall matrices of full rank have residuals, so finding their shape may evaluate.
  const bool gives_residuals =
      method != "gelsy" && a.size(-2) > a.size(-1) && (method == "gels" || all(kept).item<bool>());
  const Tensor nothing = detail::leading(x.flatten(), -1, 0);
  return {is_vector ? x.squeeze(-1) : x,
          gives_residuals ? sum(square(matmul(a, x) - sides), -2) : nothing,
          method == "gels" ? nothing.to(kInt64) : sum(kept, -1),
          gives_values ? factors[1] : nothing.detach()};
}

}  // namespace weft
