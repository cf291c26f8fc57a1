// Corners of vectorised code that random programs seldom reach.

#include <limits>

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

TEMPLATE_TEST_CASE("integer division is exact", "", uint8_t, int8_t, int16_t, int32_t, int64_t) {
  using Limits = std::numeric_limits<TestType>;
  Dice dice(9);
  std::vector<TestType> as;
  std::vector<TestType> bs;
  std::vector<TestType> expected;
  // Runs of one size, so that some vectors of int64 hold only small numbers.
  for (int bits = 1; bits <= Limits::digits; ++bits) {
    const int64_t largest = Limits::max() >> (Limits::digits - bits);
    for (int i = 0; i < 501; ++i) {
      const auto draw = [&] {
        const auto size = dice.among<int64_t>({0, largest, largest - 1, dice.below(largest),
                                               dice.below(largest) >> dice.below(bits)});
        return static_cast<TestType>(Limits::is_signed && dice.one_in(2) ? ~size : size);
      };
      const TestType a = as.emplace_back(draw());
      const TestType drawn = draw();
      const TestType b = bs.emplace_back(drawn == 0 ? 1 : drawn);
      expected.push_back(Limits::is_signed && a == Limits::min() && b == TestType(-1) ? a : a / b);
    }
  }
  const auto of = [](std::vector<TestType>& values) {
    return from_blob(values.data(), {std::ssize(values)}, dtype_of<TestType>());
  };
  CHECK(div(of(as), of(bs), "trunc").template to_vector<TestType>() == expected);
}

TEST_CASE("every 16-bit float converts exactly, and ties round to even") {
  const auto [dtype, fraction_bits] = GENERATE(table<DType, int>({{kFloat16, 10}, {kBFloat16, 7}}));
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int one_in_exponent = 1 << fraction_bits;
  const int infinity = 0x8000 - one_in_exponent;
  const auto value_of = [&](int bits) {
    const int field = std::max(bits >> fraction_bits, 1);
    return std::ldexp(static_cast<double>(bits - ((field - 1) * one_in_exponent)),
                      field - bias - fraction_bits);
  };
  std::vector<double> inputs{INFINITY, -INFINITY, NAN};
  std::vector<double> expected = inputs;
  const auto expect = [&](float input, int bits) {
    const double rounded = bits == infinity ? INFINITY : value_of(bits);
    inputs.insert(inputs.end(), {input, -input});
    expected.insert(expected.end(), {rounded, -rounded});
  };
  for (int bits = 0; bits < infinity; ++bits) {
    const auto tie = static_cast<float>((value_of(bits) + value_of(bits + 1)) / 2);
    expect(static_cast<float>(value_of(bits)), bits);
    expect(std::nextafter(tie, 0.0F), bits);
    expect(tie, bits + (bits & 1));
    expect(std::nextafter(tie, INFINITY), bits + 1);
  }
  expect(std::numeric_limits<float>::max(), infinity);
  const Tensor narrow = stored(tensor_of(inputs, {std::ssize(inputs)}, kFloat32).to(dtype));
  const std::vector<double> actual = values_of(narrow.to(kFloat32));
  CAPTURE(dtype);
  CHECK_THAT(mismatch(actual, expected), Catch::Equals(""));
  CHECK(std::ranges::equal(actual, expected, [](double a, double b) {
    return std::isnan(b) || std::signbit(a) == std::signbit(b);
  }));
}

}  // namespace
}  // namespace weft::test
