#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

#include "weft/runtime/device_type.h"

namespace weft {

/// Where a tensor lives. An index of -1 stands for the current device of the type.
class Device {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Device(DeviceType type, int index = -1);
  /// "cpu", "cuda" or "cuda:1".
  Device(const std::string& name);
  Device(const char* name) : Device(std::string(name)) {}
  // NOLINTEND(google-explicit-constructor)

  DeviceType type() const { return type_; }
  int index() const { return index_; }
  bool has_index() const { return index_ >= 0; }
  bool is_cpu() const { return type_ == kCPU; }
  bool is_cuda() const { return type_ == kCUDA; }
  std::string str() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  DeviceType type_;
  int index_;
};

std::ostream& operator<<(std::ostream& out, Device device);

namespace cuda {
/// One or none: Weft uses the first GPU that `CUDA_VISIBLE_DEVICES` shows.
int device_count();
inline bool is_available() { return device_count() > 0; }
/// Waits for the work that has been evaluated. Reading a value does so by itself.
void synchronize();
/// Gives the memory that no tensor uses back to the driver.
void empty_cache();
}  // namespace cuda

namespace detail {
/// Throws unless tensors can live on `device`.
void check_available(std::string_view op, Device device);
}  // namespace detail

}  // namespace weft
