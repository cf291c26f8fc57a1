#include "weft/passes/variables.h"

#include "weft/runtime/check.h"

namespace weft::passes {

using sym::Atom;

Index substitute(const Index& index, const Substitution& substitution) {
  return sym::substitute(index, [&](const Atom& atom) -> std::optional<Index> {
    const auto found = substitution.find(atom.id);
    if (atom.kind != Atom::Kind::kVariable || found == substitution.end()) return std::nullopt;
    return found->second;
  });
}

Index Variables::append(std::optional<SymInt> extent, const VariableSet& depends_on) {
  WEFT_ASSERT(entries_.size() < depends_on.size());
  const bool is_counter = extent.has_value();
  entries_.push_back({sym::variable(static_cast<int>(entries_.size()), std::move(extent)),
                      depends_on, is_counter});
  if (is_counter) entries_.back().depends_on.set(entries_.size() - 1);
  return entries_.back().variable;
}

Index Variables::add(const SymInt& extent) { return extent == 1 ? 0 : append(extent, {}); }

Index Variables::add_dependent(const VariableSet& depends_on) {
  return append(std::nullopt, depends_on);
}

Index Variables::share(const SymInt& extent, const VariableSet& in_use) {
  for (size_t id = 0; id < entries_.size(); ++id) {
    const Entry& entry = entries_[id];
    if (entry.is_counter && !in_use[id] && extent_of(entry.variable) == extent)
      return entry.variable;
  }
  return add(extent);
}

VariableSet Variables::used_by(const Index& index) const {
  VariableSet used;
  sym::for_each_atom(index, [&](const Atom& atom) {
    if (atom.kind == Atom::Kind::kVariable) used |= entries_[atom.id].depends_on;
  });
  return used;
}

VariableSet Variables::used_by(const Shape& indices) const {
  VariableSet used;
  for (const Index& index : indices) used |= used_by(index);
  return used;
}

Shape Variables::list(const VariableSet& set) const {
  Shape variables;
  for (size_t id = 0; id < entries_.size(); ++id) {
    if (set[id]) variables.push_back(entries_[id].variable);
  }
  return variables;
}

double Variables::count(const VariableSet& set) const {
  double count = 1;
  for (const Index& variable : list(set))
    count *= static_cast<double>(sym::estimate(extent_of(variable)));
  return count;
}

std::optional<Index> Variables::stride(const Index& index, const Index& variable) const {
  const int id = id_of(variable);
  Index stride;
  for (const sym::Term& term : index.terms()) {
    Index others = term.coefficient;
    int occurrences = 0;
    for (const sym::AtomRef& factor : term.factors) {
      if (factor->kind == Atom::Kind::kVariable && factor->id == id) {
        ++occurrences;
      } else if (const Index atom = sym::from_atom(factor); used_by(atom)[id]) {
        return std::nullopt;
      } else {
        others *= atom;
      }
    }
    if (occurrences > 1) return std::nullopt;
    if (occurrences == 1) stride += others;
  }
  return stride;
}

std::optional<Split> Variables::find_split(const Index& index) {
  std::vector<std::pair<Index, SymInt>> candidates;
  sym::for_each_atom(index, [&](const Atom& atom) {
    if (atom.kind != Atom::Kind::kFloorDivide || used_by(atom.rhs).any()) return;
    for (const Index& variable : list(used_by(atom.lhs))) {
      const std::optional<Index> step = stride(atom.lhs, variable);
      if (!step || *step == 0 || !sym::provably_nonnegative(*step) || atom.rhs % *step != 0)
        continue;
      const SymInt inner = atom.rhs / *step;
      if (inner != 1 && inner != extent_of(variable) && extent_of(variable) % inner == 0) {
        candidates.emplace_back(variable, inner);
      }
    }
  });
  for (const auto& [variable, inner] : candidates) {
    Split split{variable, add(extent_of(variable) / inner), add(inner)};
    if (sym::count_divisions(substitute(index, split.substitution())) < sym::count_divisions(index))
      return split;
    entries_.resize(entries_.size() - 2);
  }
  return std::nullopt;
}

}  // namespace weft::passes
