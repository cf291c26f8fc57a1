#include "weft/codegen/maths/polynomial.h"

#include <cmath>
#include <numbers>
#include <valarray>

namespace weft::codegen::maths {
namespace {

using ir::Number;

/// Beyond this, one chain of dependent steps leaves the CPU waiting, even beside other vectors'.
constexpr int kLongestChain = 10;

/// A polynomial by its coefficients, and by its weighted values at the nodes.
struct Sampled {
  std::valarray<Real> coefficients, values;

  /// Leaves `other` orthogonal to this one.
  void remove_from(Sampled& other) const {
    const Real part = (values * other.values).sum() / (values * values).sum();
    other.coefficients -= part * coefficients;
    other.values -= part * values;
  }
};

/// Projects the function onto polynomials that are orthogonal over the nodes.
std::vector<Real> fit(Polynomial::Function function, Real low, Real high, int degree,
                      Polynomial::Function weight) {
  const size_t terms = degree + 1;
  const size_t count = weight ? 4 * terms : terms;
  std::valarray<Real> nodes(count);
  Sampled next{std::valarray<Real>(terms), nodes};
  Sampled error = next;
  next.coefficients[0] = 1;
  for (size_t i = 0; i < count; ++i) {
    const Real angle = std::numbers::pi_v<Real> * (i + 0.5L) / count;
    nodes[i] = ((low + high) / 2) + ((high - low) / 2 * std::cos(angle));
    next.values[i] = weight ? weight(nodes[i]) : 1;
    error.values[i] = next.values[i] * function(nodes[i]);
  }
  std::vector<Sampled> basis;
  while (basis.size() < terms) {
    for (const Sampled& earlier : basis) earlier.remove_from(next);
    next.remove_from(error);
    basis.push_back(next);
    next = {next.coefficients.shift(-1), next.values * nodes};
  }
  const std::valarray<Real> coefficients = -error.coefficients;
  return {std::begin(coefficients), std::end(coefficients)};
}

/// Horner's rule over every `step`th coefficient.
Number horner(llvm::ArrayRef<Real> coefficients, size_t step, Number x) {
  const Number first = x.like(coefficients.front());
  if (coefficients.size() <= step) return first;
  return fma(horner(coefficients.drop_front(step), step, x), x, first);
}

}  // namespace

Polynomial::Polynomial(Function function, Real low, Real high, Degrees degrees, Function weight)
    : float32_(fit(function, low, high, degrees.float32, weight)),
      float64_(fit(function, low, high, degrees.float64, weight)) {}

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
