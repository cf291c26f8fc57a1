#include <catch2/catch.hpp>

#include "compiler/values.h"

namespace weft::test {
namespace {

using Values = std::vector<double>;

/// Where a computed tensor's elements lie. Unlike `data_ptr`, asking changes nothing.
const void* address_of(const Tensor& tensor) { return stored(tensor).value().node->data(); }

TEST_CASE("small writes to a large tensor keep its buffer") {
  const Tensor table = stored(zeros({100, 2}));
  const void* before = address_of(table);
  for (int row = 0; row < 50; ++row) table[row] = tensor({1.0, 2.0}) * row;
  table[99] = table[49].flip({0});
  table.index_add_(0, tensor({98, 98}), ones({2, 2}));
  CHECK(address_of(table) == before);
  CHECK(values_of(table.slice(0, 97)) == Values{0, 0, 2, 2, 98, 49});
  CHECK(values_of(table.sum({0})) == Values{1225 + 100, 2450 + 51});
}

TEST_CASE("a write in place spares a value that was taken before it") {
  const Tensor table = stored(ones({100, 2}));
  const Tensor earlier = table + 1;
  table[3] = tensor({5.0, 6.0});
  CHECK(values_of(table.sum({0})) == Values{104, 105});
  CHECK(values_of(earlier.sum({0})) == Values{200, 200});
}

TEST_CASE("a step that fails has written no row") {
  const Tensor table = stored(zeros({100, 2}));
  const Tensor next =
      table.index_add(0, tensor({1}), ones({1, 2})).index_add(0, tensor({100}), ones({1, 2}));
  CHECK_THROWS_WITH(eval_updates({{table, next}}), Catch::Contains("100"));
  CHECK(table.sum().item<double>() == 0);
}

TEST_CASE("running sums are right on either axis, at lengths around the vector width") {
  const int64_t length = GENERATE(1, 7, 8, 9, 33, 1000);
  const Tensor x = stored(arange(3 * length, kFloat32).view({3, length}));
  Values expected = values_of(x);
  for (int64_t i = 0; i < 3 * length; ++i) expected[i] += i % length > 0 ? expected[i - 1] : 0;
  CHECK(values_of(x.cumsum(1)) == expected);
  CHECK(values_of(stored(x.t().clone()).cumsum(0).t()) == expected);
}

}  // namespace
}  // namespace weft::test
