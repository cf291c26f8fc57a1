#include "pytorch/table.h"

namespace weft::test {
namespace {

using Items = const std::vector<TensorIndex>&;

template <class Values>
Tensor assign(In x, Items items, const Values& values) {
  return x.clone().index_put_(items, values);
}

Results write_to_selection(In x, Items items) {
  const Tensor result = x.clone();
  return {result, result.index(items).mul_(2)};
}

Tensor update_selection(In x, Items items) {
  Tensor result = x.clone();
  result[items] *= 2;
  return result;
}

// clang-format off
OP(index, [](In x, Items items) { return x.index(items); })
OP(index_put_, &assign<Tensor>)
OP(index_put_number, &assign<Scalar>)
OP(index_put, [](In x, const std::vector<Tensor>& indices, In values, bool accumulate) { return x.index_put(indices, values, accumulate); })
OP(write_to_selection, &write_to_selection)
OP(update_selection, &update_selection)

METHOD(gather)
METHOD(take_along_dim)
METHOD(take)
METHOD(scatter_add)
OP(scatter, [](In x, int64_t dim, In index, const Operand& source) { return x.scatter(dim, index, source); })
OP(scatter_with, [](In x, int64_t dim, In index, const Operand& source, std::string_view how) { return x.scatter(dim, index, source, how).detach(); })
METHOD(scatter_reduce)
OP(scatter_, [](In x, int64_t dim, In index, In source) { return x.clone().scatter_(dim, index, source); })

METHOD(index_select)
METHOD(index_add)
OP(index_add_, [](In x, int64_t dim, In index, In source) { return x.clone().index_add_(dim, index, source); })
METHOD(index_copy)
METHOD(index_fill)
METHOD(index_reduce)

METHOD(masked_select)
METHOD(masked_scatter)
METHOD(nonzero)
OP(nonzero_numpy, [](In x) { return where(x); })
OP(bincount, [](In x, In weights, int64_t length) { return x.bincount(weights, length).detach(); })
FUNCTION(one_hot)
// clang-format on

}  // namespace
}  // namespace weft::test
