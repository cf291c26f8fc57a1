// Each of the GPU's schedules, on shapes that leave ragged edges, against the CPU.

#include <catch2/catch.hpp>

#include "compiler/values.h"

namespace weft::test {
namespace {

using Function = std::function<Tensor(const Tensors&)>;

Tensors moved(const Tensors& inputs, Device device) {
  Tensors result;
  for (const Tensor& input : inputs) result.push_back(stored(input.to(device)));
  return result;
}

/// Runs `function` on the GPU, where its explanation must mention `schedule`.
Tensor on_gpu(const Function& function, const Tensors& inputs, const std::string& schedule) {
  const Tensor result = function(moved(inputs, kCUDA));
  CHECK_THAT(concat(explain(result)), Catch::Contains(schedule));
  return result.to(kCPU);
}

void check_exact(const Function& function, const Tensors& inputs,
                 const std::string& schedule = "") {
  const Tensor actual = on_gpu(function, inputs, schedule);
  const Tensor expected = function(inputs);
  CHECK(actual.dtype() == expected.dtype());
  CHECK_THAT(mismatch(values_of(actual), values_of(expected)), Catch::Equals(""));
}

/// Compares with the CPU in float64, within a few roundings of the largest result.
void check_close(const Function& function, const Tensors& inputs,
                 const std::string& schedule = "") {
  Tensors wide;
  for (const Tensor& input : inputs)
    wide.push_back(stored(is_floating(input.dtype()) ? input.to(kFloat64) : input));
  const Tensor actual = on_gpu(function, inputs, schedule);
  const std::vector<double> expected = values_of(function(wide));
  const double tolerance = actual.dtype() == kFloat64   ? 1e-14
                           : actual.dtype() == kFloat32 ? 2e-6
                           : actual.dtype() == kFloat16 ? 1e-3
                                                        : 8e-3;
  CHECK_THAT(mismatch(values_of(actual), expected, tolerance * magnitude(expected)),
             Catch::Equals(""));
}

Tensor integers(Dice& dice, const IntList& shape, int64_t end, DType dtype = kInt64) {
  std::vector<double> values(element_count(shape).constant());
  for (double& value : values) value = static_cast<double>(dice.below(end));
  return tensor_of(values, shape, dtype);
}

TEST_CASE("elementwise kernels round as the CPU does") {
  Dice dice(1);
  const DType dtype = GENERATE(kFloat32, kFloat64, kFloat16, kBFloat16);
  const IntList shape = GENERATE(IntList{1, 3}, IntList{37, 31}, IntList{33, 64});
  CAPTURE(dtype, shape);
  check_exact([](const Tensors& x) -> Tensor { return (x[0] * x[1] + x[0]) / sqrt(abs(x[1]) + 1); },
              {dice.tensor(shape, dtype), dice.tensor({shape[1]}, dtype)});
}

TEST_CASE("elementwise kernels handle narrow types, offsets and subnormals") {
  Dice dice(2);
  const DType dtype = GENERATE(kBool, kUInt8, kInt16, kInt64);
  check_exact(
      [](const Tensors& x) -> Tensor { return x[0].slice(0, 3, 1000) + x[0].slice(0, 0, 997); },
      {integers(dice, {1003}, dtype == kBool ? 2 : 100, dtype)});
  check_exact([](const Tensors& x) -> Tensor { return sqrt(abs(x[0] * 1e-40)) / 1e20; },
              {dice.tensor({100})});
  check_exact([](const Tensors& x) { return constant_pad_nd(x[0], {4, 4, 1, 2}, 7); },
              {dice.tensor({9, 16})});
}

TEST_CASE("uniform draws have the CPU's bits") {
  const auto draw = [](const Tensors& x) {
    manual_seed(3);
    return rand_like(x[0]);
  };
  check_exact(draw, {zeros({1001}, GENERATE(kFloat32, kFloat64))});
}

TEST_CASE("transposes go through tiles") {
  Dice dice(4);
  const DType dtype = GENERATE(kFloat32, kFloat64, kBFloat16);
  check_exact([](const Tensors& x) -> Tensor { return x[0].transpose(1, 2) + x[1]; },
              {dice.tensor({3, 45, 70}, dtype), dice.tensor({3, 70, 45}, dtype)}, "32x32 tiles");
}

TEST_CASE("large transposes go through large tiles") {
  Dice dice(5);
  check_exact([](const Tensors& x) -> Tensor { return -x[0].t(); }, {dice.tensor({1030, 1025})},
              "64x64 tiles");
}

const std::vector<IntList> kMatrices{{1, 2},    {300, 3},  {67, 10},   {5, 100},  {33, 256},
                                     {3, 1001}, {2, 4096}, {1, 40001}, {9000, 5}, {700, 132}};

TEST_CASE("sums and softmax along either axis") {
  Dice dice(6);
  const IntList shape = GENERATE(from_range(kMatrices));
  const int64_t axis = GENERATE(0, 1);
  CAPTURE(shape, axis);
  const Tensor x = dice.tensor(shape);
  check_close([&](const Tensors& x) { return abs(x[0]).sum({axis}); }, {x});
  check_close([&](const Tensors& x) { return x[0].softmax(axis); }, {x});
}

TEST_CASE("the first extreme wins, and NaN before it") {
  Dice dice(7);
  const IntList shape = GENERATE(from_range(kMatrices));
  const int64_t axis = GENERATE(0, 1);
  CAPTURE(shape, axis);
  const Tensor x = integers(dice, shape, 2000, kFloat32);
  check_exact([&](const Tensors& x) { return x[0].argmin(axis); }, {stored(floor(x / 100))});
  check_exact([&](const Tensors& x) { return x[0].argmax(axis); }, {stored(sqrt(x - 1))});
}

TEST_CASE("reductions of other types") {
  Dice dice(8);
  const DType dtype = GENERATE(kBool, kUInt8, kInt32, kInt64, kFloat64, kBFloat16);
  CAPTURE(dtype);
  const Tensor x = integers(dice, {130, 208}, dtype == kBool ? 2 : 100, dtype);
  check_exact([](const Tensors& x) { return x[0].sum(); }, {x});
  check_exact([](const Tensors& x) { return x[0].amax({0}); }, {x});
  check_exact([](const Tensors& x) { return x[0].amin({1}); }, {x});
}

TEST_CASE("reductions at several levels") {
  Dice dice(9);
  const IntList shape = GENERATE(IntList{6, 6, 6}, IntList{40, 3, 700}, IntList{3, 5, 6004});
  CAPTURE(shape);
  const Tensors inputs{dice.tensor(shape)};
  check_close([](const Tensors& x) { return x[0].var({0, 2}); }, inputs);
  check_close([&](const Tensors& x) { return layer_norm(x[0], {shape[2]}); }, inputs);
  check_close([](const Tensors& x) { return exp(x[0]).sum({2}).softmax(1); },
              {stored(inputs[0] / 64 - 8)});
  check_close(
      [](const Tensors& x) -> Tensor {
        const Tensor rows = x[0] - x[0].amax({2}, true);
        return rows / rows.sum({1, 2}, true);
      },
      inputs);
  check_exact([](const Tensors& x) { return x[0].transpose(0, 2).argmax(); }, inputs);
}

TEST_CASE("a value for each row is stored beside the row") {
  Dice dice(10);
  const Tensor x = dice.tensor({50, 300});
  const Tensor on_device = x.to(kCUDA);
  const Tensor largest = on_device.amax({1}, true);
  const Tensor shifted = on_device - largest;
  eval(shifted, largest);
  CHECK_THAT(mismatch(values_of(largest.to(kCPU)), values_of(x.amax({1}))), Catch::Equals(""));
  CHECK_THAT(mismatch(values_of(shifted.to(kCPU)), values_of(x - x.amax({1}, true))),
             Catch::Equals(""));
}

TEST_CASE("products of ragged sizes in each layout") {
  Dice dice(11);
  const DType dtype = GENERATE(kFloat32, kFloat64, kFloat16, kBFloat16);
  const IntList sizes = GENERATE(IntList{37, 9, 21}, IntList{72, 104, 136});
  const int64_t rows = sizes[0];
  const int64_t depth = sizes[1];
  const int64_t columns = sizes[2];
  CAPTURE(dtype, sizes);
  const std::string schedule = size_of(dtype) == 2 ? "on tensor cores" : "product of";
  check_close([](const Tensors& x) { return matmul(x[0], x[1]); },
              {dice.tensor({2, rows, depth}, dtype), dice.tensor({2, depth, columns}, dtype)},
              schedule);
  check_close([](const Tensors& x) -> Tensor { return relu(matmul(x[0].t(), x[1].t()) + x[2]); },
              {dice.tensor({depth, rows}, dtype), dice.tensor({columns, depth}, dtype),
               dice.tensor({columns}, dtype)},
              schedule);
}

TEST_CASE("products with many results use large tiles, in each layout") {
  Dice dice(12);
  const DType dtype = GENERATE(kFloat32, kBFloat16);
  const int64_t depth = dtype == kFloat32 ? 72 : 328;
  check_close([](const Tensors& x) { return matmul(x[0], x[1]); },
              {dice.tensor({1400, depth}, dtype), dice.tensor({depth, 1528}, dtype)}, " in 128x");
  check_close([](const Tensors& x) { return matmul(x[0].t(), (x[1] * 2).t()); },
              {dice.tensor({depth, 1400}, dtype), dice.tensor({1528, depth}, dtype)}, "product of");
}

TEST_CASE("products with few results split their depth") {
  Dice dice(13);
  const DType dtype = GENERATE(kFloat32, kFloat16);
  check_close([](const Tensors& x) -> Tensor { return matmul(x[0], x[1]) * 2; },
              {dice.tensor({20, 5003}, dtype), dice.tensor({5003, 12}, dtype)}, "pieces");
}

TEST_CASE("the padding of a tile adds nothing to a sum") {
  Dice dice(14);
  const int64_t depth = GENERATE(19, 45);
  const Tensors inputs{dice.tensor({50, 1, depth}), dice.tensor({1, 30, depth})};
  check_close([](const Tensors& x) { return abs(x[0] - x[1] + 1).sum({2}); }, inputs, "product of");
  check_exact([](const Tensors& x) { return square(x[0] - x[1]).sum({2}).argmin(1); }, inputs);
  check_exact([](const Tensors& x) { return matmul(x[0] / 0, x[0].t()); },
              {stored(ones({9, depth}))});
}

TEST_CASE("convolutions and their gradients") {
  Dice dice(15);
  const int64_t stride = GENERATE(1, 2);
  const Tensors inputs{dice.tensor({2, 9, 11, 10}), dice.tensor({12, 9, 3, 3}),
                       dice.tensor({10, 12, 3, 3})};
  const auto layers = [&](const Tensors& x) {
    return conv2d(relu(conv2d(x[0], x[1], {}, stride, 1)), x[2], {}, 1, 1);
  };
  check_close(layers, inputs, "product of");
  for (const int wanted : {0, 1}) {
    check_close(
        [&](Tensors x) {
          x[wanted] = x[wanted].detach().requires_grad_();
          square(layers(x)).sum().backward();
          return x[wanted].grad();
        },
        inputs);
  }
  check_close([&](const Tensors& x) { return conv2d(x[0], x[1], {}, stride, 1); },
              {stored(inputs[0].to(kBFloat16)), stored(inputs[1].to(kBFloat16))},
              "on tensor cores");
}

TEST_CASE("scans along either axis") {
  Dice dice(16);
  const IntList shape = GENERATE(from_range(kMatrices));
  const int64_t axis = GENERATE(0, 1);
  CAPTURE(shape, axis);
  check_exact([&](const Tensors& x) { return x[0].cumsum(axis); }, {integers(dice, shape, 100)});
  check_close([&](const Tensors& x) { return x[0].cumsum(axis); }, {dice.tensor(shape)});
}

TEST_CASE("a running product of zero stays zero") {
  std::vector<double> factors(3000, 1e30);
  factors[1] = 0;
  check_exact([](const Tensors& x) { return x[0].cumprod(0); },
              {tensor_of(factors, {3000}, kFloat32)});
}

TEST_CASE("updates that meet happen in order") {
  Dice dice(17);
  const int64_t updates = GENERATE(7, 1003);
  const int64_t targets = GENERATE(3, 200);
  CAPTURE(updates, targets);
  const Tensors rows{dice.tensor({targets, 37}), integers(dice, {updates}, targets),
                     dice.tensor({updates, 37})};
  check_exact([](const Tensors& x) { return x[0].index_add(0, x[1], x[2]); }, rows);
  check_exact([](const Tensors& x) { return x[0].index_copy(0, x[1], x[2]); }, rows);
  const Tensors elements{dice.tensor({5, targets}), integers(dice, {5, updates}, targets),
                         dice.tensor({5, updates})};
  check_exact([](const Tensors& x) { return x[0].scatter_add(1, x[1], x[2]); }, elements);
  check_exact([](const Tensors& x) { return x[0].scatter(1, x[1], x[2]); }, elements);
  check_exact([](const Tensors& x) { return bincount(x[0]); }, {rows[1]}, "");
  check_exact([](const Tensors& x) { return nonzero(x[0] > 0); }, {rows[2]});
}

TEST_CASE("kernels for changing sizes are right for all of them") {
  Dice dice(19);
  for (const int64_t size : {11, 14, 23, 37, 2, 1003, 9001}) {
    CAPTURE(size);
    const Tensors inputs{dice.tensor({size, 12}), dice.tensor({12, 20}),
                         integers(dice, {size}, 12)};
    check_exact([](const Tensors& x) -> Tensor { return x[0].t() * 3; }, inputs);
    check_close([](const Tensors& x) { return abs(x[0]).sum(); }, inputs);
    check_exact([](const Tensors& x) { return x[0].argmax(0); }, inputs);
    check_close([](const Tensors& x) { return x[0].softmax(0); }, inputs);
    check_close([](const Tensors& x) { return x[0].softmax(1); }, inputs);
    check_close([](const Tensors& x) { return x[0].cumsum(0); }, inputs);
    check_close([](const Tensors& x) { return matmul(x[0], x[1]); }, inputs);
    check_close([](const Tensors& x) { return matmul(x[0].t(), x[0]); }, inputs);
    check_exact([](const Tensors& x) { return x[1].slice(1, 0, 12).index_add(0, x[2], x[0]); },
                inputs);
    check_exact([](const Tensors& x) { return argsort(x[0], 1); }, inputs);
  }
}

TEST_CASE("a bad index is reported with its own value") {
  const Tensor x = zeros({10}).to(kCUDA);
  std::vector<double> indices(1000, 3);
  indices[777] = 41;
  const Tensor index = tensor_of(indices, {1000}, kInt64).to(kCUDA);
  CHECK_THROWS_WITH(eval(x.index_select(0, index)), Catch::Contains("41"));
  CHECK_THROWS_WITH(eval(x.index_add(0, index, ones({1000}).to(kCUDA))), Catch::Contains("41"));
}

TEST_CASE("sorting is stable, with NaN as the largest") {
  Dice dice(18);
  const IntList shape =
      GENERATE(IntList{3, 1}, IntList{70, 13}, IntList{3, 1000}, IntList{2, 9001});
  const DType dtype = GENERATE(kFloat32, kInt64);
  const bool descending = GENERATE(false, true);
  CAPTURE(shape, dtype, descending);
  Tensor keys = integers(dice, shape, 300, dtype);
  if (is_floating(dtype)) keys = stored(log(keys - 1));
  check_exact([&](const Tensors& x) { return argsort(x[0], 1, descending); }, {keys});
  const int64_t count = std::min<int64_t>(shape[1], 5);
  check_exact([&](const Tensors& x) { return std::get<1>(topk(x[0], count, 1, descending)); },
              {keys});
}

}  // namespace
}  // namespace weft::test
