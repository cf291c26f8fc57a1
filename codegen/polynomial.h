#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "weft/ir/dialect/number.h"

namespace weft::codegen {

/// Interpolates a function at Chebyshev nodes, which comes within a small factor of the best
/// polynomial of that degree. Fitting at start-up keeps tables of magic numbers out of the source.
class Polynomial {
 public:
  using Real = long double;

  template <class Function>
  Polynomial(Function function, Real low, Real high, int degree) : coefficients_(degree + 1) {
    std::vector<Real> nodes;
    std::vector<Real> differences;
    for (int i = 0; i <= degree; ++i) {
      const Real angle = std::numbers::pi_v<Real> * (i + 0.5L) / (degree + 1);
      nodes.push_back(((low + high) / 2) + ((high - low) / 2 * std::cos(angle)));
      differences.push_back(function(nodes.back()));
    }
    for (int order = 1; order <= degree; ++order) {
      for (int i = degree; i >= order; --i) {
        differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order]);
      }
    }
    // From Newton's form to powers of x.
    for (int i = degree; i >= 0; --i) {
      for (int power = degree; power >= 0; --power) {
        const Real carried = power > 0 ? coefficients_[power - 1] : differences[i];
        coefficients_[power] = carried - (nodes[i] * coefficients_[power]);
      }
    }
  }

  Real coefficient(int power) const { return coefficients_[power]; }

  ir::Number operator()(ir::Number x) const {
    ir::Number sum = x.like(coefficients_.back());
    for (size_t power = coefficients_.size() - 1; power-- > 0;)
      sum = fma(sum, x, x.like(coefficients_[power]));
    return sum;
  }

 private:
  std::vector<Real> coefficients_;
};

}  // namespace weft::codegen
