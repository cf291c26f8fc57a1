#pragma once

#include <bitset>
#include <map>
#include <optional>
#include <vector>

#include "weft/ir/graph/shape.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft::passes {

/// An integer expression over a kernel's variables.
using Index = SymInt;
using VariableSet = std::bitset<512>;
using Substitution = std::map<int, Index>;

inline int id_of(const Index& variable) { return sym::as_atom(variable)->id; }
inline const SymInt& extent_of(const Index& variable) {
  return *sym::as_atom(variable)->extent;  // NOLINT(bugprone-unchecked-optional-access)
}
inline bool contains(const VariableSet& all, const VariableSet& some) {
  return (some & ~all).none();
}

Index substitute(const Index& index, const Substitution& substitution);

/// How often one kernel's counters are split at most.
inline constexpr size_t kMostSplits = 16;

/// `variable = outer * extent_of(inner) + inner`.
struct Split {
  Index variable, outer, inner;
  Substitution substitution() const {
    return {{id_of(variable), outer * extent_of(inner) + inner}};
  }
};

/// The variables of one kernel: loop counters, and dependents, which stand for indices read from
/// memory.
class Variables {
 public:
  /// A new loop counter. One with a single value is simply the constant zero.
  Index add(const SymInt& extent);
  Index add_dependent(const VariableSet& depends_on);

  /// A counter for a reduction at a place where `in_use` are taken. It shares a counter of the same
  /// extent where it can, so that a value used inside and after the reduction is one expression.
  Index share(const SymInt& extent, const VariableSet& in_use);

  /// The loop counters that `index` changes with.
  VariableSet used_by(const Index& index) const;
  VariableSet used_by(const Shape& indices) const;
  Shape list(const VariableSet& set) const;

  /// How many values the counters in `set` take together, by `sym::estimate`.
  double count(const VariableSet& set) const;

  /// How far `index` moves in one step of `variable`, if that is the same everywhere.
  std::optional<Index> stride(const Index& index, const Index& variable) const;

  /// A split of a counter that removes a division from `index`.
  std::optional<Split> find_split(const Index& index);

 private:
  struct Entry {
    Index variable;
    VariableSet depends_on;
    bool is_counter;
  };
  Index append(std::optional<SymInt> extent, const VariableSet& depends_on);

  std::vector<Entry> entries_;
};

}  // namespace weft::passes
