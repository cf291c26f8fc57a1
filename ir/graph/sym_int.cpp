// The canonical form of a `SymInt`: ordering, arithmetic and printing.

#include "weft/ir/graph/sym_int.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <ostream>
#include <utility>

#include "weft/ir/graph/sym_algebra.h"
#include "weft/runtime/check.h"

namespace weft {
namespace {

using sym::Atom;
using sym::AtomRef;
using sym::Term;

std::strong_ordering order_atoms(const AtomRef& a, const AtomRef& b) {
  if (a == b) return std::strong_ordering::equal;
  const auto head = std::tie(a->kind, a->id, a->name) <=> std::tie(b->kind, b->id, b->name);
  if (std::is_neq(head)) return head;
  if (a->kind == Atom::Kind::kVariable)
    return order(a->extent.value_or(-1), b->extent.value_or(-1));
  const auto left = order(a->lhs, b->lhs);
  return std::is_neq(left) ? left : order(a->rhs, b->rhs);
}

bool atom_less(const AtomRef& a, const AtomRef& b) { return std::is_lt(order_atoms(a, b)); }

std::strong_ordering order_factors(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) return b.factors.size() <=> a.factors.size();
  return std::lexicographical_compare_three_way(a.factors.begin(), a.factors.end(),
                                                b.factors.begin(), b.factors.end(), order_atoms);
}

int64_t floor_quotient(int64_t a, int64_t b) { return (a / b) - static_cast<int64_t>(a % b < 0); }

SymInt monomial(int64_t coefficient, std::vector<AtomRef> factors) {
  if (factors.empty()) return coefficient;
  return {0, {{coefficient, std::move(factors)}}};
}

/// `term / divisor`, if that is a monomial.
std::optional<SymInt> divide_term(const Term& term, const Term& divisor) {
  if (term.coefficient % divisor.coefficient != 0 ||
      !std::ranges::includes(term.factors, divisor.factors, atom_less)) {
    return std::nullopt;
  }
  std::vector<AtomRef> rest;
  std::ranges::set_difference(term.factors, divisor.factors, std::back_inserter(rest), atom_less);
  return monomial(term.coefficient / divisor.coefficient, std::move(rest));
}

/// Moves the multiples of a symbolic `divisor` out of `value`, and returns their quotient.
SymInt take_multiples(SymInt& value, const SymInt& divisor) {
  const Term& leading = divisor.terms()[0];
  SymInt quotient;
  for (size_t i = 0; i < value.terms().size();) {
    const std::optional<SymInt> part = divide_term(value.terms()[i], leading);
    SymInt rest = part ? value - *part * divisor : value;
    if (rest.terms().size() < value.terms().size()) {
      quotient += *part;  // NOLINT(bugprone-unchecked-optional-access): `rest` differs.
      value = std::move(rest);
      i = 0;
    } else {
      ++i;
    }
  }
  return quotient;
}

SymInt floor_divide_atom(const SymInt& a, const SymInt& b) {
  return sym::from_atom(
      std::make_shared<Atom>(Atom{.kind = Atom::Kind::kFloorDivide, .lhs = a, .rhs = b}));
}

/// `rest / divisor`, where no term of `rest` is a multiple of the divisor.
SymInt divide_rest(const SymInt& rest, int64_t divisor) {
  const std::optional<SymInt> low = sym::lower_bound(rest);
  const std::optional<SymInt> high = sym::upper_bound(rest);
  if (low && high && low->is_constant() && high->is_constant()) {
    const int64_t quotient = floor_quotient(low->constant(), divisor);
    if (quotient == floor_quotient(high->constant(), divisor)) return quotient;
  }
  for (const Term& term : rest.terms()) {
    // Dividing in two steps is exact. It is worth it when the first step leaves no new division.
    const int64_t factor = std::gcd(term.coefficient, divisor);
    if (factor == 1) continue;
    const SymInt partial = rest / factor;
    if (sym::count_divisions(partial) <= sym::count_divisions(rest))
      return partial / (divisor / factor);
  }
  const int64_t whole = floor_quotient(rest.constant(), divisor);
  const SymInt numerator = rest - whole * divisor;
  const Atom* inner = sym::as_atom(numerator);
  if (inner != nullptr && inner->kind == Atom::Kind::kFloorDivide) {
    return whole + inner->lhs / (inner->rhs * divisor);
  }
  return whole + floor_divide_atom(numerator, divisor);
}

void print(std::ostream& out, const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::kSymbol:
      out << atom.name;
      return;
    case Atom::Kind::kVariable:
      out << 'i' << atom.id;
      return;
    case Atom::Kind::kFloorDivide:
      out << "div";
      break;
    case Atom::Kind::kMin:
      out << "min";
      break;
    case Atom::Kind::kMax:
      out << "max";
      break;
  }
  out << '(' << atom.lhs << ", " << atom.rhs << ')';
}

}  // namespace

