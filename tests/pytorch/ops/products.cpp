#include "pytorch/table.h"

namespace weft::test {
namespace {

// clang-format off
METHOD(matmul)
METHOD(mm)
METHOD(bmm)
METHOD(mv)
METHOD(dot)
METHOD(outer)
METHOD(addmm)
METHOD(addmv)
METHOD(addr)
METHOD(baddbmm)
METHOD(addbmm)
OP(cdist, [](In a, In b, double p) { return cdist(a, b, p); })
OP(cdist_mode, &cdist)
FUNCTION(einsum)
FUNCTION(linear)
FUNCTION(conv2d)
FUNCTION(max_pool2d)
FUNCTION(dropout)
// clang-format on

}  // namespace
}  // namespace weft::test
