#pragma once

#include <utility>

#include "weft/nn/optim/optimizer.h"

namespace weft::optim {

struct AdamOptions {
  double lr = 1e-3;
  std::pair<double, double> betas{0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
};

class Adam : public Optimizer {
 public:
  explicit Adam(std::vector<Tensor> parameters, AdamOptions given = {});

  /// May be changed between steps.
  AdamOptions options;

 private:
  void update(const Tensor& parameter, const Tensor& grad, State& state,
              std::vector<Update>& updates) const override;
};

}  // namespace weft::optim
