// The ways to run one function of tensors: lazily, under `jit`, or as an artifact.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include <weft/weft.h>

#include "data.h"
#include "worker.h"

namespace bench {

std::vector<float> values_of(const weft::Tensor& tensor);

// A call builds the graph anew and computes it, as a user's loop would.
Loaded repeated(auto build) {
  const auto latest = std::make_shared<weft::Tensor>();
  const auto call = [latest, build = std::move(build)]() mutable {
    *latest = weft::Tensor();  // frees the last output first, as the peers do
    *latest = build();
    weft::eval(*latest);
  };
  return {call, [=] { return values_of(*latest); }};
}

// The first call compiles a library for these shapes and loads it. All go through its C interface.
Loaded ahead_of_time(const weft::EntryPoint::Function& function, const weft::Tensors& inputs,
                     bool keeps_state);

Loaded timed(const Data& data, auto function, const auto&... inputs) {
  const auto build = [=]() mutable { return function(inputs...); };
  if (!data.placement().device().is_cpu()) {
    // A call replays what `jit` has recorded, and lasts until the device has finished.
    return repeated([step = weft::jit(build)] {
      weft::Tensor result = step();
      weft::eval(result);
      weft::cuda::synchronize();
      return result;
    });
  }
  if (data.mode() == Mode::kLazy) return repeated(build);
  if (data.mode() == Mode::kJit)
    return repeated([=, step = weft::jit(function)] { return step(inputs...); });
  return ahead_of_time(weft::EntryPoint("", std::move(function), {}).function, {inputs...},
                       data.trains());
}

}  // namespace bench
