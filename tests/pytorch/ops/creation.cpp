#include "pytorch/table.h"

namespace weft::test {
namespace {

// clang-format off
FUNCTION(full)
FUNCTION(zeros)
FUNCTION(ones)
FUNCTION(zeros_like)
FUNCTION(ones_like)
OP(arange, [](Scalar start, Scalar end, Scalar step, TensorOptions options) { return arange(start, end, step, options); })
OP(arange_to, [](double end) { return arange(end); })
OP(eye, [](int64_t rows, int64_t columns, TensorOptions options) { return eye(rows, columns, options); })
OP(bernoulli, [](In p) { return bernoulli(p); })
OP(type_as, [](In x, In other) { return x.type_as(other).detach(); })
FUNCTION(range)
FUNCTION(linspace)
FUNCTION(empty)
FUNCTION(empty_like)
FUNCTION(full_like)
FUNCTION(rand_like)
FUNCTION(randn_like)
METHOD(new_empty)
METHOD(new_zeros)
METHOD(new_ones)
METHOD(new_full)
OP(tensor, [](const std::vector<Scalar>& values, TensorOptions options) { return tensor(values, options); })
METHOD(to)
// clang-format on

}  // namespace
}  // namespace weft::test
