// Systems of equations, inverses and determinants.

#include <cmath>

#include "weft/frontend/ops/linalg/lapack_call.h"
#include "weft/frontend/ops/linalg/matrices.h"
#include "weft/frontend/ops/zero_gradient.h"

namespace weft {
namespace {

using detail::adjoint_of;
using detail::Value;

constexpr std::string_view kSingular =
    "the matrix is singular: diagonal element {} of its LU factorisation is zero";

Tensor broadcast_sides(std::string_view op, const Tensor& a, const Tensor& b) {
  return b.expand(followed_by(detail::check_system(op, a, b), b.sym_sizes().last(2)));
}

/// Records that `x` solves `a x = b`. `solve_adjoint` solves for the transpose of `a`, and
/// `to_gradient` makes that of `a` from that of a general matrix.
template <class Solve, class Restrict>
Tensor with_solution_gradient(const Tensor& x, const Value& a, const Tensor& b,
                              const Solve& solve_adjoint, const Restrict& to_gradient) {
  Value result = x.value();
  detail::record(result, b.value(), solve_adjoint);
  detail::record(
      result, a,
      [=, shape = a.shape()](const Tensor& grad, const Tensor& solution) {
        const Tensor general = -matmul(solve_adjoint(grad), adjoint_of(solution));
        return Tensor(detail::sum_to(to_gradient(general).value(), shape));
      },
      /*keep_result=*/true);
  return Tensor(std::move(result));
}

/// An LU factorisation, which serves the gradients too.
class Lu {
 public:
  Lu(std::string_view op, const Tensor& a) : op_(op), matrices_(a.value()) {
    detail::check_square(op, a);
    const SymInt n = a.sym_size(-1);
    factors_ = detail::factorise({op, "lu", {{n, n}, {n}, {}}}, a);
  }

  Tensor matrices() const { return Tensor(matrices_); }
  Tensor pivots() const { return factors_.parts[0].diagonal(0, -2, -1); }
  /// The product of one number for each pivot, times the permutation's sign.
  Tensor signed_product(const Tensor& numbers) const {
    return prod(numbers, -1) * factors_.parts[2];
  }

  /// `b` has the whole batch. With no `failure`, a singular matrix gives infinities.
  Tensor solve(const Tensor& b, bool adjoint, std::string_view failure = {}) const {
    const Tensor x = detail::solve_systems(
        {op_, "solve_lu", {b.sym_sizes().last(2)}, 0, {adjoint ? 'T' : 'N'}, failure},
        factors_.records, detail::batch_shape(matrices()), b);
    return with_solution_gradient(
        x, matrices_, b,
        [*this, adjoint, failure](const Tensor& grad) { return solve(grad, !adjoint, failure); },
        [adjoint](const Tensor& general) { return adjoint ? adjoint_of(general) : general; });
  }

  /// The gradient of `log |det|`, times one number for each matrix.
  Tensor scaled_inverse_adjoint(const Tensor& scale) const {
    return solve(detail::identity_like(matrices()), true) * scale.unsqueeze(-1).unsqueeze(-1);
  }

