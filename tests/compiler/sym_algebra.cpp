// Random index expressions, simplified as they are built, against plain integer arithmetic.

#include <array>

#include <catch2/catch.hpp>
#include <weft/ir/graph/sym_algebra.h>

#include "compiler/values.h"

namespace weft::test {
namespace {

/// The symbols n and m, then the variables i0 < 6, i1 < n and i2 < 2 * m + 1.
using Point = std::array<int64_t, 5>;

struct Formula {
  SymInt simplified;
  std::string text;
  std::function<int64_t(const Point&)> exact;
};

int64_t floor_divide(int64_t a, int64_t b) { return (a / b) - (a % b < 0 ? 1 : 0); }

Formula constant(int64_t value) {
  return {value, concat(value), [=](const Point&) { return value; }};
}

Formula unknown(int64_t which) {
  const SymInt n = sym::symbol("n");
  const SymInt m = sym::symbol("m");
  const std::array all{n, m, sym::variable(0, 6), sym::variable(1, n), sym::variable(2, 2 * m + 1)};
  return {all[which], concat(all[which]), [=](const Point& point) { return point[which]; }};
}

Formula random_divisor(Dice& dice) {
  if (!dice.one_in(4)) return constant(dice.among({2, 3, 4, 6, 8, 12}));
  return {sym::symbol("m") + 1, "(m + 1)", [](const Point& point) { return point[1] + 1; }};
}

Formula random_formula(Dice& dice, int depth) {
  if (depth == 0 || dice.one_in(6))
    return dice.one_in(4) ? constant(dice.between(-6, 12)) : unknown(dice.below(5));
  const char op = dice.among({'+', '+', '-', '*', '*', '/', '/', '%', '<', '>'});
  const Formula a = random_formula(dice, depth - 1);
  Formula b = op == '/' || op == '%' ? random_divisor(dice) : random_formula(dice, depth - 1);
  if (op == '*' && !dice.one_in(3)) b = constant(dice.between(-3, 8));

  const auto join = [&](const SymInt& simplified, const char* name, auto exact) -> Formula {
    return {simplified, concat('(', a.text, ' ', name, ' ', b.text, ')'),
            [=, left = a.exact, right = b.exact](const Point& point) -> int64_t {
              return exact(left(point), right(point));
            }};
  };
  const SymInt& x = a.simplified;
  const SymInt& y = b.simplified;
  switch (op) {
    case '+':
      return join(x + y, "+", std::plus());
    case '-':
      return join(x - y, "-", std::minus());
    case '*':
      return join(x * y, "*", std::multiplies());
    case '/':
      return join(x / y, "/", floor_divide);
    case '%':
      return join(x % y, "%", [](int64_t p, int64_t q) { return p - (floor_divide(p, q) * q); });
    case '<':
      return join(sym::min(x, y), "min", std::ranges::min);
    default:
      return join(sym::max(x, y), "max", std::ranges::max);
  }
}

/// Independent of `sym::substitute`, which simplifies.
int64_t evaluate(const SymInt& value, const Point& point) {
  const auto of_atom = [&](const sym::Atom& atom) {
    using enum sym::Atom::Kind;
    if (atom.kind == kSymbol) return point[atom.name == "n" ? 0 : 1];
    if (atom.kind == kVariable) return point[2 + atom.id];
    const int64_t a = evaluate(atom.lhs, point);
    const int64_t b = evaluate(atom.rhs, point);
    if (atom.kind == kFloorDivide) return floor_divide(a, b);
    return atom.kind == kMin ? std::min(a, b) : std::max(a, b);
  };
  int64_t total = value.constant();
  for (const sym::Term& term : value.terms()) {
    int64_t product = term.coefficient;
    for (const sym::AtomRef& factor : term.factors) product *= of_atom(*factor);
    total += product;
  }
  return total;
}

/// Bounds are reached at the corners, so those come often.
Point random_point(Dice& dice) {
  const auto below = [&](int64_t end) {
    return dice.among({int64_t{0}, end - 1, dice.below(end)});
  };
  const int64_t n = 1 + below(13);
  const int64_t m = below(9);
  return {n, m, below(6), below(n), below((2 * m) + 1)};
}

TEST_CASE("simplified forms, bounds and proofs agree with plain arithmetic") {
  Dice dice(6);
  int proofs = 0;
  for (int round = 0; round < 3000; ++round) {
    const Formula formula = random_formula(dice, 2 + (round % 3));
    const std::optional<SymInt> low = sym::lower_bound(formula.simplified);
    const std::optional<SymInt> high = sym::upper_bound(formula.simplified);
    const bool is_proven = sym::provably_nonnegative(formula.simplified);
    proofs += is_proven ? 1 : 0;
    for (int sample = 0; sample < 30; ++sample) {
      const Point point = random_point(dice);
      const int64_t exact = formula.exact(point);
      if (evaluate(formula.simplified, point) == exact && (!is_proven || exact >= 0) &&
          (!low || evaluate(*low, point) <= exact) && (!high || evaluate(*high, point) >= exact))
        continue;
      CAPTURE(formula.text, formula.simplified, point, exact, is_proven);
      FAIL("the bounds are " << low.value_or(INT64_MIN) << " and " << high.value_or(INT64_MAX));
    }
  }
  CHECK(proofs > 1000);
}

TEST_CASE("the pieces of a reshaped index cancel") {
  const SymInt n = sym::symbol("n");
  const SymInt row = sym::variable(0, n);
  const SymInt column = sym::variable(1, 28);
  CHECK((row * 28 + column) / 28 == row);
  CHECK((row * 28 + column) % 28 == column);
  CHECK(row / 7 * 7 + row % 7 == row);
  CHECK(sym::provably_less(row * 28 + column, n * 28));
  CHECK_FALSE(sym::provably_less(row * 28 + column, n * 28 - 1));
}

}  // namespace
}  // namespace weft::test
