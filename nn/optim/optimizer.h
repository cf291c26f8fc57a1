#pragma once

#include <vector>

#include "weft/frontend/eval.h"
#include "weft/frontend/live.h"
#include "weft/frontend/tensor.h"

namespace weft::optim {

class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// Lets go of the gradients, as PyTorch's `set_to_none` does.
  void zero_grad();

  /// Runs the pending forward and backward passes and the update as one program. If that throws,
  /// the parameters and the optimiser stay as they were. A parameter with no gradient is skipped.
  void step();

  const std::vector<Tensor>& parameters() const { return parameters_; }

 protected:
  Optimizer(const char* name, std::vector<Tensor> parameters);

  struct State {
    int64_t steps = 0;  ///< Before this one.
    std::vector<Tensor> tensors;

    /// Tensor `position`, which starts as zeros like `parameter`.
    const Tensor& get(size_t position, const Tensor& parameter);
  };

  /// Adds the new values of the parameter and of its state. Hyperparameters are run-time arguments,
  /// so changing them between steps compiles nothing.
  virtual void update(const Tensor& parameter, const Tensor& grad, State& state,
                      std::vector<Update>& updates) const = 0;

  /// What an update may branch on. The numbers that it computes with come from `detail::live`.
  template <class Fact>
  auto assume(Fact fact) const {
    return anchor_.assume(std::move(fact));
  }

 private:
  std::vector<Tensor> parameters_;
  std::vector<State> states_;
  detail::Anchor anchor_;
};

}  // namespace weft::optim
