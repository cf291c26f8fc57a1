#include "weft/runtime/dtype.h"

#include <ostream>

#include "weft/runtime/core/abi.h"

namespace weft {

static_assert(static_cast<int>(kFloat64) == WEFT_FLOAT64 && static_cast<int>(kInt64) == WEFT_INT64);

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << name_of(dtype); }

}  // namespace weft
