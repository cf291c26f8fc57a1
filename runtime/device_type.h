#pragma once

#include <cstdint>
#include <iosfwd>

namespace weft {

enum class DeviceType : uint8_t { CPU, CUDA };  // NOLINT(readability-identifier-naming)
inline constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;

std::ostream& operator<<(std::ostream& out, DeviceType type);

}  // namespace weft
