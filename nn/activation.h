#pragma once

#include "weft/frontend/ops.h"
#include "weft/frontend/ops/activations.h"
#include "weft/nn/module.h"

namespace weft::nn {

namespace functional {
using weft::celu, weft::elu, weft::gelu, weft::glu, weft::hardsigmoid, weft::hardswish,
    weft::hardtanh, weft::leaky_relu, weft::log_softmax, weft::mish, weft::prelu, weft::relu,
    weft::relu6, weft::rrelu, weft::selu, weft::sigmoid, weft::silu, weft::softmax, weft::softplus;
using weft::elu_, weft::leaky_relu_, weft::relu_;
inline Tensor tanh(const Tensor& input) { return input.tanh(); }
inline Tensor logsigmoid(const Tensor& input) { return log_sigmoid(input); }
}  // namespace functional

namespace detail {
inline Tensor deliver(const Tensor& result, const Tensor& input, bool inplace) {
  return inplace ? input.copy_(result) : result;
}
}  // namespace detail

struct InplaceOptions {
  bool inplace = false;
};
struct LeakyReLUOptions {
  double negative_slope = 0.01;
  bool inplace = false;
};
struct RReLUOptions {
  double lower = 1.0 / 8;
  double upper = 1.0 / 3;
  bool inplace = false;
};
struct ELUOptions {
  double alpha = 1;
  bool inplace = false;
};
struct HardtanhOptions {
  double min_val = -1;
  double max_val = 1;
  bool inplace = false;
};
struct GELUOptions {
  std::string approximate = "none";  ///< Or "tanh".
};
struct SoftplusOptions {
  double beta = 1;
  double threshold = 20;
};
struct SoftmaxOptions {
  /// Without one, PyTorch's choice: 0 for 0, 1 or 3 dimensions, and otherwise 1.
  std::optional<int64_t> dim{};

  int64_t dim_of(const Tensor& x) const {
    return dim.value_or(x.dim() < 2 || x.dim() == 3 ? 0 : 1);
  }
};
struct GLUOptions {
  int64_t dim = -1;
};

/// A layer whose result is `formula`, of the input `x` and of its `options`.
#define WEFT_ACTIVATION(Name, Options, formula)               \
  struct Name : Configured<Name, Options> {                   \
    using Configured::Configured;                             \
    Tensor forward(const Tensor& x) const { return formula; } \
  };
#define WEFT_INPLACE_ACTIVATION(Name, Options, formula) \
  WEFT_ACTIVATION(Name, Options, detail::deliver(formula, x, options.inplace))

// NOLINTBEGIN(bugprone-macro-parentheses)
WEFT_INPLACE_ACTIVATION(ReLU, InplaceOptions, relu(x))
WEFT_INPLACE_ACTIVATION(ReLU6, InplaceOptions, relu6(x))
WEFT_INPLACE_ACTIVATION(LeakyReLU, LeakyReLUOptions, leaky_relu(x, options.negative_slope))
WEFT_INPLACE_ACTIVATION(RReLU, RReLUOptions, rrelu(x, options.lower, options.upper, is_training()))
WEFT_INPLACE_ACTIVATION(ELU, ELUOptions, elu(x, options.alpha))
WEFT_INPLACE_ACTIVATION(CELU, ELUOptions, celu(x, options.alpha))
WEFT_INPLACE_ACTIVATION(SELU, InplaceOptions, selu(x))
WEFT_INPLACE_ACTIVATION(SiLU, InplaceOptions, silu(x))
WEFT_INPLACE_ACTIVATION(Mish, InplaceOptions, mish(x))
WEFT_INPLACE_ACTIVATION(Hardtanh, HardtanhOptions, hardtanh(x, options.min_val, options.max_val))
WEFT_INPLACE_ACTIVATION(Hardsigmoid, InplaceOptions, hardsigmoid(x))
WEFT_INPLACE_ACTIVATION(Hardswish, InplaceOptions, hardswish(x))
WEFT_ACTIVATION(GELU, GELUOptions, gelu(x, options.approximate))
WEFT_ACTIVATION(Softplus, SoftplusOptions, softplus(x, options.beta, options.threshold))
WEFT_ACTIVATION(Softmax, SoftmaxOptions, softmax(x, options.dim_of(x)))
WEFT_ACTIVATION(LogSoftmax, SoftmaxOptions, log_softmax(x, options.dim_of(x)))
WEFT_ACTIVATION(GLU, GLUOptions, glu(x, options.dim))
// NOLINTEND(bugprone-macro-parentheses)
#undef WEFT_INPLACE_ACTIVATION
#undef WEFT_ACTIVATION

struct Sigmoid : Module<Sigmoid> {
  static Tensor forward(const Tensor& x) { return sigmoid(x); }
};

struct LogSigmoid : Module<LogSigmoid> {
  static Tensor forward(const Tensor& x) { return log_sigmoid(x); }
};

struct Tanh : Module<Tanh> {
  static Tensor forward(const Tensor& x) { return x.tanh(); }
};

struct PReLUOptions {
  int64_t num_parameters = 1;
  double init = 0.25;
};

struct PReLU : Configured<PReLU, PReLUOptions> {
  using Configured::Configured;

  Tensor forward(const Tensor& x) const { return prelu(x, weight); }

  Tensor weight = parameter(full({options.num_parameters}, options.init));
  WEFT_MEMBERS(weight)
};

}  // namespace weft::nn
