// The ways in which large tensors are moved and ordered, which small ones never take.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <catch2/catch.hpp>

#include "compiler/values.h"

namespace weft::test {
namespace {

/// A matrix in memory that holds 0, 1, 2, ...
Tensor numbered(int64_t rows, int64_t columns) {
  return stored(arange(rows * columns).view({rows, columns}).to(kInt32));
}

/// How many elements of a matrix differ from `expected(row, column)`.
template <class Function>
int64_t mismatches(const Tensor& matrix, Function expected) {
  const std::vector<int32_t> values = matrix.to_vector<int32_t>();
  const int64_t columns = matrix.size(1);
  int64_t count = 0;
  for (int64_t i = 0; const int32_t value : values) {
    count += value != expected(i / columns, i % columns) ? 1 : 0;
    ++i;
  }
  return count;
}

TEST_CASE("each part of a large cat, roll or pad lands in its place") {
  constexpr int64_t kRows = 70;
  constexpr int64_t kColumns = 301;
  const Tensor x = numbered(kRows, kColumns);
  const auto at = [](int64_t row, int64_t column) { return (row * kColumns) + column; };

  // Few parts get loops of their own, and many are skipped by branches.
  for (const int64_t each : {200, 37, 3}) {
    std::vector<Tensor> parts;
    for (const Tensor& part : x.split(each, 1)) parts.push_back(stored(-part));
    CHECK(mismatches(-cat(parts, 1), at) == 0);
  }
  CHECK(mismatches(x.roll({3, -5}, {0, 1}), [&](int64_t row, int64_t column) {
          return at((row + kRows - 3) % kRows, (column + 5) % kColumns);
        }) == 0);
  CHECK(mismatches(constant_pad_nd(x, {1, 2, 3, -4}, -1) * 2, [&](int64_t row, int64_t column) {
          return row < 3 || column < 1 || column > kColumns ? -2 : 2 * at(row - 3, column - 1);
        }) == 0);
  const auto reflected = [](int64_t i, int64_t size) {
    return size - 1 - std::abs(size - 1 - std::abs(i));
  };
  CHECK(
      mismatches(pad(x.unsqueeze(0), {2, 3, 4, 1}, "reflect")[0], [&](int64_t row, int64_t column) {
        return at(reflected(row - 4, kRows), reflected(column - 2, kColumns));
      }) == 0);
}

TEST_CASE("parts that are joined from heads land in their places") {
  constexpr int64_t kHeads = 5;
  constexpr int64_t kRows = 67;
  constexpr int64_t kDepth = 29;
  constexpr int64_t kWidth = kHeads * kDepth;
  const Tensor by_rows = numbered(kHeads * kRows, kDepth).view({kHeads, kRows, kDepth});
  const Tensor by_columns = stored(by_rows.mT().contiguous());
  const auto merged = [](const Tensor& heads) { return heads.transpose(0, 1).flatten(1); };
  CHECK(mismatches(cat({merged(by_rows), merged(by_columns.mT()), merged(by_rows)}, 1),
                   [](int64_t row, int64_t column) {
                     return (((column % kWidth / kDepth * kRows) + row) * kDepth) +
                            (column % kDepth);
                   }) == 0);
}

TEST_CASE("short rows are transposed in registers, on the way in and out") {
  const int64_t width = GENERATE(2, 3, 5, 7, 8, 10, 16);
  constexpr int64_t kRows = 20'003;
  CAPTURE(width);
  const Tensor x = numbered(kRows, width);
  const Tensor columns = x.t().contiguous();
  CHECK(mismatches(columns, [&](int64_t row, int64_t column) { return (column * width) + row; }) ==
        0);
  CHECK(mismatches(columns.t() + 1,
                   [&](int64_t row, int64_t column) { return (row * width) + column + 1; }) == 0);
  CHECK(mismatches(x.amax(1, true) - x,
                   [&](int64_t, int64_t column) { return width - 1 - column; }) == 0);
  CHECK(mismatches(x.amax(0, true),
                   [&](int64_t, int64_t column) { return ((kRows - 1) * width) + column; }) == 0);
}

TEST_CASE("a stepped write leaves the elements between its steps alone") {
  const int64_t step = GENERATE(2, 3, 4, 5);
  const Tensor x = numbered(90, 403);
  x.slice(1, 1, {}, step).neg_();
  CHECK(mismatches(x, [&](int64_t row, int64_t column) {
          return ((row * 403) + column) * (column % step == 1 ? -1 : 1);
        }) == 0);
}

TEST_CASE("a result larger than the caches is right in aligned and unaligned rows") {
  constexpr int64_t kColumns = 2051;
  const Tensor x = numbered(2050, kColumns);
  const Tensor column = numbered(2050, 1);
  CHECK(mismatches(maximum(x, column * kColumns + 7), [](int64_t row, int64_t i) {
          return (row * kColumns) + std::max<int64_t>(i, 7);
        }) == 0);
}

TEST_CASE("a transposition larger than the caches goes strip by strip") {
  const auto [rows, columns] = GENERATE(table<int64_t, int64_t>({{2053, 2051}, {14'001, 301}}));
  CHECK(mismatches(numbered(rows, columns).t().contiguous(),
                   [=](int64_t row, int64_t i) { return (i * columns) + row; }) == 0);
}

TEST_CASE("a long row sorts stably on any number of threads") {
  const int64_t distinct = GENERATE(1, 3, 100'000);
  const bool descending = GENERATE(false, true);
  manual_seed(3);
  const Tensor x = randint(distinct, {20'000}).to(kFloat32);
  const std::vector<float> keys = x.to_vector<float>();
  std::vector<int64_t> expected(keys.size());
  std::ranges::iota(expected, 0);
  std::ranges::sort(expected, {},
                    [&](int64_t i) { return std::pair(descending ? -keys[i] : keys[i], i); });

  const int usual = get_num_threads();
  for (const int threads : {1, 3}) {
    set_num_threads(threads);
    for (const int64_t count : {20'000, 12'000, 100, 5}) {
      const bool agrees = std::get<1>(x.topk(count, 0, descending)).to_vector<int64_t>() ==
                          std::vector(expected.begin(), expected.begin() + count);
      CAPTURE(distinct, descending, threads, count);
      CHECK(agrees);
    }
  }
  set_num_threads(usual);
}

TEST_CASE("a large tensor between thin margins") {
  const uint64_t seed = GENERATE(from_range(random_seeds(8)));
  Dice dice(seed);
  const IntList shape{1100, dice.between(1, 3), dice.between(1, 3)};
  const Tensor x = dice.tensor(shape);
  Tensor padded = x * 2;
  Tensor expected = stored(x * 2);
  for (int round = 0; round < 2; ++round) {
    const IntList margins{dice.below(3), dice.below(3), dice.below(3), dice.below(3)};
    const int64_t fill = dice.below(2);
    padded = constant_pad_nd(padded, margins, literal(fill));
    Tensor larger = stored(full(padded.sizes(), fill, kFloat32));
    larger.narrow(1, margins[2], expected.size(1))
        .narrow(2, margins[0], expected.size(2))
        .copy_(expected);
    expected = stored(larger);
  }
  CAPTURE(seed, shape, padded.sizes());
  CHECK(values_of(padded) == values_of(expected));
}

}  // namespace
}  // namespace weft::test
