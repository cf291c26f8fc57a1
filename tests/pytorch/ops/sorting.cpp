#include "pytorch/table.h"

namespace weft::test {
namespace {

// clang-format off
OP(sort, [](In x, int64_t dim, bool descending) { return x.sort(dim, descending); })
OP(argsort, [](In x, int64_t dim, bool descending) { return x.argsort(/*stable=*/true, dim, descending); })
OP(topk, [](In x, int64_t k, int64_t dim, bool largest) { return x.topk(k, dim, largest); })
METHOD(kthvalue)
OP(median, [](In x) { return x.median(); })
OP(median_along, [](In x, int64_t dim, bool keep) { return x.median(dim, keep); })
OP(nanmedian, [](In x) { return x.nanmedian(); })
OP(nanmedian_along, [](In x, int64_t dim, bool keep) { return x.nanmedian(dim, keep); })
FUNCTION(searchsorted)
FUNCTION(bucketize)
OP(unique, [](In x) { return unique(x); })
FUNCTION(_unique2)
FUNCTION(unique_dim)
FUNCTION(unique_consecutive)
METHOD(multinomial)
// clang-format on

}  // namespace
}  // namespace weft::test
