#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "weft/frontend/eval.h"
#include "weft/frontend/files/files.h"
#include "weft/frontend/live.h"
#include "weft/frontend/tensor.h"

namespace weft::detail {
struct SparseGradient;
}

namespace weft::optim {

class LRScheduler;
class ParameterStep;

/// One of a group's options, by the name that it is saved under. No number may be negative.
struct Setting {
  const char* name;
  std::variant<double*, bool*> value;
};
using Settings = std::vector<Setting>;

/// The tensors that are kept for each parameter: always, or with some options.
struct StateNames {
  std::vector<std::string> required{}, optional{};
};

/// What every optimiser can do, whatever its options.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// Lets go of the gradients, as PyTorch's `set_to_none` does.
  void zero_grad();

  /// Runs the pending forward and backward passes and the update as one program. If that throws,
  /// the parameters and the optimiser stay as they were. A parameter with no gradient is skipped.
  void step();

  /// Of all the groups, in order.
  const std::vector<Tensor>& parameters() const { return parameters_; }
  size_t group_count() const { return groups_.size(); }
  virtual double& lr(size_t group) = 0;
  /// The rate that the group had when a schedule first asked.
  double initial_lr(size_t group);

  /// A copy of the options and the state, named as "param_groups.0.lr" and "state.3.exp_avg".
  TensorMap state_dict() const;
  /// Changes nothing if it throws.
  void load_state_dict(const TensorMap& entries);

 protected:
  Optimizer(const char* name, StateNames state_names)
      : name_(name), state_names_(std::move(state_names)) {}

  void check_settings(const Settings& settings) const;
  void add_group(const std::vector<Tensor>& parameters);
  void check_group(size_t group) const;
  void check_has_parameters() const;

  /// What an update may branch on.
  template <class Fact>
  auto assume(Fact fact) const {
    return anchor_.assume(std::move(fact));
  }

 private:
  friend class LRScheduler;
  friend class ParameterStep;

  struct State {
    int64_t steps = 0;
    TensorMap tensors;
    /// `jit` counts a call's steps only when it has succeeded. These are the ones before that.
    int64_t uncounted = 0;
    /// Stands for the steps that an artifact has taken.
    Tensor compiled_steps{};
  };
  struct Group {
    size_t begin, end;  ///< Among the parameters.
    std::optional<double> initial_lr{};
  };

  /// Forgets what was noted about another call that `jit` recorded.
  void enter_recording();
  void note_schedule_step();

  virtual Settings settings(size_t group) = 0;
  virtual void update_group(size_t group, std::vector<ParameterStep>& steps) = 0;

  const char* name_;
  StateNames state_names_;
  std::vector<Tensor> parameters_;
  std::vector<State> states_;
  std::vector<Group> groups_;
  detail::Anchor anchor_;
  std::weak_ptr<char> recording_;
  bool has_pending_rate_ = false;
};

/// One parameter's part in a step. A rule reads tensors here, and gives them their next values.
class ParameterStep {
 public:
  ParameterStep(const char* optimizer, const Tensor& parameter, Optimizer::State& state,
                std::vector<Update>& updates);

  bool is_sparse() const { return sparse_ != nullptr; }
  /// Throws for a sparse gradient. `when` ends the message.
  void refuse_sparse(const char* when = "") const;
  /// From here on, all tensors in and out are just the rows that a sparse gradient touches.
  void narrow_to_rows() { in_rows_ = is_sparse(); }

  Tensor parameter() const { return read(parameter_); }
  /// The direction to descend, which a weight decay adds the parameter to.
  Tensor grad(bool maximize, double weight_decay = 0) const;
  /// It starts out filled with `initial`.
  Tensor state(const std::string& name, double initial = 0);
  /// `formula(steps before this one)`, as a number that stays live under `jit`. A formula that
  /// depends on the steps takes them as a double or, for `compile`, as a tensor.
  template <class Formula>
  Scalar number(Formula formula) const {
    if constexpr (std::is_invocable_v<Formula, Tensor>) {
      if (detail::is_compiling_state()) return detail::computed_number(formula(compiled_steps()));
    }
    return detail::live([formula, &steps = state_->steps, uncounted = state_->uncounted] {
      return formula(static_cast<double>(steps + uncounted));
    });
  }

  void set_parameter(const Tensor& next) { write(parameter_, next); }
  void set_state(const std::string& name, const Tensor& next) {
    write(state_->tensors.at(name), next);
  }

 private:
  Tensor compiled_steps() const;
  Tensor read(const Tensor& whole) const;
  void write(const Tensor& whole, const Tensor& next);

  const char* optimizer_;
  Tensor parameter_;
  Optimizer::State* state_;
  std::vector<Update>* updates_;
  std::shared_ptr<const detail::SparseGradient> sparse_;
  bool in_rows_ = false;
};

template <class Options>
struct ParamGroup {
  std::vector<Tensor> params;
  Options options{};
};

/// The optimiser that follows `Rule`; sgd.h has a short one. A rule's `update` reads `options.lr`
/// through `ParameterStep::number`, and may branch on the other options.
template <class Rule>
class OptimizerFor : public Optimizer {
 public:
  using Options = Rule::Options;

  explicit OptimizerFor(const std::vector<Tensor>& parameters, const Options& given = {})
      : OptimizerFor(std::vector{ParamGroup<Options>{parameters, given}}) {}

  explicit OptimizerFor(const std::vector<ParamGroup<Options>>& groups)
      : Optimizer(Rule::kName, Rule::state_names()) {
    for (const auto& [parameters, given] : groups) add_param_group(parameters, given);
    check_has_parameters();
  }

  /// Those of the first group. They may be changed between steps, which compiles nothing.
  Options options;

  /// The options of any group.
  Options& group(size_t position) {
    check_group(position);
    return position == 0 ? options : later_options_[position - 1];
  }
  double& lr(size_t position) final { return group(position).lr; }

  void add_param_group(const std::vector<Tensor>& parameters) {
    add_param_group(parameters, options);
  }
  void add_param_group(const std::vector<Tensor>& parameters, Options given) {
    check_settings(Rule::settings(given));
    Rule::check(given);
    add_group(parameters);
    (group_count() == 1 ? options : later_options_.emplace_back()) = given;
  }

 private:
  Settings settings(size_t position) final { return Rule::settings(group(position)); }

  void update_group(size_t position, std::vector<ParameterStep>& steps) final {
    // `jit` follows the rate, which schedules change, and records again if any other option does.
    const Options* live = &group(position);
    assume([live] {
      Options fixed = *live;
      fixed.lr = 0;
      return fixed;
    });
    for (ParameterStep& step : steps) Rule::update(*live, step);
  }

  std::vector<Options> later_options_;
};

}  // namespace weft::optim
