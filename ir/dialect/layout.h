#pragma once

#include "weft/ir/graph/shape.h"

namespace weft::ir {

/// Where each element of a stored tensor lies. The default is dense and row-major.
struct Layout {
  /// The axes from outermost to innermost; empty for their logical order.
  IntList order{};
  /// If `panel_width` is set, `panel_axis` is cut into panels of that width. The panels lie one
  /// after another, each with that axis innermost, and the last is padded.
  int64_t panel_axis = 0;
  int64_t panel_width = 0;

  bool operator==(const Layout&) const = default;

  SymInt offset(const Shape& shape, const Shape& coordinates) const;
  SymInt element_count(const Shape& shape) const;
};

}  // namespace weft::ir
