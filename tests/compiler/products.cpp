// Products against plain loops in double, on shapes that reach each branch of the CPU schedule.

#include <catch2/catch.hpp>

#include "compiler/reference.h"

namespace weft::test {
namespace {

struct Sizes {
  int64_t batch, rows, depth, columns;
};

/// [batch, rows, depth] by [batch, depth, columns].
std::vector<double> multiply(const std::vector<double>& a, const std::vector<double>& b,
                             const Sizes& sizes) {
  const auto [batch, rows, depth, columns] = sizes;
  std::vector<double> result(batch * rows * columns);
  for (int64_t row = 0; row < batch * rows; ++row) {
    for (int64_t k = 0; k < depth; ++k) {
      const double* right = &b[((row / rows * depth) + k) * columns];
      double* sums = &result[row * columns];
      const double left = a[(row * depth) + k];
      for (int64_t column = 0; column < columns; ++column) sums[column] += left * right[column];
    }
  }
  return result;
}

/// The same values, stored column by column.
Tensor transposed_in_memory(const Tensor& x) {
  return stored(x.transpose(-1, -2).flatten().clone())
      .view(x.transpose(-1, -2).sizes())
      .transpose(-1, -2);
}

struct Operands {
  Operands(const Sizes& sizes, DType dtype)
      : a(dice.tensor({sizes.batch, sizes.rows, sizes.depth}, dtype)),
        b(dice.tensor({sizes.batch, sizes.depth, sizes.columns}, dtype)),
        product(multiply(values_of(a), values_of(b), sizes)) {}

  Dice dice{1};
  Tensor a, b;
  std::vector<double> product;
};

TEST_CASE("matmul") {
  const DType dtype = GENERATE(kFloat32, kFloat64);
  const Sizes sizes = GENERATE(values<Sizes>({
      {1, 1, 1, 1},
      {1, 5, 0, 7},       // Sums of nothing.
      {1, 48, 64, 128},   // Whole tiles.
      {1, 67, 33, 131},   // Every edge.
      {1, 301, 19, 10},   // Narrower than a vector.
      {1, 3, 40, 1100},   // Several groups of panels.
      {5, 13, 21, 70},    // A batch.
      {1, 19, 4999, 67},  // Ragged blocks of depth.
      {2, 9, 8200, 17},
      {1, 131, 517, 1},  // Matrix by vector.
      {1, 1, 517, 131},
      {1, 1, 300'007, 1},  // One sum, split between threads.
      {1, 3, 70'001, 2},
      {1, 1, 701, 1031},  // A right operand that is read once, as it lies.
      {2, 5, 333, 900},
      {1, 1501, 9, 101},  // Tiles of two heights and two widths, finished in registers.
      {1, 5600, 40, 24},
  }));
  const Operands x(sizes, dtype);
  CAPTURE(dtype, x.a.sizes(), x.b.sizes());
  check_on_threads([&] { return matmul(x.a, x.b); }, x.product);
}

TEST_CASE("matmul of transposed operands") {
  const Sizes sizes =
      GENERATE(values<Sizes>({{2, 37, 45, 83}, {1, 21, 4100, 66}, {1, 301, 1100, 530}}));
  const Operands x(sizes, kFloat32);
  const Tensor a = transposed_in_memory(x.a);
  const Tensor b = transposed_in_memory(x.b);
  CAPTURE(a.sizes(), b.sizes());
  check_on_threads([&] { return matmul(a, x.b); }, x.product);
  check_on_threads([&] { return matmul(x.a, b); }, x.product);
  check_on_threads([&] { return matmul(a, b); }, x.product);
  check_on_threads(
      [&] { return matmul(x.b.transpose(1, 2), x.a.transpose(1, 2)).transpose(1, 2).clone(); },
      x.product);
}

TEST_CASE("matmul with fused neighbours") {
  const auto [dtype, sizes] = GENERATE(table<DType, Sizes>(
      {{kFloat32, {1, 70, 50, 10}}, {kFloat32, {1, 23, 4500, 75}}, {kFloat64, {3, 29, 31, 133}}}));
  Operands x(sizes, dtype);
  CAPTURE(dtype, x.a.sizes(), x.b.sizes());
  std::vector<double> expected = x.product;
  const auto for_each_row = [&, columns = sizes.columns](const auto& change) {
    for (size_t first = 0; first < expected.size(); first += columns)
      change(std::span(expected).subspan(first, columns));
  };

  SECTION("producers") {
    std::vector<double> a = values_of(x.a);
    std::vector<double> b = values_of(x.b);
    for (double& value : a) value = std::max(value, 0.0);
    for (double& value : b) value = (value * 2) + 1;
    check_on_threads([&] { return matmul(relu(x.a), x.b * 2 + 1); }, multiply(a, b, sizes));
  }
  SECTION("a bias and an activation") {
    const Tensor bias = x.dice.tensor({sizes.columns}, dtype);
    for_each_row([&, biases = values_of(bias)](std::span<double> row) {
      for (size_t i = 0; i < row.size(); ++i) row[i] = std::max(row[i] + biases[i], 0.0);
    });
    check_on_threads([&] { return relu(matmul(x.a, x.b) + bias); }, expected);
  }
  SECTION("an epilogue that needs whole rows") {
    for_each_row([](std::span<double> row) {
      double total = 0;
      for (const double value : row) total += std::exp(value);
      for (double& value : row) value -= std::log(total);
    });
    check_on_threads([&] { return matmul(x.a, x.b).log_softmax(-1); }, expected);
  }
  SECTION("an epilogue that reduces each row") {
    std::vector<double> maxima;
    for_each_row([&](std::span<double> row) { maxima.push_back(std::ranges::max(row)); });
    check_on_threads([&] { return matmul(x.a, x.b).amax({-1}); }, maxima);
  }
}

}  // namespace
}  // namespace weft::test
