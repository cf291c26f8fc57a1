// All that differs between the sweep's two workers.
#pragma once

#ifdef SWEEP_LIBTORCH
#include <c10/core/InferenceMode.h>
#include <torch/types.h>
#else
#include <weft/weft.h>
#endif

#include <tuple>

namespace sweep {

#ifdef SWEEP_LIBTORCH
namespace lib = torch;
#else
namespace lib = weft;
#endif

using lib::Tensor;

/// The one or two tensors that a case computes.
struct Result {
  Result() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Result(Tensor only) : first(std::move(only)) {}
  Result(std::tuple<Tensor, Tensor> both)
      : first(std::move(std::get<0>(both))), second(std::move(std::get<1>(both))) {}
  // NOLINTEND(google-explicit-constructor)

  Tensor first;
  Tensor second;
};

#ifdef SWEEP_LIBTORCH
using InferenceMode = c10::InferenceMode;

inline void put_in_memory(const Result&) {}
#else
struct InferenceMode {
  explicit InferenceMode(bool) {}
};

inline void put_in_memory(const Result& result) {
  if (!result.second.defined()) return weft::eval(result.first.contiguous());
  weft::eval(result.first.contiguous(), result.second.contiguous());
}
#endif

}  // namespace sweep
