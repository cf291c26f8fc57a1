// Corners of vectorised code that random programs seldom reach.

#include <catch2/catch.hpp>

#include "compiler/reference.h"

namespace weft::test {
namespace {

TEST_CASE("softmax of gathered rows") {
  Dice dice(7);
  const Tensor x = dice.tensor({225, 2});
  const Tensor index = stored((dice.tensor({225, 16}) > 0).to(kInt64));
  check_on_threads([&] { return x.gather(1, index).softmax(1); },
                   values_of(stored(x.gather(1, index)).softmax(1)));
}

TEST_CASE("softmax of a product with few, long rows") {
  Dice dice(8);
  const Tensor a = dice.tensor({9, 24});
  const Tensor b = dice.tensor({2500, 24});
  check_on_threads([&] { return matmul(a, b.t()).softmax(1); },
                   values_of(stored(matmul(a, b.t())).softmax(1)));
}

}  // namespace
}  // namespace weft::test
