#pragma once

#include "weft/codegen/cpu/block.h"

namespace weft::codegen::cpu {

/// Finds the costly values that several loops over a row would each compute, such as the
/// exponentials of a softmax. Returns the blocks that store them in scratch memory once for each
/// value of the `rows` counters, in order, and makes `block` read them from there. A
/// block also computes the first reduction of its values.
std::vector<Block> cache_rows(Formula& formula, Block& block, const VariableSet& rows);

}  // namespace weft::codegen::cpu
