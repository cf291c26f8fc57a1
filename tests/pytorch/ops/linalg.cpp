#include "pytorch/table.h"

namespace weft::test {
namespace {

using Number = std::optional<double>;
using Type = std::optional<DType>;
using Text = std::string_view;

// cases/linalg.py explains these.
Tensor eye_for(In x) { return eye(x.size(-2), x.size(-1), x.options()); }
Tensor small(In x) { return x / (x.size(-2) + x.size(-1) + 2); }
Tensor regular(In x) { return x.dim() < 2 ? x : Tensor(small(x) + eye_for(x).flip(0)); }
Tensor dominant(In x) { return small(x) + eye_for(x); }
Tensor separated(In x) {
  return small(x) + eye_for(x) * (arange(x.size(-1), x.options().dtype(kInt64)) + 1);
}

std::tuple<Tensor, Tensor, Tensor> svd_invariants(In x, bool full) {
  const auto [u, s, vh] = linalg_svd(separated(x), full);
  const int64_t k = s.size(-1);
  return {s, u.narrow(-1, 0, k).unsqueeze(-2) * vh.narrow(-2, 0, k).mT().unsqueeze(-3),
          matmul(u.mT(), u).detach().sum() + matmul(vh, vh.mT()).detach().sum()};
}

// clang-format off
OP(linalg_norm, [](In x, Number ord, Ints dims, bool keep, Type dtype) { return linalg_norm(x, ord, dims, keep, dtype); })
OP(linalg_norm_named, [](In x, Text ord, Ints dims, bool keep) { return linalg_norm(x, ord, dims, keep); })
OP(linalg_vector_norm, [](In x, Scalar ord, Ints dims, bool keep) { return linalg_vector_norm(x, ord, dims, keep); })
OP(linalg_count_norm, [](In x) { return linalg_norm(x.detach(), 0); })
OP(linalg_matrix_norm, [](In x, Scalar ord) { return linalg_matrix_norm(x, ord); })
OP(linalg_solve, [](In a, In b, bool left) { return linalg_solve(regular(a), b, left); })
OP(linalg_solve_given, [](In a, In b) { return linalg::solve(a, b); })
OP(linalg_solve_triangular, [](In a, In b, bool upper, bool left, bool unit) { return linalg_solve_triangular(dominant(a), b, upper, left, unit); })
OP(cholesky_solve, [](In b, In factor, bool upper) { return cholesky_solve(b, dominant(factor), upper); })
OP(cholesky_inverse, [](In factor, bool upper) { return cholesky_inverse(upper ? dominant(factor).triu() : dominant(factor).tril(), upper); })
OP(linalg_tensorsolve, [](In a, const Shape& shape, In b, Ints dims) { return linalg_tensorsolve(regular(a).reshape(shape), b, dims); })
OP(linalg_tensorinv, [](In a, const Shape& shape, int64_t ind) { return linalg_tensorinv(regular(a).reshape(shape), ind); })
OP(linalg_lstsq, [](In a, In b, std::optional<Text> driver) { return linalg_lstsq(regular(a), b, {}, driver); })
OP(linalg_inv, [](In a) { return linalg_inv(regular(a)); })
FUNCTION(inverse)
OP(linalg_matrix_power, [](In a, int64_t n) { return linalg_matrix_power(dominant(a), n); })
OP(linalg_det, [](In a) { return linalg_det(regular(a)); })
FUNCTION(det)
OP(linalg_slogdet, [](In a) { return linalg_slogdet(regular(a)); })
FUNCTION(logdet)
OP(linalg_cholesky, [](In a, bool upper) { return linalg_cholesky(dominant(a), upper); })
FUNCTION(cholesky)
OP(linalg_qr, [](In a, Text mode) { return linalg_qr(dominant(a), mode); })
OP(linalg_qr_values, [](In a, Text mode) { return linalg_qr(a.detach(), mode); })
OP(linalg_svd, &svd_invariants)
OP(linalg_svdvals, [](In a) { return linalg_svdvals(a); })
OP(svd, [](In a, bool some, bool vectors) { const auto [u, s, v] = svd(separated(a).detach(), some, vectors); return std::tuple(square(u), s, square(v)); })
OP(linalg_eigh, [](In a, Text uplo) { const auto [w, v] = linalg_eigh(separated(a), uplo); return std::tuple(w, square(v)); })
FUNCTION(linalg_eigvalsh)
OP(linalg_matrix_rank, [](In a, Number atol, Number rtol, bool hermitian) { return linalg_matrix_rank(a, atol, rtol, hermitian); })
OP(linalg_matrix_rank_tol, [](In a, In tol) { return linalg_matrix_rank(a, tol); })
OP(linalg_pinv, [](In a, Number atol, Number rtol, bool hermitian) { return linalg_pinv(separated(a), atol, rtol, hermitian); })
FUNCTION(pinverse)
FUNCTION(linalg_cross)
FUNCTION(cross)
// clang-format on

}  // namespace
}  // namespace weft::test
