#include "pytorch/table.h"

namespace weft::test {
namespace {

// clang-format off
METHOD(sum)
METHOD(mean)
METHOD(amax)
METHOD(amin)
METHOD(any)
METHOD(all)
METHOD(var)
METHOD(std)
METHOD(norm)
METHOD(logsumexp)
OP(norm_0, [](In x) { return x.detach().norm(0); })
OP(max, [](In x) { return max(x); })
OP(max_along, [](In x, int64_t dim, bool keep) { return x.max(dim, keep); })
OP(min, [](In x) { return min(x); })
OP(min_along, [](In x, int64_t dim, bool keep) { return x.min(dim, keep); })
METHOD(argmax)
METHOD(argmin)
METHOD(cumsum)
METHOD(softmax)
METHOD(log_softmax)
FUNCTION(layer_norm)
// clang-format on

}  // namespace
}  // namespace weft::test
