// Sizes that lazy code refuses are refused by a compiled model too.

#include "artifact/saved_model.h"

namespace weft::test {
namespace {

using Catch::Contains;
using Function = std::function<Tensor(const Tensor&)>;

/// For inputs of [2, length], the compiled function must agree with the lazy one or fail like it.
void check_lengths(const Function& function, const std::string& op) {
  CAPTURE(op);
  const SavedModel saved(compile(function, {{"x", {2, dim("length")}}}, {.target = "native"}));
  runtime::Model model(saved.path);
  int refusals = 0;
  for (const int64_t length : axis_range(7)) {
    CAPTURE(length);
    const Tensor x = Dice(length).tensor({2, length});
    Tensor expected;
    try {
      expected = function(x);
    } catch (const Error&) {
      ++refusals;
      CHECK_THROWS_WITH(model.forward({x}),
                        Contains(op) && Contains("length = " + std::to_string(length)));
      continue;
    }
    CHECK(allclose(as_tensor(model.forward({x})[0]), expected, 1e-4, 1e-5));
  }
  CHECK(refusals > 0);
}

TEST_CASE("a named dimension may be too short for an op") {
  const Tensor filter = Dice(1).tensor({3, 2, 5});
  check_lengths([&](const Tensor& x) { return conv1d(x, filter).mean(1); }, "conv1d");
  check_lengths([](const Tensor& x) { return max_pool1d(x, {4}).sum(); }, "max_pool1d");
  check_lengths([](const Tensor& x) { return x.unfold(1, 5, 1).sum(); }, "unfold");
  check_lengths([](const Tensor& x) { return x.softmax(1).amax(1); }, "amax");
  check_lengths([](const Tensor& x) { return std::get<0>(x.topk(3)); }, "topk");
  check_lengths([](const Tensor& x) { return x.select(1, -3); }, "do not fit");
  check_lengths([](const Tensor& x) { return ones({x.sym_size(1) - 2}).sum() + x; }, "negative");
}

TEST_CASE("convolutions and long sums serve every size of a named dimension") {
  Dice dice(2);
  const Tensor filter = dice.tensor({32, 32, 3, 3});
  const auto function = [&](const Tensor& x) -> Tensors {
    const Tensor y = conv2d(relu(conv2d(x, filter, {}, 1, 1)), filter, {}, 1, 1);
    const Tensor rows = y.transpose(0, 1).flatten(1);
    return {y, matmul(rows, rows.t())};
  };
  const SavedModel saved(
      compile(function, {{"x", {dim("batch"), 32, dim("height"), 9}}}, {.target = "native"}));
  runtime::Model model(saved.path);
  for (const auto& [batch, height] : {std::pair{3, 13}, {1, 1}, {0, 4}, {5, 100}}) {
    CAPTURE(batch, height);
    const Tensor x = dice.tensor({batch, 32, height, 9});
    const auto results = model.forward({x});
    for (size_t i = 0; const Tensor& expected : function(x)) {
      const std::vector<double> values = values_of(expected);
      CHECK(mismatch(values_of(as_tensor(results[i++])), values, 1e-5 * magnitude(values)).empty());
    }
  }
}

TEST_CASE("a table may be too short for a named dimension") {
  const Tensor table = Dice(1).tensor({4});
  check_lengths([&](const Tensor& x) -> Tensor { return x + table.narrow(0, 0, x.sym_size(1)); },
                "narrow");
}

TEST_CASE("batch statistics need more than one value") {
  check_lengths([](const Tensor& x) { return batch_norm(x.t(), {}, {}, {}, {}, true, 0.1, 1e-5); },
                "more than one value");
}

TEST_CASE("a size that depends on values is checked once it is known") {
  const auto second = [](const Tensor& x) { return x.masked_select(x > 0).select(0, 1); };
  const SavedModel saved(compile(second, {{"x", {3}}}));
  runtime::Model model(saved.path);
  CHECK(as_tensor(model.forward({tensor({1.F, -1.F, 2.F})})[0]).item<float>() == 2);
  CHECK_THROWS_WITH(model.forward({tensor({1.F, -1.F, -2.F})}), Contains("do not fit"));
}

TEST_CASE("a compiled model cannot squeeze a named dimension only when it is one") {
  const auto squeezed = [](const Tensor& x) { return x.squeeze(0).sum(0); };
  const SavedModel saved(compile(squeezed, {{"x", {dim("rows"), 3}}}));
  CHECK_THROWS_WITH(runtime::Model(saved.path).forward({ones({1, 3})}), Contains("squeeze"));
}

}  // namespace
}  // namespace weft::test
