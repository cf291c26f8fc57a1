#include "weft/frontend/onnx/ops/common.h"
#include "weft/frontend/ops/activations.h"

namespace weft::onnx {
namespace {

/// `formula(call, x)` on the first input, rounded once.
auto activation(Tensor (*formula)(const Call&, const Tensor&)) {
  return [formula](const Call& call) { return formula(call, widened(call[0])).type_as(call[0]); };
}

Tensor gaussian_unit(const Call& call, const Tensor& x) {
  return gelu(x, call.choice("approximate", {"none", "tanh"}));
}

Tensor swish(const Call& call, const Tensor& x) {
  return x * sigmoid(x * literal(call.real("alpha", 1)));
}

Tensor scaled_unit(const Call& call, const Tensor& x) {
  return elu(x, call.real("alpha", 1.67326319217681884765625),
             call.real("gamma", 1.05070102214813232421875));
}

Tensor hard_sigmoid(const Call& call, const Tensor& x) {
  return clamp(x * literal(call.real("alpha", 0.2)) + literal(call.real("beta", 0.5)), literal(0),
               literal(1));
}

Tensor shrink(const Call& call, const Tensor& x) {
  return where(abs(x) > literal(call.real("lambd", 0.5)),
               x - sign(x) * literal(call.real("bias", 0)), literal(0));
}

Tensor thresholded(const Call& call, const Tensor& x) {
  return where(x > literal(call.real("alpha", 1)), x, literal(0));
}

Tensor parametric_unit(const Call& call, const Tensor& x) {
  return where(x < literal(0), x * call[1], x);
}

Tensor hardmax(const Tensor& x, int64_t axis, std::optional<DType>) {
  return (positions(x.sym_size(axis), axis, x.dim()) == x.argmax(axis, true)).type_as(x);
}

/// Before opset 13, a row runs from the axis to the end.
auto over_rows(Tensor (*formula)(const Tensor&, int64_t, std::optional<DType>)) {
  return [formula](const Call& call) {
    const Tensor& x = call[0];
    if (call.opset() >= 13) return formula(x, call.axis(-1), {});
    const int64_t axis = call.axis(1);
    return formula(x.flatten(axis), axis, {}).reshape_as(x);
  };
}

Tensors dropout_at_inference(const Call& call) {
  const bool is_training = call.has(2) && known_integer(call[2]) != 0;
  WEFT_CHECK(!is_training || (call.has(1) && known_real(call[1]) == 0),
             "unsupported training_mode, which draws random numbers");
  const DType mask = call.opset() >= 10 ? kBool : call[0].dtype();
  return {call[0], constant(1, mask).expand_as(call[0])};
}

}  // namespace

Operators activation_operators() {
  return {
      {"Celu", [](const Call& call) { return celu(call[0], call.real("alpha", 1)); }},
      {"Dropout", dropout_at_inference},
      {"Elu", [](const Call& call) { return elu(call[0], call.real("alpha", 1)); }},
      {"GeGLU", activation([](const Call& call, const Tensor& x) {
         return gaussian_unit(call, x).mul(call[1]);
       })},
      {"Gelu", activation(gaussian_unit)},
      {"HardSigmoid", activation(hard_sigmoid)},
      {"HardSwish", [](const Call& call) { return hardswish(call[0]); }},
      {"Hardmax", over_rows(hardmax)},
      {"LeakyRelu", [](const Call& call) { return leaky_relu(call[0], call.real("alpha", 0.01)); }},
      {"LogSoftmax", over_rows(log_softmax)},
      {"Mish", [](const Call& call) { return mish(call[0]); }},
      {"PRelu", activation(parametric_unit)},
      {"Relu", [](const Call& call) { return relu(call[0]); }},
      {"Selu", activation(scaled_unit)},
      {"Shrink", activation(shrink)},
      {"Sigmoid", [](const Call& call) { return sigmoid(call[0]); }},
      {"Softmax", over_rows(softmax)},
      {"Softplus", [](const Call& call) { return softplus(call[0]); }},
      {"Softsign",
       activation([](const Call&, const Tensor& x) { return x.div(x.abs().add(literal(1))); })},
      {"SwiGLU",
       activation([](const Call& call, const Tensor& x) { return swish(call, x).mul(call[1]); })},
      {"Swish", activation(swish)},
      {"Tanh", [](const Call& call) { return call[0].tanh(); }},
      {"ThresholdedRelu", activation(thresholded)},
  };
}

}  // namespace weft::onnx
