#include "pytorch/table.h"

namespace weft::test {
namespace {

template <class Layer, class... Options>
Tensor through(In x, Options... options) {
  if constexpr (sizeof...(options) == 0) {
    return Layer()(x);
  } else {
    return Layer(decltype(Layer::options){options...})(x);
  }
}

Tensor rrelu_in_evaluation(In x, double lower, double upper) {
  nn::RReLU activation({lower, upper});
  activation.eval();
  return activation(x);
}

TensorPair in_place(In x) {
  const Tensor first = x * 1;
  const Tensor second = x * 2;
  nn::ReLU(true)(first[0]);
  nn::LeakyReLU({.negative_slope = 0.5, .inplace = true})(second);
  return {first, second};
}

/// Unlike the template, this has a type that names the parameters.
template <class Layer, class... Options>
constexpr Tensor (*kLayer)(In, Options...) = &through<Layer, Options...>;

#define LAYER(name, ...) OP(name, kLayer<nn::name __VA_OPT__(, ) __VA_ARGS__>)

// clang-format off
LAYER(ReLU6)
LAYER(SELU)
LAYER(SiLU)
LAYER(Mish)
LAYER(Hardsigmoid)
LAYER(Hardswish)
LAYER(LogSigmoid)
LAYER(Sigmoid)
LAYER(Tanh)
LAYER(LeakyReLU, double)
LAYER(ELU, double)
LAYER(CELU, double)
LAYER(Hardtanh, double, double)
LAYER(Softplus, double, double)
LAYER(Softmax, std::optional<int64_t>)
LAYER(LogSoftmax, int64_t)
LAYER(GLU, int64_t)
OP(GELU, [](In x, std::string_view form) { return nn::GELU({.approximate = std::string(form)})(x); })
OP(RReLU, &rrelu_in_evaluation)
FUNCTION(prelu)
OP(activations_in_place, &in_place)
// clang-format on

}  // namespace
}  // namespace weft::test
