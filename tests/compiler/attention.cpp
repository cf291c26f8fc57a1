// A softmax between two products is one kernel, and agrees with the stored formula in float64.

#include <limits>

#include <catch2/catch.hpp>

#include "compiler/reference.h"

namespace weft::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

#ifdef WEFT_TEST_ON_GPU
constexpr DeviceType kDevice = kCUDA;
#else
constexpr DeviceType kDevice = kCPU;
#endif

using Weigh = std::function<Tensor(const Tensor& scores)>;

/// `finish` stands for what a model does with the result.
void check_streams(const Tensor& q, const Tensor& k, const Tensor& v, const Weigh& weigh,
                   const Weigh& finish = std::identity()) {
  const Tensor streamed =
      finish(weigh(q.to(kDevice).matmul(k.to(kDevice).mT())).matmul(v.to(kDevice)));
  const Explanation explanation = explain(streamed);
  INFO(explanation);
  CHECK_THAT(explanation.kernels.back().schedule, Catch::StartsWith("attention"));
  CHECK(std::ranges::count(explanation.kernels.back().ops, "matmul") == 1);

  const Tensor weights = stored(weigh(q.to(kFloat64).matmul(k.to(kFloat64).mT())));
  const std::vector<double> expected = values_of(finish(weights.matmul(v.to(kFloat64))));
  // A 16-bit score, weight and result are each rounded.
  const double rounding = q.dtype() == kFloat16 ? 0x1p-8 : 1e-5;
  const double tolerance = q.dtype() == kFloat64 ? 1e-13 : rounding;
  CHECK_THAT(mismatch(values_of(streamed), expected, tolerance), Catch::Equals(""));
}

TEST_CASE("causal attention streams, whatever its blocks leave over") {
  const auto [rows, keys, depth, columns, dtype] =
      GENERATE(table<int, int, int, int, DType>({{128, 128, 32, 32, kFloat32},
                                                 {70, 197, 5, 19, kFloat32},
                                                 {17, 16, 64, 1, kFloat32},
                                                 {3, 150, 16, 13, kFloat32},
                                                 {653, 653, 4, 7, kFloat32},
                                                 {131, 131, 8, 8, kFloat64},
                                                 {20, 40, 8, 200, kFloat64},
                                                 {70, 140, 40, 24, kFloat16},
                                                 {300, 290, 64, 64, kFloat16},
                                                 {140, 400, 128, 104, kFloat16},
                                                 {20, 70, 600, 256, kFloat16},
                                                 {20, 70, 600, 256, kFloat64}}));
  CAPTURE(rows, keys, depth, columns, dtype);
  Dice dice(1);
  // Large scores would lose more in float16.
  const Tensor queries = stored(dice.tensor({3, rows, depth}, dtype) / (1 + (depth / 64)));
  check_streams(queries, dice.tensor({3, keys, depth}, dtype),
                dice.tensor({3, keys, columns}, dtype),
                [rows = rows, keys = keys](const Tensor& scores) {
                  return (scores * 2)
                      .masked_fill(scores.new_ones({rows, keys}, kBool).triu(1), -kInfinity)
                      .softmax(-1);
                });
}

TEST_CASE("a softmax written by hand streams, between heads that are views") {
  Dice dice(2);
  const Tensors heads = dice.tensor({2, 40, 3, 2, 8}).permute({2, 0, 3, 1, 4}).unbind();
  const auto by_hand = [](const Tensor& scores) -> Tensor {
    const Tensor powers = exp(scores - scores.amax({-1}, true));
    return powers / powers.sum({-1}, true);
  };
  check_streams(heads[0], heads[1], heads[2], by_hand, [](const Tensor& x) -> Tensor {
    return tanh(x.transpose(1, 2).reshape({2, 40, 16}));
  });
}

TEST_CASE("a mask may hide the first keys of a row, or all of them") {
  Dice dice(3);
  const Tensor mask = dice.tensor({20, 200});
  mask.slice(1, 0, 150).fill_(-kInfinity);
  mask[7].fill_(-kInfinity);
  eval(mask);
  check_streams(
      dice.tensor({2, 20, 8}), dice.tensor({2, 200, 8}), dice.tensor({200, 8}).expand({2, 200, 8}),
      [&](const Tensor& scores) { return (scores + mask.to(scores.device())).softmax(-1); });
}

TEST_CASE("a sliding window hides keys on both sides") {
  const int64_t reach = GENERATE(1, 150);
  Dice dice(5);
  const Tensor x = dice.tensor({2, 400, 8});
  check_streams(x, x, x, [&](const Tensor& scores) {
    const Tensor position = arange(400, scores.device());
    const Tensor behind = position.unsqueeze(1) - position;
    return scores.masked_fill(~((behind >= 0) & (behind < reach)), -kInfinity).softmax(-1);
  });
}

TEST_CASE("attention gives the same bits on any number of threads") {
  Dice dice(6);
  const Tensor x = dice.tensor({5, 203, 12});
  const Tensor lengths = stored(tensor({203, 1, 64, 65, 130}).view({5, 1, 1}));
  const auto weigh = [&](const Tensor& scores) {
    const Tensor position = arange(203, scores.device());
    const Tensor hidden =
        (position > position.unsqueeze(1)) | (position >= lengths.to(scores.device()));
    return scores.masked_fill(hidden, -kInfinity).softmax(-1);
  };
  check_streams(x, x, x, weigh);
  const auto attend = [&] { return weigh(x.matmul(x.mT())).matmul(x); };
  check_on_threads(attend, values_of(attend()));
}

TEST_CASE("attention over a growing length is right when the length becomes symbolic") {
  // In a larger batch, several tiles of rows share their keys.
  const int64_t batch = GENERATE(2, 17);
  Dice dice(4);
  for (const int64_t length : {20, 33, 65, 70, 18, 130, 64}) {
    CAPTURE(batch, length);
    const Tensor x = dice.tensor({batch, length, 8});
    check_streams(x, x, x, [&](const Tensor& scores) {
      return where(scores.new_ones({length, length}, kBool).tril(), scores, -kInfinity).softmax(-1);
    });
  }
}

}  // namespace
}  // namespace weft::test
