#pragma once

#include <concepts>
#include <optional>

#include "weft/frontend/device.h"
#include "weft/frontend/scalar.h"
#include "weft/frontend/value.h"

namespace weft {

class Tensor;

/// There are no sparse tensors.
enum class Layout : uint8_t { Strided };  // NOLINT(readability-identifier-naming)
inline constexpr Layout kStrided = Layout::Strided;

/// The last argument of a function that creates a tensor: a dtype, a device, `requires_grad()`, or
/// a chain such as `dtype(kFloat64).device(kCPU)`.
class TensorOptions {
 public:
  TensorOptions() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  TensorOptions(DType dtype) : dtype_(dtype) {}
  template <std::convertible_to<Device> Where>
  TensorOptions(const Where& device) : device_(device) {}
  // NOLINTEND(google-explicit-constructor)

  TensorOptions dtype(DType dtype) const { return {dtype, device_, requires_grad_, is_placed_}; }
  TensorOptions device(Device device) const { return {dtype_, device, requires_grad_, is_placed_}; }
  TensorOptions device(DeviceType type, int index) const { return device({type, index}); }
  TensorOptions requires_grad(bool required) const {
    return {dtype_, device_, required, is_placed_};
  }
  TensorOptions layout(Layout) const { return *this; }

  DType dtype() const { return dtype_ ? *dtype_ : get_default_dtype(); }
  Device device() const { return device_.value_or(kCPU); }
  bool requires_grad() const { return requires_grad_; }
  bool has_dtype() const { return dtype_.has_value(); }
  bool has_device() const { return device_.has_value(); }

  /// These options, with the dtype and the device of `fallback` where they name none.
  TensorOptions with_default(const TensorOptions& fallback) const {
    return {dtype_ ? dtype_ : fallback.dtype_, device_ ? device_ : fallback.device_, requires_grad_,
            is_placed_};
  }
  DType dtype_or(DType fallback) const { return dtype_.value_or(fallback); }
  /// Ends the creation op `op`, whose `value` already has the dtype.
  Tensor apply_to(detail::Value value, const char* op = "TensorOptions") const;

  /// For a helper value inside an op, which goes to whatever device its users are on.
  static TensorOptions unplaced(DType dtype) { return {dtype, {}, false, false}; }

 private:
  TensorOptions(std::optional<DType> dtype, std::optional<Device> device, bool required,
                bool is_placed)
      : dtype_(dtype), device_(device), requires_grad_(required), is_placed_(is_placed) {}

  std::optional<DType> dtype_;
  std::optional<Device> device_;
  bool requires_grad_ = false;
  bool is_placed_ = true;
};

namespace detail {
inline TensorOptions unplaced(DType dtype = kInt64) { return TensorOptions::unplaced(dtype); }
}  // namespace detail

inline TensorOptions dtype(DType dtype) { return dtype; }
inline TensorOptions device(Device device) { return device; }
inline TensorOptions requires_grad(bool required = true) {
  return TensorOptions().requires_grad(required);
}

}  // namespace weft
