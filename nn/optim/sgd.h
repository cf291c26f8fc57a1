#pragma once

#include "weft/nn/optim/optimizer.h"

namespace weft::optim {

struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

class SGD : public Optimizer {
 public:
  explicit SGD(std::vector<Tensor> parameters, SGDOptions given = {});

  /// May be changed between steps.
  SGDOptions options;

 private:
  void update(const Tensor& parameter, const Tensor& grad, State& state,
              std::vector<Update>& updates) const override;
};

}  // namespace weft::optim
