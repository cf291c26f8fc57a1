#include "weft/runtime/dtype.h"

#include <ostream>

#include "weft/runtime/core/abi.h"

namespace weft {

static_assert(static_cast<int>(kFloat64) == WEFT_FLOAT64 && static_cast<int>(kInt64) == WEFT_INT64);

Half::Half(float value) : bits(std::bit_cast<uint16_t>(static_cast<_Float16>(value))) {}
Half::operator float() const { return std::bit_cast<_Float16>(bits); }

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << name_of(dtype); }

}  // namespace weft
