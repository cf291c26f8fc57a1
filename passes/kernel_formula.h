#pragma once

#include "weft/ir/dialect/dialect.h"
#include "weft/passes/formula.h"

namespace weft::passes {

struct KernelFormula {
  Formula formula;
  /// For each result, the element that the loops store.
  std::vector<Shape> result_coordinates;
  /// The output channel of the kernel's convolution, if it has one.
  std::optional<Index> channel;
};

/// Reads a kernel's body from its results back to its operands.
KernelFormula read_kernel(ir::KernelOp kernel);

/// Splits counters until reshapes need no division, then merges those that only move together.
void simplify_loops(Formula& formula);

/// A result that may be written over an operand: each element is read only to compute itself.
struct Overwrite {
  unsigned result;
  unsigned operand;
  /// Whether the first nest then has nothing left to do.
  bool only_copies;
};
std::vector<Overwrite> find_overwrites(ir::KernelOp kernel);

}  // namespace weft::passes
