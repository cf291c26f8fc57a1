#pragma once

#include "weft/frontend/ops.h"
#include "weft/nn/module.h"

namespace weft::nn {

namespace functional {
inline Tensor dropout(const Tensor& input, double p = 0.5, bool training = true) {
  return weft::dropout(input, p, training);
}
// These drop whole channels. As in PyTorch, only 1d and 3d take an input without a batch.
Tensor dropout1d(const Tensor& input, double p = 0.5, bool training = true);
Tensor dropout2d(const Tensor& input, double p = 0.5, bool training = true);
Tensor dropout3d(const Tensor& input, double p = 0.5, bool training = true);
}  // namespace functional

struct DropoutOptions {
  double p = 0.5;
  bool inplace = false;
};

namespace detail {

struct DropoutBase : ModuleBase {
  DropoutBase() : DropoutBase(DropoutOptions()) {}
  explicit DropoutBase(DropoutOptions options);
  explicit DropoutBase(double p) : DropoutBase(DropoutOptions{p}) {}

  std::string extra_repr() const override;

  double p;
  bool inplace;

 protected:
  Tensor run(Tensor (*drop)(const Tensor&, double, bool), const Tensor& input) const;
};

}  // namespace detail

struct Dropout : Module<Dropout, detail::DropoutBase> {
  using Module::Module;
  Tensor forward(const Tensor& input) const { return run(functional::dropout, input); }
};

struct Dropout1d : Module<Dropout1d, detail::DropoutBase> {
  using Module::Module;
  Tensor forward(const Tensor& input) const { return run(functional::dropout1d, input); }
};

struct Dropout2d : Module<Dropout2d, detail::DropoutBase> {
  using Module::Module;
  Tensor forward(const Tensor& input) const { return run(functional::dropout2d, input); }
};

struct Dropout3d : Module<Dropout3d, detail::DropoutBase> {
  using Module::Module;
  Tensor forward(const Tensor& input) const { return run(functional::dropout3d, input); }
};

}  // namespace weft::nn
