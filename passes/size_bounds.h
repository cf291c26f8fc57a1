#pragma once

#include <llvm/ADT/StringMap.h>

#include "weft/ir/dialect/dialect.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft::passes {

/// Memory is set aside before a program runs, so a size that it reads from data counts at its
/// bound.
class SizeBounds {
 public:
  explicit SizeBounds(mlir::Operation* function) {
    function->walk([&](ir::ReadSizeOp op) {
      bounds_[op.getSymbol()] = capacity(op.getBound().getValues()[0]);
    });
  }

  /// The most that `size` can be for the caller's dimensions.
  SymInt capacity(const SymInt& size) const { return largest(size, false); }

  /// The most that it can be for these dimensions or any smaller ones. Memory sized so for a
  /// context's maximum serves all its calls, even where a size such as `256 - n` falls with `n`.
  SymInt reserve(const SymInt& size) const { return largest(size, true); }

 private:
  SymInt largest(const SymInt& size, bool for_smaller_dimensions) const {
    const auto with_symbols_as = [&](auto replacement) {
      return sym::substitute(size, [&](const sym::Atom& atom) -> std::optional<SymInt> {
        if (const auto found = bounds_.find(atom.name); found != bounds_.end())
          return replacement(found->second);
        return for_smaller_dimensions ? std::optional(replacement(sym::symbol(atom.name)))
                                      : std::nullopt;
      });
    };
    int variables = 0;
    const SymInt ranged =
        with_symbols_as([&](const SymInt& bound) { return sym::variable(variables++, bound + 1); });
    return sym::upper_bound(ranged).value_or(with_symbols_as(std::identity()));
  }

  llvm::StringMap<SymInt> bounds_;
};

}  // namespace weft::passes
