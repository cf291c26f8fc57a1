#include "pytorch/table.h"

namespace weft::test {
namespace {

// clang-format off
METHOD(index_add)
METHOD(nonzero)
FUNCTION(one_hot)
METHOD(gather)
METHOD(index_select)
METHOD(scatter_add)
METHOD(masked_select)
OP(index_add_, [](In x, int64_t dim, In index, In source) { return x.clone().index_add_(dim, index, source); })
// clang-format on

}  // namespace
}  // namespace weft::test
