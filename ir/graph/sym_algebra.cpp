#include "weft/ir/graph/sym_algebra.h"

#include <algorithm>
#include <bit>

namespace weft::sym {
namespace {

using Kind = Atom::Kind;

SymInt make(Atom atom) { return from_atom(std::make_shared<Atom>(std::move(atom))); }

SymInt combine(Kind kind, const SymInt& a, const SymInt& b) {
  if (kind == Kind::kFloorDivide) return b == 0 ? 0 : a / b;
  return kind == Kind::kMin ? min(a, b) : max(a, b);
}

bool has_variables(const SymInt& value) {
  bool found = false;
  for_each_atom(value, [&](const Atom& atom) { found |= atom.kind == Kind::kVariable; });
  return found;
}

bool is_nonnegative(const AtomRef& atom) {
  switch (atom->kind) {
    case Kind::kSymbol:
      return true;
    case Kind::kVariable:
      return atom->extent.has_value();
    case Kind::kFloorDivide:
      return provably_nonnegative(atom->lhs);
    case Kind::kMin:
      return provably_nonnegative(atom->lhs) && provably_nonnegative(atom->rhs);
    case Kind::kMax:
      return provably_nonnegative(atom->lhs) || provably_nonnegative(atom->rhs);
  }
  return false;
}

std::optional<SymInt> bound(const SymInt& value, bool upper);

std::optional<SymInt> bound(const AtomRef& atom, bool upper) {
  if (atom->kind == Kind::kVariable) {
    if (!atom->extent) return std::nullopt;
    return upper ? *atom->extent - 1 : 0;
  }
  if (!has_variables(atom->lhs) && !has_variables(atom->rhs)) return from_atom(atom);
  const std::optional<SymInt> lhs = bound(atom->lhs, upper);
  const std::optional<SymInt> rhs = bound(atom->rhs, upper);
  if (!lhs || !rhs || (atom->kind == Kind::kFloorDivide && has_variables(atom->rhs))) {
    return std::nullopt;
  }
  return combine(atom->kind, *lhs, *rhs);
}

/// Bounds a value that contains a remainder, whose two terms would be far too loose apart.
std::optional<SymInt> bound_by_remainder(const SymInt& value, bool upper) {
  for (const Term& term : value.terms()) {
    const Atom& atom = *term.factors[0];
    if (term.factors.size() > 1 || atom.kind != Kind::kFloorDivide || !atom.rhs.is_constant() ||
        term.coefficient % atom.rhs.constant() != 0) {
      continue;
    }
    const int64_t multiple = -term.coefficient / atom.rhs.constant();
    const SymInt rest = value - SymInt(0, {term}) - atom.lhs * multiple;
    if (rest.terms().size() + 1 >= value.terms().size()) continue;
    if (const std::optional<SymInt> limit = bound(rest, upper)) {
      return upper == (multiple > 0) ? *limit + (atom.rhs - 1) * multiple : *limit;
    }
  }
  return std::nullopt;
}

std::optional<SymInt> bound(const SymInt& value, bool upper) {
  if (!has_variables(value)) return value;
  if (std::optional<SymInt> limit = bound_by_remainder(value, upper)) return limit;
  SymInt sum = value.constant();
  for (const Term& term : value.terms()) {
    if (term.factors.size() > 1 && !std::ranges::all_of(term.factors, is_nonnegative)) {
      return std::nullopt;
    }
    SymInt product = term.coefficient;
    for (const AtomRef& factor : term.factors) {
      const std::optional<SymInt> limit = bound(factor, upper == (term.coefficient > 0));
      if (!limit) return std::nullopt;
      product *= *limit;
    }
    sum += product;
  }
  return sum;
}

SymInt extreme(Kind kind, const SymInt& a, const SymInt& b) {
  const bool want_smaller = kind == Kind::kMin;
  if (provably_nonnegative(b - a)) return want_smaller ? a : b;
  if (provably_nonnegative(a - b)) return want_smaller ? b : a;
  // max(max(x, 0) - c, 0) = max(x - c, 0), which keeps a size that is cropped again and again flat.
  const SymInt varying = a - a.constant();
  const Atom* inner = b == 0 && a.constant() <= 0 ? as_atom(varying) : nullptr;
  if (kind == Kind::kMax && inner != nullptr && inner->kind == Kind::kMax &&
      (inner->lhs == 0 || inner->rhs == 0)) {
    return max(inner->lhs + inner->rhs + a.constant(), 0);
  }
  const auto [first, second] = std::minmax(a, b, Less());
  return make({.kind = kind, .lhs = first, .rhs = second});
}

}  // namespace

SymInt from_atom(AtomRef atom) { return {0, {{1, {std::move(atom)}}}}; }

SymInt symbol(std::string name) { return make({.kind = Kind::kSymbol, .name = std::move(name)}); }

SymInt variable(int id, std::optional<SymInt> extent) {
  if (extent == 1) return 0;
  return make({.kind = Kind::kVariable, .id = id, .extent = std::move(extent)});
}

SymInt min(const SymInt& a, const SymInt& b) { return extreme(Kind::kMin, a, b); }
SymInt max(const SymInt& a, const SymInt& b) { return extreme(Kind::kMax, a, b); }

const Atom* as_atom(const SymInt& value) {
  if (value.constant() != 0 || value.terms().size() != 1) return nullptr;
  const Term& term = value.terms()[0];
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors[0].get() : nullptr;
}

void for_each_atom(const SymInt& value, const std::function<void(const Atom&)>& visit) {
  for (const Term& term : value.terms()) {
    for (const AtomRef& atom : term.factors) {
      visit(*atom);
      for_each_atom(atom->lhs, visit);
      for_each_atom(atom->rhs, visit);
    }
  }
}

size_t count_divisions(const SymInt& value) {
  size_t count = 0;
  for_each_atom(value, [&](const Atom& atom) { count += atom.kind == Kind::kFloorDivide; });
  return count;
}

SymInt substitute(const SymInt& value, const Replacement& replace) {
  SymInt sum = value.constant();
  for (const Term& term : value.terms()) {
    SymInt product = term.coefficient;
    for (const AtomRef& atom : term.factors) {
      if (atom->kind == Kind::kSymbol || atom->kind == Kind::kVariable) {
        const std::optional<SymInt> replacement = replace(*atom);
        product *= replacement ? *replacement : from_atom(atom);
      } else {
        product *=
            combine(atom->kind, substitute(atom->lhs, replace), substitute(atom->rhs, replace));
      }
    }
    sum += product;
  }
  return sum;
}

std::optional<SymInt> lower_bound(const SymInt& value) { return bound(value, false); }
std::optional<SymInt> upper_bound(const SymInt& value) { return bound(value, true); }

bool provably_nonnegative(const SymInt& value) {
  if (value.is_constant()) return value.constant() >= 0;
  const auto has_no_negative_part = [](const SymInt& polynomial) {
    return polynomial.constant() >= 0 &&
           std::ranges::all_of(polynomial.terms(), [](const Term& term) {
             return term.coefficient > 0 && std::ranges::all_of(term.factors, is_nonnegative);
           });
  };
  if (has_no_negative_part(value)) return true;
  const std::optional<SymInt> low = has_variables(value) ? lower_bound(value) : std::nullopt;
  return low && has_no_negative_part(*low);
}

SymInt envelope(const SymInt& a, const SymInt& b) {
  const SymInt excess = b - a;
  std::vector<Term> terms = excess.terms();
  for (const Term& term : terms) {
    if (!std::ranges::all_of(term.factors, is_nonnegative)) return max(a, b);
  }
  std::erase_if(terms, [](const Term& term) { return term.coefficient < 0; });
  return a + SymInt(std::max<int64_t>(excess.constant(), 0), std::move(terms));
}

constexpr int64_t kTypicalSize = 96;
constexpr std::string_view kEstimatePrefix = "_near";

std::string name_with_estimate(size_t number, int64_t typical) {
  const auto rounded =
      std::max<int64_t>(static_cast<int64_t>(std::bit_ceil<uint64_t>(typical)), kTypicalSize);
  return std::string(kEstimatePrefix) + std::to_string(rounded) + '_' + std::to_string(number);
}

int64_t estimate(const SymInt& size) {
  if (size.is_constant()) return size.constant();
  const SymInt typical = substitute(size, [](const Atom& atom) -> std::optional<SymInt> {
    if (atom.kind != Kind::kSymbol) return 0;
    return atom.name.starts_with(kEstimatePrefix)
               ? std::stoll(atom.name.substr(kEstimatePrefix.size()))
               : kTypicalSize;
  });
  return std::max<int64_t>(typical.constant(), 1);
}

}  // namespace weft::sym
