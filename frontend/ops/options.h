#pragma once

#include <optional>

#include "weft/frontend/value.h"

namespace weft {

class Tensor;

/// The last argument of a function that creates a tensor: a dtype, `requires_grad()`, or both.
class TensorOptions {
 public:
  TensorOptions() = default;
  TensorOptions(DType dtype) : dtype_(dtype) {}  // NOLINT(google-explicit-constructor)

  TensorOptions dtype(DType dtype) const { return {dtype, requires_grad_}; }
  TensorOptions requires_grad(bool required) const { return {dtype_, required}; }

  TensorOptions with_default(DType fallback) const { return dtype(dtype_or(fallback)); }
  DType dtype_or(DType fallback) const { return dtype_.value_or(fallback); }
  Tensor apply_to(detail::Value value) const;

 private:
  TensorOptions(std::optional<DType> dtype, bool required)
      : dtype_(dtype), requires_grad_(required) {}

  std::optional<DType> dtype_;
  bool requires_grad_ = false;
};

inline TensorOptions dtype(DType dtype) { return dtype; }
inline TensorOptions requires_grad(bool required = true) {
  return TensorOptions().requires_grad(required);
}

}  // namespace weft
