#include "weft/runtime/linalg/routines.h"

#include <algorithm>
#include <cmath>

#include "weft/runtime/core/schedule.h"
#include "weft/runtime/linalg/lapack.h"

namespace weft::lapack {
namespace {

constexpr int32_t kNotFinite = 1;

template <int Inputs>
struct Arguments {
  const void* inputs[Inputs];
  void *records, *workspace;
  int64_t count, record_size, workspace_size, element_bytes, rows, columns;
  int64_t options[2];
};

/// One matrix of the batch.
template <class T>
struct Problem {
  const Functions<T>& lapack;
  int64_t position;
  const T* input;
  int32_t m, n;
  T *record, *workspace, *workspace_end;

  int64_t size() const { return int64_t{m} * n; }
  /// LAPACK wants a positive leading dimension even of an empty matrix.
  int32_t stride() const { return std::max(m, 1); }
  int32_t room_from(const T* work) const {
    return static_cast<int32_t>(std::min<int64_t>(workspace_end - work, INT32_MAX));
  }
  T* copy_to(T* place) const { return std::copy_n(input, size(), place) - size(); }
  bool is_finite() const {
    return std::count_if(input, input + size(), [](T x) { return std::isfinite(x); }) == size();
  }
};

/// Gives `solve` this worker's share of the batch, and stores the status that it returns.
template <int Inputs, class Solve>
void for_each_matrix(const int64_t* arguments, int64_t worker, int64_t workers, Solve solve) {
  const auto job = core::read_arguments<Arguments<Inputs>>(arguments);
  const Library* const loaded = library();
  const auto run = [&]<class T>(Functions<T> Library::* functions) {
    T* const workspace = static_cast<T*>(job.workspace) + (worker * job.workspace_size);
    for (int64_t i = job.count * worker / workers; i < job.count * (worker + 1) / workers; ++i) {
      T* const record = static_cast<T*>(job.records) + (i * job.record_size);
      T& status = record[job.record_size - 1];
      status = kNoLibrary;
      if (loaded == nullptr) continue;
      const T* const input = static_cast<const T*>(job.inputs[0]) + (i * job.rows * job.columns);
      const Problem<T> problem{loaded->*functions,
                               i,
                               input,
                               static_cast<int32_t>(job.rows),
                               static_cast<int32_t>(job.columns),
                               record,
                               workspace,
                               workspace + job.workspace_size};
      status = static_cast<T>(std::abs(solve(problem, job)));
    }
  };
  if (job.element_bytes == sizeof(float)) return run(&Library::floats);
  run(&Library::doubles);
}

template <int Inputs>
char letter(const Arguments<Inputs>& job, int option) {
  return static_cast<char>(job.options[option]);
}

/// The system of a right-hand side, given the elements in each.
template <class T>
const T* system_of(const Problem<T>& p, const Arguments<3>& job, int64_t size) {
  return static_cast<const T*>(job.inputs[1]) +
         (static_cast<const int64_t*>(job.inputs[2])[p.position] * size);
}

template <class T>
void write_identity(T* matrix, int64_t n) {
  std::fill_n(matrix, n * n, T{0});
  for (int64_t i = 0; i < n; ++i) matrix[i * (n + 1)] = 1;
}

constexpr auto kLu = []<class T>(const Problem<T>& p, const Arguments<1>&) {
  auto* const pivots = reinterpret_cast<int32_t*>(p.record + p.size());
  int32_t info = 0;
  p.lapack.getrf(p.n, p.n, p.copy_to(p.record), p.stride(), pivots, info);
  int32_t swaps = 0;
  for (int32_t row = 0; row < p.n; ++row) swaps += pivots[row] != row + 1 ? 1 : 0;
  p.record[p.size() + p.n] = swaps % 2 == 0 ? 1 : -1;
  return info;
};

constexpr auto kCholesky = []<class T>(const Problem<T>& p, const Arguments<1>&) {
  int32_t info = 0;
  p.lapack.potrf('L', p.n, p.copy_to(p.record), p.stride(), info, 1);
  // OpenBLAS takes a NaN for positive.
  for (int32_t i = 0; i < (info == 0 ? p.n : info); ++i) {
    if (std::isnan(p.record[i * (int64_t{p.n} + 1)])) return i + 1;
  }
  return info;
};

constexpr auto kQr = []<class T>(const Problem<T>& p, const Arguments<1>& job) {
  const int32_t k = std::min(p.m, p.n);
  const auto q_columns = static_cast<int32_t>(job.options[0]);
  T* const tau = p.workspace;
  T* const work = tau + k;
  int32_t info = 0;
  p.lapack.geqrf(p.m, p.n, p.copy_to(p.record), p.stride(), tau, work, p.room_from(work), info);
  if (q_columns == 0) return info;
  T* const q = p.record + p.size();
  std::copy_n(p.record, int64_t{p.m} * k, q);
  p.lapack.orgqr(p.m, q_columns, k, q, p.stride(), tau, work, p.room_from(work), info);
  return info;
};

constexpr auto kSvd = []<class T>(const Problem<T>& p, const Arguments<1>& job) {
  if (!p.is_finite()) return kNotFinite;
  const char mode = letter(job, 0);
  const int32_t k = std::min(p.m, p.n);
  const auto vectors = [&](int32_t all) { return mode == 'N' ? 0 : mode == 'S' ? k : all; };
  T* const u = p.record + k;
  T* const vh = u + (int64_t{p.m} * vectors(p.m));
  int32_t info = 0;
  if (k == 0) {
    write_identity(u, vectors(p.m));
    write_identity(vh, vectors(p.n));
    return info;
  }
  T* const integers = p.workspace + p.size();
  T* const work = integers + (8 * int64_t{k});
  p.lapack.gesdd(mode, p.m, p.n, p.copy_to(p.workspace), p.m, p.record, u, p.m, vh,
                 std::max(vectors(p.n), 1), work, p.room_from(work),
                 reinterpret_cast<int32_t*>(integers), info, 1);
  return info;
};

constexpr auto kEigh = []<class T>(const Problem<T>& p, const Arguments<1>& job) {
  if (!p.is_finite()) return kNotFinite;
  const int32_t integers = (5 * p.n) + 3;
  T* const work = p.workspace + integers;
  int32_t info = 0;
  p.lapack.syevd(letter(job, 0), letter(job, 1), p.n, p.copy_to(p.record + p.n), p.stride(),
                 p.record, work, p.room_from(work), reinterpret_cast<int32_t*>(p.workspace),
                 integers, info, 1, 1);
  return info;
};

constexpr auto kSolveLu = []<class T>(const Problem<T>& p, const Arguments<3>& job) {
  const int64_t factors = int64_t{p.m} * p.m;
  const int64_t status = factors + p.m + 1;
  const T* const lu = system_of(p, job, status + 1);
  int32_t info = 0;
  p.lapack.getrs(letter(job, 0), p.m, p.n, lu, p.stride(),
                 reinterpret_cast<const int32_t*>(lu + factors), p.copy_to(p.record), p.stride(),
                 info, 1);
  return static_cast<int32_t>(lu[status]);
};

constexpr auto kSolveTriangular = []<class T>(const Problem<T>& p, const Arguments<3>& job) {
  p.lapack.trsm('L', letter(job, 0), 'N', letter(job, 1), p.m, p.n, 1,
                system_of(p, job, int64_t{p.m} * p.m), p.stride(), p.copy_to(p.record), p.stride(),
                1, 1, 1, 1);
  return 0;
};

}  // namespace

void weft_lapack_lu(const int64_t* arguments, int64_t worker, int64_t workers) {
  for_each_matrix<1>(arguments, worker, workers, kLu);
}
void weft_lapack_cholesky(const int64_t* arguments, int64_t worker, int64_t workers) {
  for_each_matrix<1>(arguments, worker, workers, kCholesky);
}
void weft_lapack_qr(const int64_t* arguments, int64_t worker, int64_t workers) {
  for_each_matrix<1>(arguments, worker, workers, kQr);
}
void weft_lapack_svd(const int64_t* arguments, int64_t worker, int64_t workers) {
  for_each_matrix<1>(arguments, worker, workers, kSvd);
}
void weft_lapack_eigh(const int64_t* arguments, int64_t worker, int64_t workers) {
  for_each_matrix<1>(arguments, worker, workers, kEigh);
}
void weft_lapack_solve_lu(const int64_t* arguments, int64_t worker, int64_t workers) {
  for_each_matrix<3>(arguments, worker, workers, kSolveLu);
}
void weft_lapack_solve_triangular(const int64_t* arguments, int64_t worker, int64_t workers) {
  for_each_matrix<3>(arguments, worker, workers, kSolveTriangular);
}

}  // namespace weft::lapack
