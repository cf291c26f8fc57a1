#pragma once

// What every file of operators uses.

#include <limits>

#include "weft/frontend/checks.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/onnx/known.h"
#include "weft/frontend/onnx/operators.h"
#include "weft/frontend/onnx/sizes.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"
#include "weft/ir/graph/sym_algebra.h"

namespace weft::onnx {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// 16-bit floats as float32, so that an operator of several steps rounds once.
inline Tensor widened(const Tensor& x) { return x.to(compute_dtype(x.dtype())); }

/// What no element is below, and what none is above.
inline std::pair<Scalar, Scalar> range_of(DType dtype) {
  if (is_floating(dtype)) return {-kInfinity, kInfinity};
  return with_type_of(dtype, []<class T>(T) {
    return std::pair<Scalar, Scalar>(std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  });
}

}  // namespace weft::onnx
