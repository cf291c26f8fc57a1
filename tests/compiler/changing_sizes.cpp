// Lazy code whose sizes keep changing gets one symbolic program.

#include <catch2/catch.hpp>

#include "compiler/values.h"

namespace weft::test {
namespace {

int64_t programs_so_far() {
  return compile_stats().programs_compiled + compile_stats().programs_loaded;
}

/// Runs `step` for each size, and returns how many programs the later half needed.
int64_t late_programs(const IntList& sizes, const std::function<void(int64_t)>& step) {
  int64_t halfway = 0;
  for (int64_t i = 0; i < sizes.ssize(); ++i) {
    if (i == sizes.ssize() / 2) halfway = programs_so_far();
    CAPTURE(sizes[i]);
    step(sizes[i]);
  }
  return programs_so_far() - halfway;
}

TEST_CASE("a growing cache stops compiling") {
  Tensor keys = tensor_of({0, 0, 1, 1}, {2, 2}, kFloat32);
  CHECK(late_programs(axis_range(40, 3), [&](int64_t length) {
          keys = cat({keys, full({1, 2}, length - 1.0)});
          const Tensor mean = keys.matmul(ones({2})).mean();
          eval(keys, mean);
          CHECK(mean.item<double>() == Approx(length - 1));
        }) == 0);
}

TEST_CASE("gradients of batches of changing size and length stop compiling") {
  Dice dice(1);
  const Tensor filter = dice.tensor({3, 2, 1, 3}).requires_grad_();
  const Tensor table = dice.tensor({9, 2}).requires_grad_();
  const auto gradients = [&](const Tensor& ids) {
    const Tensor image = table.index({ids}).transpose(1, 2).unsqueeze(2);
    const Tensor features = conv2d(image, filter).squeeze(2);
    const Tensor scores = features.transpose(1, 2).matmul(features).tril().softmax(-1);
    const Tensors grads =
        grad({scores.flatten(0, 1).square().mean() + features.var()}, {filter, table});
    return cat({grads[0].flatten(), grads[1].flatten()});
  };
  std::vector<std::pair<Tensor, std::vector<double>>> seen;
  CHECK(late_programs({5, 9, 31, 12, 20, 47, 8, 33, 17, 6, 64, 25, 40, 11}, [&](int64_t length) {
          std::vector<double> numbers((2 + (length % 5)) * length);
          for (double& number : numbers) number = static_cast<double>(dice.below(9));
          seen.emplace_back(tensor_of(numbers, {-1, length}, kInt64), std::vector<double>());
          seen.back().second = values_of(gradients(seen.back().first));
        }) == 0);

  // Sizes that settle get a program of their own, which agrees.
  const auto& [ids, general] = seen[10];
  const int64_t before = programs_so_far();
  for (int use = 0; use < 10; ++use)
    CHECK_THAT(mismatch(values_of(gradients(ids)), general, 1e-5 * magnitude(general)),
               Catch::Equals(""));
  CHECK(programs_so_far() == before + 1);
}

TEST_CASE("the place that a write goes to may change with the sizes") {
  for (const int64_t size : axis_range(12, 5)) {
    CAPTURE(size);
    const Tensor numbers = tensor_of(values_of(arange(size)), {size}, kFloat64);
    const int64_t shift = size / 2;
    std::vector<double> expected = values_of(numbers);
    std::ranges::rotate(expected, expected.end() - shift);
    CHECK(values_of(numbers.roll({shift}, {0})) == expected);
  }
}

TEST_CASE("an error in a symbolic program names the true shape") {
  const auto pick = [](int64_t size, int64_t position) {
    return tensor_of(std::vector<double>(size, 3), {size}, kFloat64)
        .index_select(0, tensor({position}))
        .item<double>();
  };
  CHECK(late_programs(axis_range(10, 20),
                      [&](int64_t size) { CHECK(pick(size, size - 1) == 3); }) == 0);
  CHECK_THROWS_WITH(pick(50, 50), Catch::Contains("index 50") && Catch::Contains("[50]"));
}

}  // namespace
}  // namespace weft::test
