#pragma once

#include <vector>

#include "weft/nn/module.h"

namespace weft::data {

/// `(image - mean) / std` for each channel of [..., channels, height, width]. One mean or one
/// deviation may serve all channels. The images are first converted to the dtype and moved to the
/// device that `options` names, if it does; otherwise they must be floats.
class Normalize : public nn::Module<Normalize> {
 public:
  Normalize(std::vector<double> mean, std::vector<double> deviation, TensorOptions options = {});

  Tensor forward(const Tensor& images) const;

 private:
  std::vector<double> mean_, deviation_;
  TensorOptions options_;
};

}  // namespace weft::data
