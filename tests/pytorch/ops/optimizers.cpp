#include "pytorch/table.h"

namespace weft::test {
namespace {

constexpr int kSteps = 20;

template <class Optimizer>
Tensor train(In first, In second, In rows, const typename Optimizer::Options& options) {
  const Tensor a = first.detach().clone().requires_grad_();
  const Tensor b = second.detach().clone().requires_grad_();
  Optimizer stepper({{.params = {a}, .options = options}, {.params = {b}, .options = options}});
  stepper.group(1).lr /= 2;
  for (int step = 0; step < kSteps; ++step) {
    const auto read = [&](In table) {
      if (!rows.defined()) return table;
      return nn::functional::embedding(rows.narrow(0, step % 4, 4), table, {.sparse = true});
    };
    const Tensor x = read(a);
    const Tensor y = step < 2 ? read(b).detach() : read(b);
    stepper.zero_grad();
    (square(x - 3) + square(y + x / 4 + 4)).sum().backward();
    stepper.step();
    stepper.options.lr *= 0.9;
    stepper.group(1).lr *= 0.9;
  }
  return cat({a, b}).detach();
}

Tensor rates(const std::function<optim::LRScheduler(optim::SGD&)>& make) {
  optim::SGD sgd({zeros({1})}, {.lr = 1});
  sgd.add_param_group({zeros({1})}, {.lr = 0.25});
  optim::LRScheduler schedule = make(sgd);
  std::vector<double> seen;
  for (int step = 0; step < kSteps; ++step) {
    std::ranges::copy(schedule.get_last_lr(), std::back_inserter(seen));
    schedule.step();
  }
  return tensor(seen, kFloat64);
}

Tensor warm_cosine(int64_t warm_up, int64_t t_max) {
  return rates([&](optim::SGD& sgd) {
    return optim::SequentialLR(
        sgd, {optim::LinearLR(sgd, {0.1, 1, warm_up}), optim::CosineAnnealingLR(sgd, t_max)},
        {warm_up});
  });
}

/// What `clip` returns for parameters with these gradients, and then the gradients.
Tensors clipped(const Tensors& grads, const std::function<Tensors(const Tensors&)>& clip) {
  Tensors parameters;
  for (In grad : grads)
    parameters.emplace_back(zeros_like(grad).requires_grad_()).mutable_grad() =
        grad.detach().clone();
  Tensors results = clip(parameters);
  for (In parameter : parameters) results.push_back(parameter.grad());
  return results;
}

// clang-format off
OP(SGD, [](In a, In b, In rows, double lr, double momentum, double dampening, double decay, bool nesterov, bool maximize) {
  return train<optim::SGD>(a, b, rows, {lr, momentum, dampening, decay, nesterov, maximize});
})
OP(Adam, [](In a, In b, In rows, double lr, double beta1, double beta2, double eps, double decay, bool amsgrad, bool maximize) {
  return train<optim::Adam>(a, b, rows, {lr, {beta1, beta2}, eps, decay, amsgrad, maximize});
})
OP(AdamW, [](In a, In b, In rows, double lr, double beta1, double beta2, double eps, double decay, bool amsgrad, bool maximize) {
  return train<optim::AdamW>(a, b, rows, {lr, {beta1, beta2}, eps, decay, amsgrad, maximize});
})
OP(SparseAdam, [](In a, In b, In rows, double lr, double beta1, double beta2, double eps, bool maximize) {
  return train<optim::SparseAdam>(a, b, rows, {lr, {beta1, beta2}, eps, maximize});
})
OP(Adagrad, [](In a, In b, In rows, double lr, double lr_decay, double decay, double initial, double eps, bool maximize) {
  return train<optim::Adagrad>(a, b, rows, {lr, lr_decay, decay, initial, eps, maximize});
})
OP(RMSprop, [](In a, In b, In rows, double lr, double alpha, double eps, double decay, double momentum, bool centered, bool maximize) {
  return train<optim::RMSprop>(a, b, rows, {lr, alpha, eps, decay, momentum, centered, maximize});
})

OP(StepLR, [](int64_t size, double gamma) { return rates([&](auto& sgd) { return optim::StepLR(sgd, size, {gamma}); }); })
OP(MultiStepLR, [](const std::vector<int64_t>& at, double gamma) { return rates([&](auto& sgd) { return optim::MultiStepLR(sgd, at, {gamma}); }); })
OP(ExponentialLR, [](double gamma) { return rates([&](auto& sgd) { return optim::ExponentialLR(sgd, gamma); }); })
OP(CosineAnnealingLR, [](int64_t t_max, double lowest) { return rates([&](auto& sgd) { return optim::CosineAnnealingLR(sgd, t_max, {lowest}); }); })
OP(LinearLR, [](double start, double end, int64_t steps) { return rates([&](auto& sgd) { return optim::LinearLR(sgd, {start, end, steps}); }); })
OP(LambdaLR, [](double offset) { return rates([&](auto& sgd) { return optim::LambdaLR(sgd, [=](int64_t epoch) { return 1 / (epoch + offset); }); }); })
OP(SequentialLR, &warm_cosine)

OP(clip_grad_norm_, [](const Tensors& grads, double most, double order, bool is_strict) {
  return clipped(grads, [&](const Tensors& all) { return Tensors{nn::utils::clip_grad_norm_(all, most, order, is_strict)}; });
})
OP(clip_grad_value_, [](const Tensors& grads, double most) {
  return clipped(grads, [&](const Tensors& all) { nn::utils::clip_grad_value_(all, most); return Tensors(); });
})
// clang-format on

}  // namespace
}  // namespace weft::test
