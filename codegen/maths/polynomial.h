#pragma once

#include <vector>

#include <llvm/ADT/STLFunctionalExtras.h>

#include "weft/ir/dialect/number.h"

namespace weft::codegen::maths {

using Real = long double;

/// Interpolates a function at Chebyshev nodes, which comes within a small factor of the best
/// polynomial of that degree. Fitting at first use keeps tables of magic numbers out of the source.
class Polynomial {
 public:
  /// An even degree puts a node at the middle of the interval.
  struct Degrees {
    int float32 = 0;
    int float64 = 0;
  };

  using Function = llvm::function_ref<Real(Real)>;

  /// If given, `weight` says how much an error matters at each point, and the fit is that of least
  /// squares over more nodes.
  Polynomial(Function function, Real low, Real high, Degrees degrees, Function weight = nullptr);

  /// From the constant term up.
  const std::vector<Real>& coefficients(DType dtype) const {
    return dtype == kFloat32 ? float32_ : float64_;
  }

  ir::Number operator()(ir::Number x) const;

 private:
  std::vector<Real> float32_;
  std::vector<Real> float64_;
};

}  // namespace weft::codegen::maths
