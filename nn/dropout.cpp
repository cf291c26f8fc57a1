#include "weft/nn/dropout.h"

#include "weft/frontend/ops/activations.h"
#include "weft/runtime/check.h"

namespace weft::nn {
namespace {

Tensor drop_channels(const Tensor& input, bool is_batched, double p, bool training) {
  if (is_batched) return feature_dropout(input, p, training);
  return feature_dropout(input.unsqueeze(0), p, training).squeeze(0);
}

}  // namespace

Tensor functional::dropout1d(const Tensor& input, double p, bool training) {
  WEFT_CHECK(input.dim() == 2 || input.dim() == 3,
             "dropout1d: expected 2 or 3 dimensions, got shape ", input.sym_sizes());
  return drop_channels(input, input.dim() == 3, p, training);
}

Tensor functional::dropout2d(const Tensor& input, double p, bool training) {
  return feature_dropout(input, p, training);
}

Tensor functional::dropout3d(const Tensor& input, double p, bool training) {
  return drop_channels(input, input.dim() == 5, p, training);
}

namespace detail {

DropoutBase::DropoutBase(DropoutOptions options) : p(options.p), inplace(options.inplace) {
  WEFT_CHECK(p >= 0 && p <= 1, "Dropout: the probability must lie between 0 and 1, but is ", p);
}

std::string DropoutBase::extra_repr() const { return concat("p=", p); }

Tensor DropoutBase::run(Tensor (*drop)(const Tensor&, double, bool), const Tensor& input) const {
  const bool training = is_training();
  const Tensor result = drop(input, p, training);
  return inplace && training ? input.copy_(result) : result;
}

}  // namespace detail
}  // namespace weft::nn
