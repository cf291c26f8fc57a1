#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weft/ir/graph/sym_int.h"

/// The inside of `SymInt`, and reasoning about it.
namespace weft::sym {

/// What a polynomial multiplies. There is no remainder: `a % b` is `a - a / b * b`, so the pieces
/// of a reshaped index cancel by plain arithmetic.
struct Atom {
  enum class Kind : uint8_t { kSymbol, kVariable, kFloorDivide, kMin, kMax };
  Kind kind;
  std::string name{};              ///< Of a symbol: a size, never negative.
  int id = 0;                      ///< Of a variable: a loop counter or a coordinate.
  std::optional<SymInt> extent{};  ///< Of a variable known to lie in [0, extent).
  SymInt lhs{}, rhs{};
};
using AtomRef = std::shared_ptr<const Atom>;

struct Term {
  int64_t coefficient;
  std::vector<AtomRef> factors;  ///< Sorted, and never empty.
};

struct Less {
  bool operator()(const SymInt& a, const SymInt& b) const { return std::is_lt(order(a, b)); }
};

SymInt from_atom(AtomRef atom);
SymInt symbol(std::string name);
SymInt variable(int id, std::optional<SymInt> extent = std::nullopt);
SymInt min(const SymInt& a, const SymInt& b);
SymInt max(const SymInt& a, const SymInt& b);
inline SymInt ceil_divide(const SymInt& a, const SymInt& b) { return (a + b - 1) / b; }
inline SymInt round_up(const SymInt& a, const SymInt& b) { return ceil_divide(a, b) * b; }

/// The atom, if `value` is exactly one.
const Atom* as_atom(const SymInt& value);

/// Visits every atom, those inside other atoms included.
void for_each_atom(const SymInt& value, const std::function<void(const Atom&)>& visit);

size_t count_divisions(const SymInt& value);

/// Composing reshapes with transposes grows an index without bound. Past this point, it stops.
inline bool is_intricate(const SymInt& index) { return count_divisions(index) > 24; }

/// Replaces the symbols and variables for which `replace` returns a value, and simplifies.
using Replacement = std::function<std::optional<SymInt>(const Atom&)>;
SymInt substitute(const SymInt& value, const Replacement& replace);

/// Bounds over all values of the variables, in terms of symbols alone.
std::optional<SymInt> lower_bound(const SymInt& value);
std::optional<SymInt> upper_bound(const SymInt& value);

bool provably_nonnegative(const SymInt& value);
inline bool provably_less(const SymInt& a, const SymInt& b) {
  return provably_nonnegative(b - a - 1);
}

/// A polynomial that is at least as large as both.
SymInt envelope(const SymInt& a, const SymInt& b);

/// A typical value of a size, for decisions that affect only speed.
int64_t estimate(const SymInt& size);
/// The name of a symbol whose estimate is about `typical`. A name is all that the IR keeps.
std::string name_with_estimate(size_t number, int64_t typical);

}  // namespace weft::sym
