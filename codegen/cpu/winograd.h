#pragma once

#include "weft/codegen/cpu/block.h"
#include "weft/codegen/cpu/tiling.h"
#include "weft/codegen/cpu/toom_cook.h"

namespace weft::codegen::cpu {

/// A row counter and a summed one that the image sees only as `position * stride + tap`.
struct Window {
  Index position, tap;
  int64_t stride;

  /// Each of the stride's phases is a correlation of its own, with this many taps.
  int64_t taps_in_phase() const { return sym::ceil_divide(extent_of(tap), stride).constant(); }
};

/// A product of an image by a filter in which one or two windows slide. The gradient of a filter is
/// one too, with many taps and few positions.
struct Correlation {
  const Expr *sum, *image, *filter;
  Flattened batch, columns;
  /// The row counters and the summed ones that belong to no window.
  Shape rows, depth;
  std::vector<Window> windows;
  /// The counter that moves the image by one element, if it can run across lanes: one of `rows`, or
  /// of `depth`, or a tap that stands for its phase.
  std::optional<Index> contiguous;
  int64_t panel_width;
  bool has_contiguous_columns;
};

std::optional<Correlation> match_correlation(Formula& formula, const Machine& machine,
                                             const Nest& nest);

struct WinogradPlan {
  enum class Shared : uint8_t { kNeither, kImage, kFilter };

  std::vector<ToomCook> axes;  ///< For each window.
  int64_t tile_height = 0;
  /// The size of a block of the products. Its rows are tiles of positions.
  int64_t rows = 0, columns = 0, depth = 0;
  /// The operand that is transformed once, ahead of the products, instead of in each block.
  Shared shared = Shared::kNeither;
  double cycles = 0;
};

/// The cheapest plan, if it clearly beats the direct product.
std::optional<WinogradPlan> plan_winograd(const Correlation& match, const Machine& machine);

/// The phases for a nest around a convolution that has such a plan; none for any other nest.
std::vector<Phase> schedule_winograd(Formula& formula, const Machine& machine, const Nest& nest);

}  // namespace weft::codegen::cpu