SymInt::SymInt(int64_t constant, std::vector<Term> terms) : constant_(constant) {
  std::ranges::sort(terms,
                    [](const Term& a, const Term& b) { return std::is_lt(order_factors(a, b)); });
  std::vector<Term> merged;
  for (Term& term : terms) {
    if (!merged.empty() && std::is_eq(order_factors(merged.back(), term))) {
      merged.back().coefficient += term.coefficient;
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  if (!merged.empty()) terms_ = std::make_shared<const std::vector<Term>>(std::move(merged));
}

const std::vector<Term>& SymInt::terms() const {
  static const std::vector<Term> none;
  return terms_ ? *terms_ : none;
}

std::strong_ordering order(const SymInt& a, const SymInt& b) {
  if (a.constant_ != b.constant_ || a.terms_ == b.terms_) return a.constant_ <=> b.constant_;
  return std::lexicographical_compare_three_way(
      a.terms().begin(), a.terms().end(), b.terms().begin(), b.terms().end(),
      [](const Term& x, const Term& y) {
        return x.coefficient != y.coefficient ? x.coefficient <=> y.coefficient
                                              : order_factors(x, y);
      });
}

SymInt SymInt::add(const SymInt& a, const SymInt& b) {
  if (a.is_constant() || b.is_constant()) {
    SymInt sum = a.is_constant() ? b : a;
    sum.constant_ = a.constant_ + b.constant_;
    return sum;
  }
  std::vector<Term> terms = a.terms();
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return {a.constant_ + b.constant_, std::move(terms)};
}

SymInt SymInt::multiply(const SymInt& a, const SymInt& b) {
  if (a == 1) return b;
  if (b == 1) return a;
  std::vector<Term> terms;
  for (const Term& x : a.terms()) {
    if (b.constant_ != 0) terms.push_back({x.coefficient * b.constant_, x.factors});
    for (const Term& y : b.terms()) {
      Term& product = terms.emplace_back(Term{x.coefficient * y.coefficient, {}});
      std::ranges::merge(x.factors, y.factors, std::back_inserter(product.factors), atom_less);
    }
  }
  for (const Term& y : b.terms()) {
    if (a.constant_ != 0) terms.push_back({y.coefficient * a.constant_, y.factors});
  }
  return {a.constant_ * b.constant_, std::move(terms)};
}

SymInt SymInt::floor_divide(const SymInt& a, const SymInt& b) {
  if (b.is_constant()) {
    WEFT_CHECK(b.constant_ > 0, "a size can only be divided by a positive number, not by ", b);
    if (a.is_constant()) return floor_quotient(a.constant_, b.constant_);
    if (b.constant_ == 1) return a;
  }
  if (b.is_constant()) {
    // Coefficients stay below the divisor, or nested divisions would grow them until they overflow.
    std::vector<Term> whole = a.terms();
    for (Term& term : whole) term.coefficient /= b.constant_;
    const SymInt quotient(0, std::move(whole));
    return quotient + divide_rest(a - quotient * b, b.constant_);
  }
  SymInt rest = a;
  SymInt quotient = take_multiples(rest, b);
  if (rest == 0 || (sym::provably_nonnegative(rest) && sym::provably_less(rest, b)))
    return quotient;
  return quotient + floor_divide_atom(rest, b);
}

std::ostream& operator<<(std::ostream& out, const SymInt& value) {
  if (value.is_constant()) return out << value.constant();
  bool first = true;
  for (const Term& term : value.terms()) {
    if (!first) out << (term.coefficient < 0 ? " - " : " + ");
    const int64_t coefficient = first ? term.coefficient : std::abs(term.coefficient);
    if (coefficient != 1) out << coefficient << " * ";
    for (const char* separator = ""; const AtomRef& factor : term.factors) {
      print(out << std::exchange(separator, " * "), *factor);
    }
    first = false;
  }
  if (value.constant() == 0) return out;
  return out << (value.constant() < 0 ? " - " : " + ") << std::abs(value.constant());
}

SymInt dim(const std::string& name) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  WEFT_CHECK(!name.empty() && std::isalpha(static_cast<unsigned char>(name[0])) != 0 &&
                 std::ranges::all_of(name, is_word),
             "dim: a name is a letter followed by letters, digits and underscores, not '", name,
             "'");
  const bool looks_like_variable = name.size() > 1 && name[0] == 'i' &&
                                   name.find_first_not_of("0123456789", 1) == std::string::npos;
  WEFT_CHECK(!looks_like_variable, "dim: the name '", name, "' is reserved for loop counters");
  return sym::symbol(name);
}

}  // namespace weft
