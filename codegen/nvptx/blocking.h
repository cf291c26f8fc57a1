#pragma once

#include "weft/codegen/nvptx/tiles.h"

/// Chooses how blocks share a product, by a model of the time that each way takes.
namespace weft::codegen::nvptx {

struct Blocking {
  Tile tile;
  int64_t stages = 1;
  /// How many blocks share the depth of one tile of results.
  int64_t pieces = 1;
};

struct ProductSize {
  /// Estimates, where they are symbolic.
  int64_t batch, rows, columns, depth;
  bool is_depth_known;
  DType dtype;
  bool uses_tensor_cores;
  /// How many sums a thread can run the rest of the nest on.
  int64_t most_sums;
  llvm::ArrayRef<Operand> left, right;
};

Blocking choose_blocking(const Formula& formula, const ProductSize& size);

}  // namespace weft::codegen::nvptx
