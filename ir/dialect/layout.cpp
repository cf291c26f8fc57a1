#include "weft/ir/dialect/layout.h"

#include "weft/ir/graph/sym_algebra.h"

namespace weft::ir {

SymInt Layout::offset(const Shape& shape, const Shape& coordinates) const {
  SymInt offset = panel_width > 0 ? coordinates[panel_axis] / panel_width : 0;
  for (int64_t position = 0; position < shape.ssize(); ++position) {
    const int64_t axis = order.empty() ? position : order[position];
    if (panel_width == 0 || axis != panel_axis) offset = offset * shape[axis] + coordinates[axis];
  }
  return panel_width > 0 ? offset * panel_width + coordinates[panel_axis] % panel_width : offset;
}

SymInt Layout::element_count(const Shape& shape) const {
  Shape padded = shape;
  if (panel_width > 0) padded[panel_axis] = sym::round_up(shape[panel_axis], panel_width);
  return weft::element_count(padded);
}

}  // namespace weft::ir
