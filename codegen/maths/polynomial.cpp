#include "weft/codegen/maths/polynomial.h"

#include <cmath>
#include <numbers>

namespace weft::codegen::maths {
namespace {

using ir::Number;

/// Beyond this, one chain of dependent steps leaves the CPU waiting.
constexpr int kLongestChain = 8;

std::vector<Real> fit(llvm::function_ref<Real(Real)> function, Real low, Real high, int degree) {
  std::vector<Real> nodes;
  std::vector<Real> differences;
  for (int i = 0; i <= degree; ++i) {
    const Real angle = std::numbers::pi_v<Real> * (i + 0.5L) / (degree + 1);
    nodes.push_back(((low + high) / 2) + ((high - low) / 2 * std::cos(angle)));
    differences.push_back(function(nodes.back()));
  }
  for (int order = 1; order <= degree; ++order) {
    for (int i = degree; i >= order; --i)
      differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order]);
  }
  // From Newton's form to powers of x.
  std::vector<Real> coefficients(degree + 1);
  for (int i = degree; i >= 0; --i) {
    for (int power = degree; power >= 0; --power) {
      const Real carried = power > 0 ? coefficients[power - 1] : differences[i];
      coefficients[power] = carried - (nodes[i] * coefficients[power]);
    }
  }
  return coefficients;
}

/// Horner's rule over every `step`th coefficient.
Number horner(llvm::ArrayRef<Real> coefficients, size_t step, Number x) {
  const Number first = x.like(coefficients.front());
  if (coefficients.size() <= step) return first;
  return fma(horner(coefficients.drop_front(step), step, x), x, first);
}

}  // namespace

Polynomial::Polynomial(llvm::function_ref<Real(Real)> function, Real low, Real high,
                       Degrees degrees)
    : float32_(fit(function, low, high, degrees.float32)),
      float64_(fit(function, low, high, degrees.float64)) {}

Number Polynomial::operator()(Number x) const {
  const llvm::ArrayRef<Real> terms = coefficients(x.dtype());
  if (terms.size() <= kLongestChain) return horner(terms, 1, x);
  // The odd and the even powers are two chains. The constant comes last, where it rounds least.
  const Number square = x * x;
  const Number rest =
      fma(horner(terms.drop_front(2), 2, square), x, horner(terms.drop_front(1), 2, square));
  return fma(rest, x, x.like(terms.front()));
}

}  // namespace weft::codegen::maths
