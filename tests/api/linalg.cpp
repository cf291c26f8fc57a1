// Factorisations at sizes where LAPACK works in blocks, their errors and their costs.

#include <cmath>

#include "support.h"

namespace weft::test {
namespace {

using Catch::Contains;

Tensor gram(const Tensor& a) { return matmul(a.mT(), a); }
Tensor identity(int64_t n) { return eye(n, kFloat64); }
double distance(const Tensor& a, const Tensor& b) { return abs(a - b).max().item<double>(); }

TEST_CASE("factors multiply back to the matrix") {
  manual_seed(0);
  const auto [m, n] = GENERATE(std::pair<int64_t, int64_t>{150, 140}, std::pair{300L, 40L},
                               std::pair{40L, 300L}, std::pair{1L, 70L});
  CAPTURE(m, n);
  const int64_t k = std::min(m, n);
  const Tensor a = computed(randn({2, m, n}, kFloat64));
  for (const bool full : {false, true}) {
    const auto [q, r] = linalg_qr(a, full ? "complete" : "reduced");
    CHECK(distance(matmul(q, r), a) < 1e-12);
    CHECK(distance(gram(q), identity(q.size(-1))) < 1e-12);
    const auto [u, s, vh] = linalg_svd(a, full);
    CHECK(distance(matmul(u.narrow(-1, 0, k) * s.unsqueeze(1), vh.narrow(-2, 0, k)), a) < 1e-12);
    CHECK(distance(gram(vh.mT()), identity(vh.size(-2))) < 1e-12);
    CHECK(distance(s, linalg_svdvals(a)) < 1e-12);
  }
  CHECK(values(linalg_matrix_rank(gram(a))) == Values(2, static_cast<double>(k)));

  const Tensor positive = computed(gram(a) / m + identity(n));
  CHECK(distance(gram(linalg_cholesky(positive, true)), positive) < 1e-12);
  CHECK(distance(matmul(linalg_inv(positive), positive), identity(n)) < 1e-12);
  const auto [w, v] = linalg_eigh(positive);
  CHECK(distance(matmul(v * w.unsqueeze(1), v.mT()), positive) < 1e-11);
  CHECK(distance(log(linalg_eigvalsh(positive)).sum(1), logdet(positive)) < 1e-10);
}

TEST_CASE("one unfit matrix of a batch is an error that names the op") {
  const Tensor a = stack({eye(3), ones({3, 3})});
  CHECK_THROWS_WITH(eval(linalg_inv(a)), Contains("linalg_inv") && Contains("element 2"));
  CHECK_THROWS_WITH(linalg_solve(a, ones({3})).sum().item(), Contains("singular"));
  CHECK_THROWS_WITH(eval(linalg_cholesky(a)), Contains("minor of order 2"));
  CHECK_THROWS_WITH(eval(linalg_svdvals(a * INFINITY)), Contains("non-finite"));
  CHECK(values(det(a)) == Values{1, 0});
  CHECK(std::isnan(det(full({40, 40}, NAN)).item<float>()));
}

TEST_CASE("a matrix is factorised once") {
  const Tensor a = computed(randn({5, 5})).requires_grad_();
  const auto [q, r] = linalg_qr(a.detach());
  eval(q);
  CHECK(count_op("weft_lapack_qr", {r}) == 0);

  const Tensor x = linalg_solve(a, ones({5}));
  x.sum().backward();
  CHECK(count_op("weft_lapack_lu", {x, a.grad()}) == 1);
  CHECK(count_op("weft_lapack_solve_lu", {x, a.grad()}) == 2);
}

TEST_CASE("a factorisation's bits do not depend on the thread count") {
  const int previous = get_num_threads();
  const Tensor a = computed(randn({9, 37, 37}));
  const auto run = [&](int threads) {
    set_num_threads(threads);
    return values(std::get<0>(linalg_svd(a)) + std::get<0>(linalg_qr(a)) + linalg_inv(a));
  };
  CHECK(run(1) == run(4));
  set_num_threads(previous);
}

TEST_CASE("LibTorch's spellings of linear algebra compile") {
  const Tensor a = tensor({{3.0, 0.0}, {0.0, -4.0}});
  CHECK(linalg_norm(a).item<double>() == 5);
  CHECK(linalg_norm(a, "nuc").item<double>() == 7);
  CHECK(linalg_norm(a, -INFINITY, {0, 1}).item<double>() == 3);
  CHECK(values(linalg_norm(a, std::nullopt, 1)) == Values{3, 4});
  CHECK(values(linalg_norm(a, 0, std::vector<int64_t>{0})) == Values{1, 1});
  CHECK(linalg::norm(a, 2, std::nullopt, false, kFloat64).item<double>() == 4);
  CHECK(linalg_matrix_rank(a, 3.5).item<int>() == 1);
  CHECK(linalg_matrix_rank(a, std::nullopt, 0.9, true).item<int>() == 1);
  CHECK(linalg::matrix_rank(a, 0.0, true).item<int>() == 2);
  CHECK(values(linalg::tensorsolve(a, tensor({6.0, 4.0}), std::nullopt)) == Values{2, -1});
}

}  // namespace
}  // namespace weft::test
