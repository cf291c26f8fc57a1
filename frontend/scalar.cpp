#include "weft/frontend/scalar.h"

#include <atomic>
#include <ostream>

#include "weft/runtime/check.h"

namespace weft {
namespace {
std::atomic<DType> default_dtype = kFloat32;
}

DType get_default_dtype() { return default_dtype.load(std::memory_order_relaxed); }

void set_default_dtype(DType dtype) {
  WEFT_CHECK(is_floating(dtype), "set_default_dtype: expected a floating-point dtype, got ", dtype);
  default_dtype.store(dtype, std::memory_order_relaxed);
}

std::ostream& operator<<(std::ostream& out, const Scalar& number) {
  if (number.isBoolean()) return out << (number.toBool() ? "true" : "false");
  return number.isFloatingPoint() ? out << number.real() : out << number.integer();
}

}  // namespace weft
