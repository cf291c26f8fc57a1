// Constants, shapes as tensors, and patterns of positions.

#include <cmath>

#include "weft/frontend/onnx/ops/common.h"

namespace weft::onnx {
namespace {

Tensor constant_value(const Call& call) {
  if (call.has("value")) return Tensor(call.get<detail::Value>("value"));
  if (call.has("value_int")) return constant(call.integer("value_int"), kInt64);
  if (call.has("value_float")) return constant(call.real("value_float"), kFloat32);
  WEFT_CHECK(!call.has("value_string") && !call.has("value_strings"), "unsupported type string");
  if (!call.has("value_floats")) return tensor(call.integers("value_ints").vec());
  const auto reals = call.get<std::vector<double>>("value_floats");
  return tensor(std::vector<float>(reals.begin(), reals.end()), kFloat32);
}

Tensor constant_of_shape(const Call& call) {
  const Shape shape = known_sizes(call[0]);
  detail::check_sizes("expand", shape);
  return (call.has("value") ? constant_value(call).reshape({}) : constant(0, kFloat32))
      .expand(shape);
}

Tensor shape_of(const Call& call) {
  const int64_t rank = call[0].dim();
  const auto clipped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = clipped(call.integer("start", 0));
  const int64_t end = std::max(clipped(call.integer("end", rank)), start);
  return size_tensor(call[0].sym_sizes().slice(start, end - start));
}

Tensor progression(const Call& call) {
  const Tensor start = widened(call[0]).reshape({});
  const Tensor step = widened(call[2]).reshape({});
  const double stride = known_real(step);
  WEFT_CHECK(stride != 0 && std::isfinite(stride), "the step is ", stride);
  const Tensor distance = (widened(call[1]) - start) * literal(stride > 0 ? 1 : -1);
  const SymInt count = start.is_floating_point()
                           ? known_size(ceil(distance / abs(step)))
                           : sym::ceil_divide(known_size(distance), known_size(abs(step)));
  return (start + positions(sym::max(count, 0)).to(start.dtype()) * step).to(call[0].dtype());
}

/// For each element of a matrix, its diagonal: the column less the row.
Tensor diagonals(const Tensor& x) {
  return positions(x.sym_size(-1)) - positions(x.sym_size(-2), 0, 2);
}

Tensor eye_like(const Call& call) {
  const Tensor& x = call.of_rank(0, 2);
  return diagonals(x).eq(literal(call.integer("k", 0))).to(call.dtype("dtype", x.dtype()));
}

Tensor triangle(const Call& call) {
  const Tensor& x = call.of_rank(0, 2, kMaxRank);
  const Tensor edge = call.has(1) ? call[1].reshape({}) : size_scalar(0);
  return where(call.flag("upper", true) ? diagonals(x).ge(edge) : diagonals(x).le(edge), x,
               literal(false));
}

}  // namespace

Operators creation_operators() {
  return {
      {"Constant", constant_value},
      {"ConstantOfShape", constant_of_shape},
      {"EyeLike", eye_like},
      {"Range", progression},
      {"Shape", shape_of},
      {"Size", [](const Call& call) { return size_scalar(element_count(call[0].sym_sizes())); }},
      {"Trilu", triangle},
  };
}

}  // namespace weft::onnx
