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
OP(to, [](In x, DType dtype) { return x.to(dtype); })
FUNCTION(logspace)
FUNCTION(scalar_tensor)
OP(result_type, [](In a, const Operand& b) { return empty({}, result_type(a, b)); })
OP(randint, [](int64_t low, int64_t high, TensorOptions options) { return randint(low, high, {2}, options); })
OP(normal, [](In mean, In deviation) { return normal(mean, deviation); })
// clang-format on

}  // namespace
}  // namespace weft::test
