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

  SymInt capacity(const SymInt& size) const {
    return sym::substitute(size, [&](const sym::Atom& atom) -> std::optional<SymInt> {
      const auto found = bounds_.find(atom.name);
      return found == bounds_.end() ? std::nullopt : std::optional(found->second);
    });
  }

 private:
  llvm::StringMap<SymInt> bounds_;
};

}  // namespace weft::passes
