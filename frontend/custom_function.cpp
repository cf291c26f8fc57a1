#include "weft/frontend/custom_function.h"

#include "weft/frontend/checks.h"
#include "weft/frontend/ops.h"
#include "weft/frontend/primitives.h"
#include "weft/frontend/tape.h"
#include "weft/frontend/tensor_state.h"

namespace weft::autograd {
namespace {

using detail::Value;

template <class T, class Variant>
const T& saved_as(const Variant& value, const char* kind) {
  WEFT_CHECK(std::holds_alternative<T>(value), "saved_data: this entry does not hold ", kind);
  return std::get<T>(value);
}

/// All that a backward pass needs to know of an operand or a result.
struct Port {
  size_t position;
  Shape shape;
  DType dtype;
  Device device;
};

Tensor fitted(const Tensor& grad, const Port& operand) {
  if (!grad.defined()) return grad;
  WEFT_CHECK(detail::broadcast(operand.shape, grad.sym_sizes()) == grad.sym_sizes(),
             "Function: backward gave a gradient of shape ", grad.sym_sizes(), " for argument ",
             operand.position, " of shape ", operand.shape);
  return Tensor(detail::cast(detail::sum_to(grad.value(), operand.shape), operand.dtype));
}

}  // namespace

Scalar SavedValue::toScalar() const { return saved_as<Scalar>(value_, "a number"); }
Tensor SavedValue::toTensor() const { return saved_as<Tensor>(value_, "a tensor"); }
std::vector<int64_t> SavedValue::toIntVector() const {
  return saved_as<IntList>(value_, "a list").vec();
}

void AutogradContext::save_for_backward(const variable_list& tensors) {
  saved_.clear();
  for (const Tensor& tensor : tensors)
    saved_.push_back(tensor.defined() ? tensor.value() : Value{});
}

variable_list AutogradContext::get_saved_variables() const {
  variable_list tensors;
  for (const Value& value : saved_) tensors.push_back(value.node ? Tensor(value) : Tensor());
  return tensors;
}

void AutogradContext::mark_non_differentiable(const variable_list& outputs) {
  for (const Tensor& output : outputs)
    non_differentiable_.push_back(output.state().storage().node());
}

variable_list CustomCall::run(const Forward& forward, const Backward& backward) const {
  AutogradContext context;
  std::vector<detail::TapeRef> tapes;
  std::vector<Port> operands;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const std::optional<Tensor>& tensor = arguments_[i];
    if (!tensor) continue;
    context.needs_grad_.push_back(tensor->defined() && tensor->requires_grad() &&
                                  is_grad_enabled());
    if (!context.needs_grad_.back()) continue;
    tapes.push_back(tensor->value().tape);
    operands.push_back({i, tensor->sym_sizes(), tensor->dtype(), tensor->device()});
  }
  variable_list outputs = [&] {
    const NoGradGuard no_grad;
    return forward(&context);
  }();
  if (tapes.empty()) return outputs;

  std::vector<Value> results;
  std::vector<Port> ports;
  // A saved result gets its tape only during a backward pass, or the two would hold each other.
  std::vector<std::pair<size_t, int>> saved_results;
  for (const Tensor& output : outputs) {
    const Value& result = results.emplace_back(output.value().node);
    for (size_t i = 0; i < context.saved_.size(); ++i) {
      if (context.saved_[i].node == result.node && !context.saved_[i].tape &&
          output.is_floating_point())
        saved_results.emplace_back(i, ports.size());
    }
    ports.push_back({ports.size(), result.shape(), result.dtype(), output.device()});
  }
  const std::vector<graph::NodeRef> excluded = std::move(context.non_differentiable_);

  detail::record_joint(
      results, tapes,
      [=, count = arguments_.size()](variable_list grads, const detail::TapeRef& joint) {
        AutogradContext now = context;
        for (const auto& [saved, result] : saved_results)
          now.saved_[saved].tape = detail::joint_result(joint, result);
        for (const auto& [position, shape, dtype, device] : ports) {
          // Each is a copy, which `backward` may write to.
          if (grads[position].defined()) {
            grads[position] = grads[position].clone();
          } else if (now.materializes_grads_) {
            grads[position] = zeros(shape, TensorOptions(dtype).device(device));
          }
        }
        const variable_list all = backward(&now, std::move(grads));
        WEFT_CHECK(all.size() >= count, "Function: backward gave ", all.size(), " gradients for ",
                   count, " arguments");
        variable_list parts;
        for (const Port& operand : operands)
          parts.push_back(fitted(all[operand.position], operand));
        return parts;
      });
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (std::ranges::count(excluded, outputs[i].state().storage().node()) > 0)
      results[i].tape = nullptr;
    outputs[i] = Tensor(results[i]);
  }
  return outputs;
}

}  // namespace weft::autograd
