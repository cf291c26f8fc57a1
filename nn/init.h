#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "weft/frontend/tensor.h"

/// Each fills a tensor in place and at once, records no gradient, and returns the tensor.
namespace weft::nn::init {

/// `param` is the slope of a "leaky_relu".
double calculate_gain(std::string_view nonlinearity, std::optional<double> param = {});

Tensor constant_(const Tensor& tensor, Scalar value);
Tensor zeros_(const Tensor& tensor);
Tensor ones_(const Tensor& tensor);
Tensor eye_(const Tensor& matrix);
/// Makes a convolution's weight pass each channel through.
Tensor dirac_(const Tensor& weight, int64_t groups = 1);

Tensor uniform_(const Tensor& tensor, double low = 0, double high = 1);
Tensor normal_(const Tensor& tensor, double mean = 0, double deviation = 1);
Tensor trunc_normal_(const Tensor& tensor, double mean = 0, double deviation = 1, double low = -2,
                     double high = 2);
Tensor xavier_uniform_(const Tensor& weight, double gain = 1);
Tensor xavier_normal_(const Tensor& weight, double gain = 1);
Tensor orthogonal_(const Tensor& weight, double gain = 1);

struct KaimingOptions {
  double a = 0;                 ///< The slope of a "leaky_relu".
  std::string mode = "fan_in";  ///< Or "fan_out".
  std::string nonlinearity = "leaky_relu";
};
Tensor kaiming_uniform_(const Tensor& weight, const KaimingOptions& options = {});
Tensor kaiming_normal_(const Tensor& weight, const KaimingOptions& options = {});

}  // namespace weft::nn::init
