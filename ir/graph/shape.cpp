#include "weft/ir/graph/shape.h"

#include <ostream>
#include <utility>

#include "weft/runtime/check.h"
#include "weft/runtime/core/abi.h"

namespace weft {

static_assert(kMaxRank == WEFT_MAX_RANK);

void detail::refuse_list_slice(int64_t start, int64_t count, int64_t size) {
  fail("slice: ", count, " items from ", start, " do not fit a list of ", size);
}

Shape dense_strides(const Shape& shape) {
  Shape strides = Shape::filled(shape.ssize(), 1);
  for (int64_t axis = shape.ssize() - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  out << '[';
  for (const char* separator = ""; const SymInt& size : shape) {
    out << std::exchange(separator, ", ") << size;
  }
  return out << ']';
}

std::ostream& operator<<(std::ostream& out, const IntList& list) { return out << Shape(list); }

}  // namespace weft
