#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::lapack {

/// An integer argument. Fortran takes each by address.
using Int = const int32_t&;
/// A one-letter option. Its length follows the other arguments.
using Letter = const char&;

/// OpenBLAS's Fortran entry points for float or double. Matrices are column-major.
template <class T>
struct Functions {
  void (*getrf)(Int m, Int n, T* a, Int lda, int32_t* pivots, int32_t& info);
  void (*getrs)(Letter trans, Int n, Int nrhs, const T* a, Int lda, const int32_t* pivots, T* b,
                Int ldb, int32_t& info, size_t);
  void (*trsm)(Letter side, Letter uplo, Letter trans, Letter diag, Int m, Int n, const T& alpha,
               const T* a, Int lda, T* b, Int ldb, size_t, size_t, size_t, size_t);
  void (*potrf)(Letter uplo, Int n, T* a, Int lda, int32_t& info, size_t);
  void (*geqrf)(Int m, Int n, T* a, Int lda, T* tau, T* work, Int lwork, int32_t& info);
  void (*orgqr)(Int m, Int n, Int k, T* a, Int lda, const T* tau, T* work, Int lwork,
                int32_t& info);
  void (*gesdd)(Letter jobz, Int m, Int n, T* a, Int lda, T* s, T* u, Int ldu, T* vt, Int ldvt,
                T* work, Int lwork, int32_t* iwork, int32_t& info, size_t);
  void (*syevd)(Letter jobz, Letter uplo, Int n, T* a, Int lda, T* w, T* work, Int lwork,
                int32_t* iwork, Int liwork, int32_t& info, size_t, size_t);
};

struct Library {
  Functions<float> floats;
  Functions<double> doubles;
};

/// Loads OpenBLAS the first time, so that other programs pay nothing for it. Null if it is absent.
const Library* library();

}  // namespace weft::lapack
