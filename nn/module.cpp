#include "weft/nn/module.h"

#include <cmath>
#include <unordered_set>

#include "weft/frontend/eval.h"
#include "weft/frontend/expression.h"
#include "weft/frontend/ops.h"

namespace weft::nn {

std::string detail::take_name(std::string_view& names) {
  names.remove_prefix(names.find_first_not_of(", "));
  const std::string_view name = names.substr(0, names.find_first_of(", "));
  names.remove_prefix(name.size());
  return std::string(name);
}

void ModuleBase::for_each_parameter(const std::string& prefix,
                                    const std::function<void(const std::string&, Tensor&)>& visit) {
  // As in PyTorch, a module's own parameters come before its children's.
  const auto ignore = [](const std::string&, auto&) {};
  visit_members(
      {[&](const std::string& name, Tensor& parameter) { visit(prefix + name, parameter); },
       ignore});
  visit_members({ignore, [&](const std::string& name, ModuleBase& child) {
                   child.for_each_parameter(prefix + name + ".", visit);
                 }});
}

std::vector<std::pair<std::string, Tensor>> ModuleBase::named_parameters() const {
  std::vector<std::pair<std::string, Tensor>> named;
  std::unordered_set<const void*> seen;
  const_cast<ModuleBase*>(this)->for_each_parameter(
      "", [&](const std::string& name, const Tensor& parameter) {
        if (seen.insert(&parameter.state()).second) named.emplace_back(name, parameter);
      });
  return named;
}

std::vector<Tensor> ModuleBase::parameters() const {
  std::vector<Tensor> tensors;
  for (const auto& [name, parameter] : named_parameters()) tensors.push_back(parameter);
  return tensors;
}

void ModuleBase::train(bool on) {
  training_ = on;
  visit_members({[](const std::string&, Tensor&) {},
                 [on](const std::string&, ModuleBase& child) { child.train(on); }});
}

void ModuleBase::to(TensorOptions options) const {
  const NoGradGuard no_grad;
  for (const Tensor& parameter : parameters()) {
    const TensorOptions own =
        parameter.is_floating_point() ? options : options.dtype(parameter.dtype());
    const Tensor converted = parameter.to(own);
    if (converted.is_same(parameter)) continue;
    weft::eval(converted);
    parameter.set_data(converted);
    if (parameter.grad().defined()) parameter.mutable_grad() = parameter.grad().to(own);
  }
}

void ModuleBase::zero_grad() const { drop_gradients(parameters()); }

void drop_gradients(const std::vector<Tensor>& parameters) {
  for (const Tensor& parameter : parameters) {
    if (parameter.grad().defined()) parameter.mutable_grad() = Tensor();
  }
}

Tensor uniform_parameter(const Shape& shape, int64_t fan_in) {
  const double bound = fan_in > 0 ? 1 / std::sqrt(static_cast<double>(fan_in)) : 0;
  Tensor parameter = rand(shape) * (2 * bound) - bound;
  // Computed now, so that the first step of training is the same program as all later ones.
  eval(parameter);
  return parameter.requires_grad_();
}

}  // namespace weft::nn
