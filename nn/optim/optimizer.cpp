#include "weft/nn/optim/optimizer.h"

#include <unordered_set>

#include "weft/frontend/autograd.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/recording.h"
#include "weft/frontend/sparse_gradient.h"
#include "weft/nn/module.h"
#include "weft/nn/saved_state.h"

namespace weft::optim {

void Optimizer::check_settings(const Settings& settings) const {
  for (const auto& [name, value] : settings) {
    if (const auto* number = std::get_if<double*>(&value))
      WEFT_CHECK(**number >= 0, name_, ": ", name, " must not be negative, but is ", **number);
  }
}

void Optimizer::check_group(size_t group) const {
  WEFT_CHECK(group < groups_.size(), name_, ": there is no group ", group, " among ",
             groups_.size());
}

void Optimizer::check_has_parameters() const {
  WEFT_CHECK(!parameters_.empty(), name_, ": got no parameters");
}

void Optimizer::add_group(const std::vector<Tensor>& parameters) {
  std::unordered_set<const void*> seen;
  for (const Tensor& parameter : parameters_) seen.insert(&parameter.state());
  for (const Tensor& parameter : parameters) {
    WEFT_CHECK(parameter.defined(), name_, ": a parameter is an undefined tensor");
    WEFT_CHECK(seen.insert(&parameter.state()).second, name_, ": a parameter of shape ",
               parameter.sym_sizes(), " is listed twice");
    WEFT_CHECK(
        !parameter.requires_grad() || parameter.is_leaf(), name_, ": a tensor of shape ",
        parameter.sym_sizes(),
        " is computed from others, and cannot be a parameter; use detach().requires_grad_()");
  }
  groups_.push_back({parameters_.size(), parameters_.size() + parameters.size()});
  parameters_.insert(parameters_.end(), parameters.begin(), parameters.end());
  states_.resize(parameters_.size());
  anchor_ = {};
}

double Optimizer::initial_lr(size_t group) {
  const double current = lr(group);
  std::optional<double>& initial = groups_[group].initial_lr;
  if (!initial) initial = current;
  return *initial;
}

void Optimizer::zero_grad() {
  assume([this] { return parameters_.size(); });
  nn::drop_gradients(parameters_);
}

void Optimizer::enter_recording() {
  const detail::Recording* current = detail::Recording::current();
  if (current != nullptr && current->birthmark() == recording_.lock()) return;
  recording_ = current != nullptr ? current->birthmark() : nullptr;
  has_pending_rate_ = false;
  for (State& state : states_) state.uncounted = 0;
}

void Optimizer::note_schedule_step() {
  WEFT_CHECK(!detail::is_compiling_state(), name_,
             ": a schedule cannot step in a compiled function");
  enter_recording();
  has_pending_rate_ = true;
}

void Optimizer::step() {
  enter_recording();
  WEFT_CHECK(!has_pending_rate_, name_,
             ": under jit, a schedule may step only after the optimiser's last step");
  const NoGradGuard no_grad;
  assume([this] { return states_.data(); });
  std::vector<State*> stepped;
  std::vector<Update> updates;
  updates.reserve(3 * parameters_.size());
  for (size_t group = 0; group < groups_.size(); ++group) {
    std::vector<ParameterStep> steps;
    steps.reserve(groups_[group].end - groups_[group].begin);
    for (size_t i = groups_[group].begin; i < groups_[group].end; ++i) {
      if (parameters_[i].grad().defined())
        steps.emplace_back(name_, parameters_[i], *stepped.emplace_back(&states_[i]), updates);
    }
    update_group(group, steps);
  }
  eval_updates(updates);
  for (State* state : stepped) {
    ++state->uncounted;
    if (detail::is_compiling_state() && state->compiled_steps.defined())
      state->compiled_steps.add_(1);
  }
  detail::on_success([stepped = std::move(stepped)] {
    for (State* state : stepped) ++state->steps;
  });
}

TensorMap Optimizer::state_dict() const {
  TensorMap entries;
  for (size_t group = 0; group < groups_.size(); ++group) {
    const std::string prefix = concat("param_groups.", group, '.');
    entries[prefix + "size"] = tensor(groups_[group].end - groups_[group].begin);
    for (const auto& [name, value] : const_cast<Optimizer*>(this)->settings(group)) {
      entries[prefix + name] =
          std::visit([]<class T>(T* setting) { return tensor(*setting, dtype_of<T>()); }, value);
    }
  }
  for (size_t i = 0; i < states_.size(); ++i) {
    if (states_[i].steps == 0) continue;
    const std::string prefix = concat("state.", i, '.');
    entries[prefix + "step"] = tensor(states_[i].steps);
    for (const auto& [name, value] : states_[i].tensors) entries[prefix + name] = value.clone();
  }
  return entries;
}

void Optimizer::load_state_dict(const TensorMap& entries) {
  detail::SavedState saved(name_, entries);
  std::vector<std::pair<Setting, Scalar>> chosen;
  for (size_t group = 0; group < groups_.size(); ++group) {
    const std::string prefix = concat("param_groups.", group, '.');
    const size_t size = groups_[group].end - groups_[group].begin;
    if (const size_t count = saved.take_count(prefix + "size"); count != size)
      saved.refuse("its group ", group, " has ", count, " parameters instead of ", size);
    for (const Setting& setting : settings(group))
      chosen.emplace_back(setting, saved.take(prefix + setting.name, {}).item());
  }

  std::vector<State> states(parameters_.size());
  for (size_t i = 0; i < states.size(); ++i) {
    const std::string prefix = concat("state.", i, '.');
    if (!saved.has(prefix + "step")) continue;
    states[i].steps = saved.take_count(prefix + "step");
    const auto take = [&](const std::string& name) {
      const Tensor value = saved.take(prefix + name, parameters_[i].sym_sizes());
      eval(states[i].tensors[name] = value.detach().to(parameters_[i].options()).clone());
    };
    std::ranges::for_each(state_names_.required, take);
    for (const std::string& name : state_names_.optional) {
      if (saved.has(prefix + name)) take(name);
    }
  }
  saved.check_all_taken();

  for (const auto& [setting, number] : chosen)
    std::visit([&]<class T>(T* value) { *value = number.to<T>(); }, setting.value);
  states_ = std::move(states);
  anchor_ = {};
}

ParameterStep::ParameterStep(const char* optimizer, const Tensor& parameter,
                             Optimizer::State& state, std::vector<Update>& updates)
    : optimizer_(optimizer), parameter_(parameter), state_(&state), updates_(&updates) {
  if (auto rows = detail::sparse_gradient(parameter))
    sparse_ = std::make_shared<detail::SparseGradient>(*std::move(rows));
}

void ParameterStep::refuse_sparse(const char* when) const {
  WEFT_CHECK(!is_sparse(), optimizer_, ": the parameter of shape ", parameter_.sym_sizes(),
             " has a sparse gradient, which is not supported", when);
}

Tensor ParameterStep::grad(bool maximize, double weight_decay) const {
  Tensor grad = in_rows_ ? sparse_->values : parameter_.grad();
  if (maximize) grad = -grad;
  if (weight_decay == 0) return grad;
  refuse_sparse(" with weight_decay");
  return grad + parameter_ * weight_decay;
}

Tensor ParameterStep::state(const std::string& name, double initial) {
  auto found = state_->tensors.find(name);
  if (found == state_->tensors.end()) {
    const detail::Unrecorded outside_jit;
    const Tensor start = full_like(parameter_, initial);
    eval(start);  // Now, so that the first step is the same program as all later ones.
    found = state_->tensors.emplace(name, start).first;
  }
  return read(found->second);
}

Tensor ParameterStep::compiled_steps() const {
  if (!state_->compiled_steps.defined()) {
    const detail::Unrecorded outside;
    state_->compiled_steps = zeros({}, kFloat64);
  }
  return state_->compiled_steps + state_->steps;
}

Tensor ParameterStep::read(const Tensor& whole) const {
  return in_rows_ ? sparse_->rows_of(whole) : whole;
}

void ParameterStep::write(const Tensor& whole, const Tensor& next) {
  updates_->push_back({whole, in_rows_ ? sparse_->with_rows(whole, next) : next});
}

}  // namespace weft::optim
