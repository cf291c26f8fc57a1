#include "weft/frontend/device.h"

#include <charconv>
#include <ostream>

#include "weft/runtime/check.h"
#include "weft/runtime/cuda/device.h"

namespace weft {
namespace {

Device parse_device(std::string_view name) {
  const std::string_view type = name.substr(0, name.find(':'));
  bool is_valid = type == "cpu" || type == "cuda";
  int index = -1;
  if (type != name) {
    const char* last = std::to_address(name.end());
    const auto [end, error] = std::from_chars(&name[type.size()] + 1, last, index);
    is_valid &= error == std::errc() && end == last && index >= 0;
  }
  WEFT_CHECK(is_valid, "Device: expected cpu, cuda or cuda:INDEX, got '", name, "'");
  return {type == "cpu" ? kCPU : kCUDA, index};
}

}  // namespace

Device::Device(DeviceType type, int index) : type_(type), index_(index) {
  WEFT_CHECK(index >= -1 && (type != kCPU || index <= 0), "Device: ", type, " has no index ",
             index);
}

Device::Device(const std::string& name) : Device(parse_device(name)) {}

std::string Device::str() const { return has_index() ? concat(type_, ':', index_) : concat(type_); }

std::ostream& operator<<(std::ostream& out, Device device) { return out << device.str(); }

int cuda::device_count() { return gpu::why_unavailable().empty() ? 1 : 0; }
void cuda::synchronize() { gpu::use(&core::cuda::Queue::wait); }
void cuda::empty_cache() { gpu::release_kept_blocks(); }

void detail::check_available(std::string_view op, Device device) {
  if (device.is_cpu()) return;
  WEFT_CHECK(cuda::is_available(), op, ": the device ", device,
             " is not available: ", gpu::why_unavailable());
  WEFT_CHECK(device.index() <= 0, op, ": the device ", device,
             " is not available: Weft uses one GPU; choose it with CUDA_VISIBLE_DEVICES");
}

}  // namespace weft