 private:
  std::string_view op_;
  Value matrices_;
  detail::LapackResult factors_;
};

Tensor solve(std::string_view op, const Tensor& a, const Tensor& b, bool left) {
  detail::check_square(op, a);
  if (detail::holds_vectors(a, b)) {
    WEFT_CHECK(left, op, ": right-hand sides of shape ", b.sym_sizes(),
               " are vectors, which need left = true");
    return Lu(op, a).solve(broadcast_sides(op, a, b.unsqueeze(-1)), false, kSingular).squeeze(-1);
  }
  detail::check_matrices(op, b);
  const Tensor x =
      Lu(op, a).solve(broadcast_sides(op, a, left ? b : adjoint_of(b)), !left, kSingular);
  return left ? x : adjoint_of(x);
}

Tensor invert(std::string_view op, const Tensor& a) {
  return detail::with_gradient(
      a,
      [op](const Tensor& v) {
        const Lu lu(op, v);
        return lu.solve(detail::identity_like(v), false, kSingular);
      },
      [](const Tensor& grad, const Tensor& inverse) -> Tensor {
        return -matmul(adjoint_of(inverse), matmul(grad, adjoint_of(inverse)));
      });
}

Tensor solve_triangular(std::string_view op, const Value& a, const Tensor& b, bool upper,
                        bool unit) {
  const Tensor matrices(a);
  const Tensor sides = broadcast_sides(op, matrices, b);
  const Tensor x = detail::solve_systems(
      {op, "solve_triangular", {b.sym_sizes().last(2)}, 0, {upper ? 'U' : 'L', unit ? 'U' : 'N'}},
      detail::column_major(matrices), detail::batch_shape(matrices), sides);
  return with_solution_gradient(
      x, a, sides,
      [=](const Tensor& grad) {
        return solve_triangular(op, adjoint_of(Tensor(a)).value(), grad, !upper, unit);
      },
      [=](const Tensor& general) {
        return upper ? general.triu(unit ? 1 : 0) : general.tril(unit ? -1 : 0);
      });
}

Tensor solve_cholesky(std::string_view op, const Tensor& b, const Tensor& factor, bool upper) {
  const Tensor lower = upper ? adjoint_of(factor) : factor;
  return solve_triangular(op, adjoint_of(lower).value(),
                          solve_triangular(op, lower.value(), b, false, false), true, false);
}

std::tuple<Tensor, Tensor> signed_log_det(std::string_view op, const Tensor& a) {
  const Lu lu(op, a);
  Value magnitude = sum(log(abs(lu.pivots())), -1).value();
  detail::record(magnitude, a.value(),
                 [lu](const Tensor& grad) { return lu.scaled_inverse_adjoint(grad); });
  const auto signs = [&] { return lu.signed_product(sign(lu.pivots())); };
  return {detail::with_zero_gradient({a}, signs), Tensor(std::move(magnitude))};
}

}  // namespace

Tensor linalg_solve(const Tensor& a, const Tensor& b, bool left) {
  return solve("linalg_solve", a, b, left);
}

Tensor linalg_solve_triangular(const Tensor& a, const Tensor& b, bool upper, bool left,
                               bool unitriangular) {
  constexpr std::string_view kOp = "linalg_solve_triangular";
  detail::check_square(kOp, a);
  detail::check_matrices(kOp, b);
  const Tensor sides = b.to(a.dtype());
  if (left) return solve_triangular(kOp, a.value(), sides, upper, unitriangular);
  return adjoint_of(
      solve_triangular(kOp, adjoint_of(a).value(), adjoint_of(sides), !upper, unitriangular));
}

Tensor cholesky_solve(const Tensor& b, const Tensor& factor, bool upper) {
  detail::check_square("cholesky_solve", factor);
  return solve_cholesky("cholesky_solve", b, factor, upper);
}

Tensor cholesky_inverse(const Tensor& factor, bool upper) {
  detail::check_square("cholesky_inverse", factor);
  return solve_cholesky("cholesky_inverse", detail::identity_like(factor), factor, upper);
}

Tensor linalg_tensorsolve(const Tensor& a, const Tensor& b, const OptionalIntList& dims) {
  constexpr std::string_view kOp = "linalg_tensorsolve";
  const IntList moved = detail::wrap_axes(kOp, dims, a.sym_sizes());
  const Tensor ordered = movedim(a, moved, axis_range(moved.ssize(), -moved.ssize()));
  const Shape unknowns = ordered.sym_sizes().last(std::max<int64_t>(a.dim() - b.dim(), 0));
  const SymInt n = element_count(unknowns);
  WEFT_CHECK(element_count(b.sym_sizes()) == n && element_count(a.sym_sizes()) == n * n, kOp,
             ": shapes ", ordered.sym_sizes(), " and ", b.sym_sizes(),
             " do not make as many equations as unknowns");
  return solve(kOp, ordered.reshape({n, n}), b.reshape({n}), true).reshape(unknowns);
}

Tensor linalg_inv(const Tensor& a) { return invert("linalg_inv", a); }

Tensor linalg_tensorinv(const Tensor& a, int64_t ind) {
  WEFT_CHECK(ind > 0, "linalg_tensorinv: ind must be positive, but is ", ind);
  const Shape rows = a.sym_sizes().first(std::min(ind, a.dim()));
  const Shape columns = a.sym_sizes().last(a.dim() - rows.ssize());
  return invert("linalg_tensorinv", a.reshape({element_count(rows), element_count(columns)}))
      .reshape(followed_by(columns, rows));
}

Tensor linalg_matrix_power(const Tensor& a, int64_t n) {
  detail::check_square("linalg_matrix_power", a);
  if (n == 0) return detail::with_zero_gradient({a}, [&] { return detail::identity_like(a); });
  Tensor power = n < 0 ? invert("linalg_matrix_power", a) : a.clone();
  Tensor result;
  for (int64_t rest = n;; power = matmul(power, power)) {
    if (rest % 2 != 0) result = result.defined() ? matmul(result, power) : power;
    rest /= 2;
    if (rest == 0) return result;
  }
}

Tensor linalg_det(const Tensor& a) {
  const Lu lu("linalg_det", a);
  if (a.sym_size(-1) == 1) return a.squeeze(-1).squeeze(-1).clone();
  Value result = lu.signed_product(lu.pivots()).value();
  // As in PyTorch, a matrix with a zero pivot gets a zero gradient.
  const auto pullback = [lu](const Tensor& grad, const Tensor& det) -> Tensor {
    const Tensor is_singular = any(lu.pivots() == literal(0), -1, true).unsqueeze(-1);
    // A second derivative would multiply the infinities of its inverse by zero.
    const Lu regular =
        is_grad_enabled()
            ? Lu("linalg_det",
                 where(is_singular, detail::identity_like(lu.matrices()), lu.matrices()))
            : lu;
    return where(is_singular, literal(0), regular.scaled_inverse_adjoint(grad * det));
  };
  detail::record(result, a.value(), pullback, /*keep_result=*/true);
  return Tensor(std::move(result));
}

std::tuple<Tensor, Tensor> linalg_slogdet(const Tensor& a) {
  return signed_log_det("linalg_slogdet", a);
}

Tensor logdet(const Tensor& a) {
  const auto [signs, magnitudes] = signed_log_det("logdet", a);
  return where(signs < literal(0), NAN, magnitudes);
}

}  // namespace weft
