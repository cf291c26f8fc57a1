#pragma once

#include <cstdint>

/// `KernelFunction`s that run LAPACK on each of a batch of column-major matrices. The result has a
/// record for each: the parts listed below, and then a status, which is zero on success.
///
/// The integers of every routine start with: the number of records, the elements in one, the
/// elements of a worker's workspace, the bytes in an element (4 or 8), and the rows m and columns n
/// of the first input. Two options follow. Below, k is the lesser of m and n.
namespace weft::lapack {

inline constexpr const char* kLibraryName = "libopenblas.so.0";
inline constexpr const char* kRoutinePrefix = "weft_lapack_";

/// The status of every record if the library is absent.
inline constexpr int64_t kNoLibrary = -1;

extern "C" {

/// The factors [n, n], room for the pivots [n], and the permutation's sign. The status is the place
/// of a zero pivot, from 1.
void weft_lapack_lu(const int64_t* arguments, int64_t worker, int64_t workers);

/// The lower factor [n, n], over the input. The status is the order of a minor that is not
/// positive-definite.
void weft_lapack_cholesky(const int64_t* arguments, int64_t worker, int64_t workers);

/// R [m, n], over its reflectors, and Q [m, q]. Takes q, which is 0, k or m. The workspace holds at
/// least k + max(n, q, 1) elements.
void weft_lapack_qr(const int64_t* arguments, int64_t worker, int64_t workers);

/// The values [k], U [m, u] and Vh [v, n]. Takes gesdd's JOBZ: u and v are 0 for 'N', k for 'S',
/// and m and n for 'A'. The workspace holds m n + 8 k elements, and then gesdd's WORK.
void weft_lapack_svd(const int64_t* arguments, int64_t worker, int64_t workers);

/// The values [n] and the vectors [n, n]. Takes syevd's JOBZ and UPLO. The workspace holds 5 n + 3
/// elements, and then syevd's WORK.
void weft_lapack_eigh(const int64_t* arguments, int64_t worker, int64_t workers);

// These have three inputs: right-hand sides, the systems, and the int64 position of the system for
// each right-hand side. The one part is the solution [m, n].

/// The systems are the records of `weft_lapack_lu`, whose status is passed on. Takes getrs's TRANS.
void weft_lapack_solve_lu(const int64_t* arguments, int64_t worker, int64_t workers);

/// Takes trsm's UPLO and DIAG.
void weft_lapack_solve_triangular(const int64_t* arguments, int64_t worker, int64_t workers);
}

}  // namespace weft::lapack
