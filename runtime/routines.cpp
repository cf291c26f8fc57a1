#include "weft/runtime/routines.h"

#include <array>

#include "weft/runtime/core/sort.h"
#include "weft/runtime/linalg/routines.h"

namespace weft {

std::span<const Routine> routines() {
  static constexpr std::array kRoutines{
      Routine{"weft_sort_order", core::weft_sort_order},
      Routine{"weft_lapack_lu", lapack::weft_lapack_lu},
      Routine{"weft_lapack_cholesky", lapack::weft_lapack_cholesky},
      Routine{"weft_lapack_qr", lapack::weft_lapack_qr},
      Routine{"weft_lapack_svd", lapack::weft_lapack_svd},
      Routine{"weft_lapack_eigh", lapack::weft_lapack_eigh},
      Routine{"weft_lapack_solve_lu", lapack::weft_lapack_solve_lu},
      Routine{"weft_lapack_solve_triangular", lapack::weft_lapack_solve_triangular}};
  return kRoutines;
}

}  // namespace weft
