#include "pytorch/table.h"

namespace weft::test {
namespace {

using Dtype = std::optional<DType>;
using Correction = std::optional<Scalar>;

#define REDUCTION(name)                                                   \
  OP(name, [](In x, Ints dims, bool keep) { return x.name(dims, keep); }) \
  OP(name##_as, [](In x, Ints dims, bool keep, Dtype dtype) { return x.name(dims, keep, dtype); })
#define SPREAD(name) \
  OP(name,           \
     [](In x, Ints dims, Correction lost, bool keep) { return weft::name(x, dims, lost, keep); })
#define ALONG(name)                                       \
  OP(name, [](In x, int64_t dim) { return x.name(dim); }) \
  OP(name##_as, &Tensor::name)

// clang-format off
REDUCTION(sum)
REDUCTION(mean)
REDUCTION(nansum)
REDUCTION(nanmean)
REDUCTION(prod)
METHOD(amax)
METHOD(amin)
METHOD(any)
METHOD(all)
SPREAD(var)
SPREAD(std)
SPREAD(var_mean)
SPREAD(std_mean)
OP(var_all, [](In x, bool unbiased) { return x.var(unbiased); })
OP(norm, [](In x, Scalar p, Ints dims, bool keep) { return x.norm(p, dims, keep); })
OP(norm_as, &Tensor::norm)
METHOD(dist)
METHOD(count_nonzero)
METHOD(sum_to_size)
OP(aminmax, [](In x, Ints dims, bool keep) { return x.detach().aminmax(dims, keep); })
METHOD(logsumexp)
OP(norm_0, [](In x) { return x.detach().norm(0); })
OP(max, [](In x) { return max(x); })
OP(max_along, [](In x, int64_t dim, bool keep) { return x.max(dim, keep); })
OP(min, [](In x) { return min(x); })
OP(min_along, [](In x, int64_t dim, bool keep) { return x.min(dim, keep); })
METHOD(argmax)
METHOD(argmin)
ALONG(cumsum)
ALONG(cumprod)
ALONG(softmax)
ALONG(log_softmax)
OP(prod_values, [](In x, int64_t dim) { return x.detach().prod(dim); })
OP(cumprod_values, [](In x, int64_t dim) { return x.detach().cumprod(dim); })
METHOD(cummax)
METHOD(cummin)
METHOD(diff)
FUNCTION(layer_norm)
// clang-format on

}  // namespace
}  // namespace weft::test
