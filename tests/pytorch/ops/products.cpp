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
OP(conv2d, [](In x, In weight, In bias, Ints stride, Ints padding, Ints dilation, int64_t groups) { return conv2d(x, weight, bias, stride, padding, dilation, groups); })
OP(max_pool2d, [](In x, Ints size, Ints stride, Ints padding, Ints dilation) { return max_pool2d(x, size, stride, padding, dilation); })
FUNCTION(dropout)
// clang-format on

}  // namespace
}  // namespace weft::test
