#pragma once

#include "weft/frontend/ops/linalg.h"

// LibTorch's other spellings of the functions in linalg.h.
namespace weft {

inline Tensor inverse(const Tensor& a) { return linalg_inv(a); }
inline Tensor pinverse(const Tensor& a, double rcond = 1e-15) { return linalg_pinv(a, rcond); }
inline Tensor matrix_power(const Tensor& a, int64_t n) { return linalg_matrix_power(a, n); }
inline Tensor det(const Tensor& a) { return linalg_det(a); }
inline std::tuple<Tensor, Tensor> slogdet(const Tensor& a) { return linalg_slogdet(a); }
inline Tensor cholesky(const Tensor& a, bool upper = false) { return linalg_cholesky(a, upper); }
inline std::tuple<Tensor, Tensor> qr(const Tensor& a, bool some = true) {
  return linalg_qr(a, some ? "reduced" : "complete");
}

namespace linalg {

using weft::cholesky, weft::det, weft::matrix_power, weft::slogdet;

inline Tensor norm(const Tensor& x, const std::optional<NormOrder>& ord = {},
                   const OptionalIntList& dims = {}, bool keepdim = false,
                   std::optional<DType> dtype = {}) {
  return linalg_norm(x, ord, dims, keepdim, dtype);
}
inline Tensor vector_norm(const Tensor& x, Scalar ord = 2, const OptionalIntList& dims = {},
                          bool keepdim = false, std::optional<DType> dtype = {}) {
  return linalg_vector_norm(x, ord, dims, keepdim, dtype);
}
inline Tensor matrix_norm(const Tensor& a, const NormOrder& ord = "fro",
                          const IntList& dims = {-2, -1}, bool keepdim = false,
                          std::optional<DType> dtype = {}) {
  return linalg_matrix_norm(a, ord, dims, keepdim, dtype);
}
inline Tensor solve(const Tensor& a, const Tensor& b, bool left = true) {
  return linalg_solve(a, b, left);
}
inline Tensor solve_triangular(const Tensor& a, const Tensor& b, bool upper, bool left = true,
                               bool unitriangular = false) {
  return linalg_solve_triangular(a, b, upper, left, unitriangular);
}
inline Tensor tensorsolve(const Tensor& a, const Tensor& b, const OptionalIntList& dims = {}) {
  return linalg_tensorsolve(a, b, dims);
}
inline auto lstsq(const Tensor& a, const Tensor& b, std::optional<double> rcond = {},
                  std::optional<std::string_view> driver = {}) {
  return linalg_lstsq(a, b, rcond, driver);
}
inline Tensor inv(const Tensor& a) { return linalg_inv(a); }
inline Tensor tensorinv(const Tensor& a, int64_t ind = 2) { return linalg_tensorinv(a, ind); }
inline auto qr(const Tensor& a, std::string_view mode = "reduced") { return linalg_qr(a, mode); }
inline auto svd(const Tensor& a, bool full_matrices = true,
                std::optional<std::string_view> driver = {}) {
  return linalg_svd(a, full_matrices, driver);
}
inline Tensor svdvals(const Tensor& a, std::optional<std::string_view> driver = {}) {
  return linalg_svdvals(a, driver);
}
inline auto eigh(const Tensor& a, std::string_view uplo = "L") { return linalg_eigh(a, uplo); }
inline Tensor eigvalsh(const Tensor& a, std::string_view uplo = "L") {
  return linalg_eigvalsh(a, uplo);
}
inline Tensor matrix_rank(const Tensor& a, const Tolerance& atol = {}, bool hermitian = false) {
  return linalg_matrix_rank(a, atol, atol ? Tolerance(0) : Tolerance(), hermitian);
}
inline Tensor matrix_rank(const Tensor& a, const Tolerance& atol, const Tolerance& rtol,
                          bool hermitian) {
  return linalg_matrix_rank(a, atol, rtol, hermitian);
}
inline Tensor pinv(const Tensor& a, double rcond = 1e-15, bool hermitian = false) {
  return linalg_pinv(a, rcond, hermitian);
}
inline Tensor cross(const Tensor& a, const Tensor& b, int64_t dim = -1) {
  return linalg_cross(a, b, dim);
}

}  // namespace linalg
}  // namespace weft
