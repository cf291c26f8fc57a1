// Cholesky, QR, singular-value and symmetric eigenvalue factorisations, with their gradients.

#include "weft/frontend/ops/linalg/lapack_call.h"
#include "weft/frontend/ops/linalg/matrices.h"

namespace weft {
namespace {

using detail::adjoint_of;
using detail::Factors;
using detail::leading;
using detail::SingularVectors;

/// Workspace for each row and column beyond LAPACK's minimum, so that it works in blocks.
constexpr int64_t kBlock = 64;
/// And for the triangular factor of one block of reflectors.
constexpr int64_t kBlockFactor = kBlock * (kBlock + 1);

constexpr std::string_view kNoConvergence =
    "the algorithm failed to converge: the matrix has non-finite values or is ill-conditioned";

Tensor antisymmetric(const Tensor& x) { return x - adjoint_of(x); }
Tensor mirror_lower(const Tensor& x) { return x.tril() + adjoint_of(x.tril(-1)); }
/// `x` times the inverse of the transpose of `upper`.
Tensor over_adjoint(const Tensor& x, const Tensor& upper) {
  return linalg_solve_triangular(adjoint_of(upper), x, /*upper=*/false, /*left=*/false);
}

/// `values[j] - values[i]` at (i, j), and ones on the diagonal.
Tensor gaps(const Tensor& values) {
  return where(detail::diagonal_mask(values.sym_size(-1)), literal(1),
               values.unsqueeze(-2) - values.unsqueeze(-1));
}

Tensor cholesky_gradient(const Tensor& grad, const Tensor& lower) {
  const Tensor upper = adjoint_of(lower);
  const Tensor middle = mirror_lower(matmul(upper, grad)) * literal(0.5);
  return over_adjoint(linalg_solve_triangular(upper, middle, /*upper=*/true), upper);
}

Tensor qr_gradient(size_t which, const Tensor& grad, const Factors<2>& factors) {
  const auto& [q, r] = factors;
  const bool is_q = which == 0;
  const Tensor mixed = is_q ? matmul(adjoint_of(q), grad) : Tensor(-matmul(grad, adjoint_of(r)));
  const SymInt k = r.sym_size(-2);
  if (k == r.sym_size(-1)) {
    const Tensor within = matmul(q, mirror_lower(adjoint_of(mixed)));
    return over_adjoint(is_q ? Tensor(grad - within) : Tensor(-within), r);
  }
  // A wide matrix's Q depends on its leading square alone.
  const Tensor square = over_adjoint(matmul(q, antisymmetric(mixed).tril()), leading(r, -1, k));
  const Tensor padded(detail::pad(square.value(), r.dim() - 1, 0, r.sym_size(-1), literal(0)));
  return is_q ? padded : Tensor(padded + matmul(q, grad));
}

/// What the gradient of `u` adds to that of `u diag(s) vh`.
Tensor left_vectors_gradient(const Tensor& grad, const Tensor& u, const Tensor& s,
                             const Tensor& vh) {
  const Tensor scales = s.unsqueeze(-2);
  const Tensor within = matmul(adjoint_of(u), grad);
  Tensor left = matmul(u, antisymmetric(within) / gaps(square(s)) * scales);
  if (u.sym_size(-2) != u.sym_size(-1)) left = left + (grad - matmul(u, within)) / scales;
  return matmul(left, vh);
}

/// The vectors beyond the first k are arbitrary, and pass on no gradient.
Tensor svd_gradient(size_t which, const Tensor& grad, const Factors<3>& factors) {
  const Tensor& s = factors[1];
  const SymInt k = s.sym_size(-1);
  const Tensor u = leading(factors[0], -1, k);
  const Tensor vh = leading(factors[2], -2, k);
  if (which == 0) return left_vectors_gradient(leading(grad, -1, k), u, s, vh);
  if (which == 1) return matmul(u * grad.unsqueeze(-2), vh);
  return adjoint_of(
      left_vectors_gradient(adjoint_of(leading(grad, -2, k)), adjoint_of(vh), s, adjoint_of(u)));
}

Tensor eigh_gradient(size_t which, const Tensor& grad, const Factors<2>& factors) {
  const auto& [values, vectors] = factors;
  const Tensor rows = adjoint_of(vectors);
  if (which == 0) return matmul(vectors * grad.unsqueeze(-2), rows);
  const Tensor rotation = antisymmetric(matmul(rows, grad)) * literal(0.5) / gaps(values);
  return matmul(matmul(vectors, rotation), rows);
}

void check_no_driver(std::string_view op, std::optional<std::string_view> driver) {
  WEFT_CHECK(!driver, op, ": there is no driver to choose on a CPU, but got '", *driver, "'");
}

}  // namespace

Factors<3> detail::singular_factors(std::string_view op, const Tensor& a, SingularVectors vectors) {
  using enum SingularVectors;
  check_matrices(op, a);
  if (vectors == kNone && wants_gradient(a.value())) vectors = kReduced;
  const SymInt m = a.sym_size(-2);
  const SymInt n = a.sym_size(-1);
  const SymInt k = diagonal_length(a);
  const auto count = [&](const SymInt& all) {
    return vectors == kNone ? SymInt(0) : vectors == kReduced ? k : all;
  };
  const SymInt work = k * (vectors == kNone ? SymInt(10) : k * 4 + 7) + (m + n) * kBlock;
  const std::vector<Tensor> parts = factorise({op,
                                               "svd",
                                               {{k}, {m, count(m)}, {count(n), n}},
                                               m * n + k * 8 + work + k * k + kBlockFactor,
                                               {static_cast<char>(vectors)},
                                               kNoConvergence},
                                              a)
                                        .parts;
  return with_gradients<3>(a.value(), {parts[1], parts[0], parts[2]}, svd_gradient);
}

Factors<2> detail::eigen_factors(std::string_view op, const Tensor& a, std::string_view uplo,
                                 bool with_vectors) {
  check_square(op, a);
  const bool upper = uplo == "U" || uplo == "u";
  WEFT_CHECK(upper || uplo == "L" || uplo == "l", op, ": UPLO must be 'L' or 'U', but is '", uplo,
             "'");
  with_vectors = with_vectors || wants_gradient(a.value());
  const SymInt n = a.sym_size(-1);
  const SymInt work = n * (with_vectors ? n * 2 + 6 : SymInt(2)) + n * kBlock + kBlockFactor;
  const LapackCall call{op,
                        "eigh",
                        {{n}, {n, n}},
                        n * 5 + 3 + work,
                        {with_vectors ? 'V' : 'N', upper ? 'U' : 'L'},
                        kNoConvergence};
  // The other triangle may hold anything.
  const std::vector<Tensor> parts = factorise(call, upper ? a.triu() : a.tril()).parts;
  return with_gradients<2>(a.value(), {parts[0], parts[1]}, eigh_gradient);
}

Tensor linalg_cholesky(const Tensor& a, bool upper) {
  detail::check_square("linalg_cholesky", a);
  const detail::LapackCall call{
      .op = "linalg_cholesky",
      .routine = "cholesky",
      .parts = {a.sym_sizes().last(2)},
      .failure = "the input is not positive-definite: its leading minor of order {} is not"};
  const Tensor lower = detail::with_gradient(
      upper ? adjoint_of(a) : a,
      [&](const Tensor& v) { return detail::factorise(call, v).parts[0].tril(); },
      cholesky_gradient);
  return upper ? adjoint_of(lower) : lower;
}

std::tuple<Tensor, Tensor> linalg_qr(const Tensor& a, std::string_view mode) {
  detail::check_matrices("linalg_qr", a);
  WEFT_CHECK(mode == "reduced" || mode == "complete" || mode == "r",
             "linalg_qr: the mode must be 'reduced', 'complete' or 'r', but is '", mode, "'");
  const SymInt m = a.sym_size(-2);
  const SymInt n = a.sym_size(-1);
  const SymInt k = detail::diagonal_length(a);
  const SymInt rows = mode == "complete" ? m : k;
  const SymInt q_columns = mode == "r" ? 0 : rows;
  const SymInt workspace = k + (n + q_columns) * kBlock + kBlockFactor;
  const std::vector<Tensor> parts =
      detail::factorise({"linalg_qr", "qr", {{m, n}, {m, q_columns}}, workspace, {q_columns}}, a)
          .parts;

  const auto rule = [is_reduced = q_columns == k](size_t which, const Tensor& grad,
                                                  const Factors<2>& factors) {
    WEFT_CHECK(is_reduced, "linalg_qr: only the reduced factorisation has a gradient");
    return qr_gradient(which, grad, factors);
  };
  const auto [q, r] = detail::with_gradients<2>(
      a.value(),
      {mode == "r" ? empty({0}, a.options()) : parts[1], leading(parts[0], -2, rows).triu()}, rule);
  return {q, r};
}

std::tuple<Tensor, Tensor, Tensor> linalg_svd(const Tensor& a, bool full_matrices,
                                              std::optional<std::string_view> driver) {
  check_no_driver("linalg_svd", driver);
  const auto [u, s, vh] = detail::singular_factors(
      "linalg_svd", a, full_matrices ? SingularVectors::kFull : SingularVectors::kReduced);
  return {u, s, vh};
}

Tensor linalg_svdvals(const Tensor& a, std::optional<std::string_view> driver) {
  check_no_driver("linalg_svdvals", driver);
  return detail::singular_values("linalg_svdvals", a);
}

std::tuple<Tensor, Tensor, Tensor> svd(const Tensor& a, bool some, bool compute_uv) {
  if (compute_uv) {
    const auto [u, s, vh] = linalg_svd(a, !some);
    return {u, s, adjoint_of(vh)};
  }
  const Tensor values = detail::singular_values("svd", a);
  const auto blank = [&](const SymInt& n) {
    return zeros(followed_by(detail::batch_shape(a), {n, n}), a.options());
  };
  return {blank(a.sym_size(-2)), values, blank(a.sym_size(-1))};
}

std::tuple<Tensor, Tensor> linalg_eigh(const Tensor& a, std::string_view uplo) {
  const auto [values, vectors] = detail::eigen_factors("linalg_eigh", a, uplo, true);
  return {values, vectors};
}

Tensor linalg_eigvalsh(const Tensor& a, std::string_view uplo) {
  return detail::eigen_factors("linalg_eigvalsh", a, uplo, false)[0];
}

}  // namespace weft
