#include "weft/nn/linear.h"

#include "weft/runtime/check.h"

namespace weft::nn {

Linear::Linear(int64_t in_features, int64_t out_features, LinearOptions options) {
  WEFT_CHECK(in_features >= 0 && out_features >= 0, "Linear: cannot map ", in_features,
             " features to ", out_features);
  weight = uniform_parameter({out_features, in_features}, in_features);
  if (options.bias) bias = uniform_parameter({out_features}, in_features);
}

std::string Linear::extra_repr() const {
  return concat(weight.size(1), ", ", weight.size(0), bias.defined() ? "" : ", bias=false");
}

}  // namespace weft::nn
