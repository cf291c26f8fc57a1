// A quantised element stands for `(element - zero point) * scale`. Products are exact, in int32.

#include "weft/frontend/onnx/ops/common.h"
#include "weft/frontend/onnx/ops/window.h"

namespace weft::onnx {
namespace {

/// A scale or a zero point that broadcasts against `x`: one for all of it, one for each slice along
/// `axis`, or already in shape. Zero if it is left out.
Tensor parameter(const Call& call, int position, const Tensor& x, int64_t axis) {
  if (!call.has(position)) return constant(0, kInt8);
  const Tensor& given = call[position];
  if (element_count(given.sym_sizes()) == 1) return given.reshape({});
  return given.dim() == 1 ? along_axis(given, axis_of(x, axis), x.dim()) : given;
}

/// The same for the first input, of which each block along the axis may have its own.
Tensor linear_parameter(const Call& call, int position) {
  const Tensor& x = call[0];
  if (!call.has(position) || call.integer("block_size", 0) == 0)
    return parameter(call, position, x, call.integer("axis", 1));
  const int64_t axis = call.axis(1);
  const Tensor blocks = positions(x.sym_size(axis)).floor_divide(literal(call.count("block_size")));
  return taken(call.of_rank(position, x.dim()), axis, blocks);
}

/// `steps` counts multiples of the scale. The conversion saturates.
Tensor quantised(const Tensor& steps, const Tensor& zero_point, DType dtype) {
  WEFT_CHECK(!is_floating(dtype) && dtype != kBool, "cannot quantise to ", dtype);
  return (widened(steps).round() + zero_point.to(kFloat32)).to(dtype);
}

Tensor quantize(const Call& call) {
  const DType dtype = call.has(2) ? call[2].dtype() : call.dtype("output_dtype", kUInt8);
  const DType precision = call.dtype("precision", call[1].dtype());
  return quantised(call[0].to(precision) / linear_parameter(call, 1).to(precision),
                   linear_parameter(call, 2), dtype);
}

Tensor dequantize(const Call& call) {
  const Tensor steps = call[0].to(kInt32) - linear_parameter(call, 2).to(kInt32);
  return (steps.to(kFloat32) * widened(linear_parameter(call, 1)))
      .to(call.dtype("output_dtype", call[1].dtype()));
}

Tensors quantize_to_own_range(const Call& call) {
  const Tensor& x = call[0];
  const Tensor low = x.min().clamp_max(literal(0));
  const Tensor high = x.max().clamp_min(literal(0));
  const Tensor scale = where(high == low, literal(1), (high - low) / literal(255));
  const Tensor zero_point = quantised(-low / scale, constant(0, kUInt8), kUInt8);
  return {quantised(x / scale, zero_point, kUInt8), scale, zero_point};
}

/// An input less its zero point.
Tensor centred(const Call& call, int position, int zero_point, int64_t axis) {
  const Tensor& x = call[position];
  return x.to(kInt32) - parameter(call, zero_point, x, axis).to(kInt32);
}

/// The inputs of both QLinear operators: two operands and the result, each with a scale and a zero
/// point.
enum QLinear : uint8_t {
  kLeft,
  kLeftScale,
  kLeftZero,
  kRight,
  kRightScale,
  kRightZero,
  kScale,
  kZero,
  kBias
};

Tensor requantised(const Call& call, const Tensor& sums, int64_t left_axis, int64_t right_axis) {
  const auto scale = [&](int position, int64_t axis) {
    return widened(parameter(call, position, sums, axis));
  };
  const Tensor factor =
      scale(kLeftScale, left_axis) * scale(kRightScale, right_axis) / scale(kScale, left_axis);
  return quantised(sums.to(kFloat32) * factor, parameter(call, kZero, sums, left_axis),
                   call[kZero].dtype());
}

Tensor linear_product(const Call& call) {
  return requantised(
      call, product(centred(call, kLeft, kLeftZero, -2), centred(call, kRight, kRightZero, -1)), -2,
      -1);
}

Tensor linear_convolution(const Call& call) {
  const Tensor sums = convolve(call, centred(call, kLeft, kLeftZero, 1),
                               centred(call, kRight, kRightZero, 0), call.optional(kBias));
  return requantised(call, sums, 1, 1);
}

Tensor integer_product(const Call& call) {
  return product(centred(call, 0, 2, -2), centred(call, 1, 3, -1));
}

Tensor integer_convolution(const Call& call) {
  return convolve(call, centred(call, 0, 2, 1), centred(call, 1, 3, 0), {});
}

}  // namespace

Operators quantization_operators() {
  return {
      {"ConvInteger", integer_convolution},
      {"DequantizeLinear", dequantize},
      {"DynamicQuantizeLinear", quantize_to_own_range},
      {"MatMulInteger", integer_product},
      {"QLinearConv", linear_convolution},
      {"QLinearMatMul", linear_product},
      {"QuantizeLinear", quantize},
  };
}

}  // namespace weft::onnx
