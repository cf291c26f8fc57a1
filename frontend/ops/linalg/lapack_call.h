#pragma once

#include <string_view>
#include <vector>

#include "weft/frontend/tensor.h"

namespace weft::detail {

/// A routine of runtime/linalg/routines.h, which describes its parts, workspace and options.
struct LapackCall {
  std::string_view op, routine;
  std::vector<Shape> parts;
  SymInt workspace = 0;
  Shape options{};
  /// The error for a status other than zero, which is `{}`. If empty, any status will do.
  std::string_view failure{};
};

struct LapackResult {
  /// As the routine wrote them, for another to read.
  Value records;
  /// Row-major, after the batch's axes. Computing one checks its status.
  std::vector<Tensor> parts;
};

/// Nothing here has a gradient.
LapackResult factorise(const LapackCall& call, const Tensor& matrices);

/// `systems` has the shape `batch` and then a system's own axes. It broadcasts to `right_sides`.
Tensor solve_systems(const LapackCall& call, const Value& systems, const Shape& batch,
                     const Tensor& right_sides);

Value column_major(const Tensor& matrices);

}  // namespace weft::detail
