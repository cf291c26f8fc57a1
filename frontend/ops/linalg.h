#pragma once

#include <optional>
#include <string_view>
#include <tuple>
#include <variant>

#include "weft/frontend/tensor.h"

// Linear algebra on the last two axes; the others are a batch. What needs a factorisation takes
// float32 or float64. A singular or otherwise unfit matrix is an error at evaluation.
namespace weft {

/// Axes, or `std::nullopt` for none.
struct OptionalIntList : IntList {
  using IntList::IntList;
  // NOLINTBEGIN(google-explicit-constructor)
  OptionalIntList(const IntList& axes) : IntList(axes) {}
  OptionalIntList(std::nullopt_t) {}
  // NOLINTEND(google-explicit-constructor)
};

/// A number, "fro" or "nuc".
using NormOrder = std::variant<Scalar, std::string_view>;
/// One number, or one for each matrix.
using Tolerance = std::optional<TensorOrScalar>;

// Norms. `linalg_norm` is a matrix norm over two axes, and a vector norm otherwise.
Tensor linalg_norm(const Tensor& x, const std::optional<NormOrder>& ord = {},
                   const OptionalIntList& dims = {}, bool keepdim = false,
                   std::optional<DType> dtype = {});
Tensor linalg_vector_norm(const Tensor& x, Scalar ord = 2, const OptionalIntList& dims = {},
                          bool keepdim = false, std::optional<DType> dtype = {});
Tensor linalg_matrix_norm(const Tensor& a, const NormOrder& ord = "fro",
                          const IntList& dims = {-2, -1}, bool keepdim = false,
                          std::optional<DType> dtype = {});

// Systems of equations: `a x = b`, or `x a = b` unless `left`.
Tensor linalg_solve(const Tensor& a, const Tensor& b, bool left = true);
Tensor linalg_solve_triangular(const Tensor& a, const Tensor& b, bool upper, bool left = true,
                               bool unitriangular = false);
Tensor cholesky_solve(const Tensor& b, const Tensor& factor, bool upper = false);
/// `dims` of `a` are first moved to its end.
Tensor linalg_tensorsolve(const Tensor& a, const Tensor& b, const OptionalIntList& dims = {});
/// The solution, the squared residuals, the rank and the singular values. Every `driver` uses the
/// SVD; as in PyTorch, it decides which of the last three are left empty.
std::tuple<Tensor, Tensor, Tensor, Tensor> linalg_lstsq(
    const Tensor& a, const Tensor& b, std::optional<double> rcond = {},
    std::optional<std::string_view> driver = {});

// Inverses and determinants.
Tensor linalg_inv(const Tensor& a);
Tensor linalg_tensorinv(const Tensor& a, int64_t ind = 2);
Tensor cholesky_inverse(const Tensor& factor, bool upper = false);
Tensor linalg_matrix_power(const Tensor& a, int64_t n);
Tensor linalg_det(const Tensor& a);
/// The determinant's sign, and the logarithm of its magnitude.
std::tuple<Tensor, Tensor> linalg_slogdet(const Tensor& a);
Tensor logdet(const Tensor& a);

// Factorisations.
Tensor linalg_cholesky(const Tensor& a, bool upper = false);
/// Q and R. `mode` is "reduced", "complete", or "r", which leaves Q empty.
std::tuple<Tensor, Tensor> linalg_qr(const Tensor& a, std::string_view mode = "reduced");
/// U, the falling singular values, and V transposed. There is no `driver` to choose on a CPU.
std::tuple<Tensor, Tensor, Tensor> linalg_svd(const Tensor& a, bool full_matrices = true,
                                              std::optional<std::string_view> driver = {});
Tensor linalg_svdvals(const Tensor& a, std::optional<std::string_view> driver = {});
/// U, the singular values, and V.
std::tuple<Tensor, Tensor, Tensor> svd(const Tensor& a, bool some = true, bool compute_uv = true);
/// The rising eigenvalues and the eigenvectors, from the lower ("L") or upper ("U") triangle.
std::tuple<Tensor, Tensor> linalg_eigh(const Tensor& a, std::string_view uplo = "L");
Tensor linalg_eigvalsh(const Tensor& a, std::string_view uplo = "L");

// These take singular values up to `atol`, or `rtol` times the largest, for zero.
Tensor linalg_matrix_rank(const Tensor& a, const Tolerance& atol = {}, const Tolerance& rtol = {},
                          bool hermitian = false);
Tensor linalg_matrix_rank(const Tensor& a, double atol, bool hermitian = false);
Tensor linalg_matrix_rank(const Tensor& a, const Tensor& atol, bool hermitian = false);
Tensor linalg_pinv(const Tensor& a, const Tolerance& atol = {}, const Tolerance& rtol = {},
                   bool hermitian = false);
Tensor linalg_pinv(const Tensor& a, double rtol, bool hermitian = false);
Tensor linalg_pinv(const Tensor& a, const Tensor& rtol, bool hermitian = false);

Tensor linalg_cross(const Tensor& a, const Tensor& b, int64_t dim = -1);
/// No `dim` means the first of size 3.
Tensor cross(const Tensor& a, const Tensor& b, std::optional<int64_t> dim = {});

}  // namespace weft
