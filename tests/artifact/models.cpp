// Compiled models, called through the C ABI, against the same code run lazily.

#include "artifact/loaded_model.h"

namespace weft::test {
namespace {

void check_close(const Tensors& actual, const Tensors& expected) {
  for (size_t output = 0; output < expected.size(); ++output) {
    CAPTURE(output);
    CHECK(actual[output].dtype() == expected[output].dtype());
    CHECK(actual[output].sizes() == expected[output].sizes());
    const std::vector<double> values = values_of(expected[output]);
    const double tolerance = expected[output].is_floating_point() ? 1e-5 * magnitude(values) : 0;
    CHECK_THAT(mismatch(values_of(actual[output]), values, tolerance), Catch::Equals(""));
  }
}

template <class Model, class... Inputs>
void check_against_lazy(const LoadedModel& loaded, Model& model, const Inputs&... inputs) {
  const NoGradGuard no_grad;
  const Tensors expected = detail::as_list(model(inputs...));
  check_close(loaded.run({inputs...}, expected.size()), expected);
}

bool runs(const Explanation& explanation, const std::string& op) {
  return std::ranges::any_of(explanation.kernels, [&](const KernelReport& kernel) {
    return std::ranges::count(kernel.ops, op) > 0;
  });
}

struct Mlp : nn::Module<Mlp> {
  nn::Linear hidden{50, 130};
  nn::Linear head{130, 10};
  WEFT_MEMBERS(hidden, head);
  Tensor forward(const Tensor& x) { return head(relu(hidden(x))).log_softmax(1); }
};

struct ConvNet : nn::Module<ConvNet> {
  nn::Conv2d first{1, 16, 3, {.stride = 2, .padding = 1}};
  nn::Conv2d second{16, 20, 3, {.padding = 1}};
  nn::Linear head{20 * 3 * 3, 10};
  WEFT_MEMBERS(first, second, head);
  Tensor forward(const Tensor& images) {
    return head(max_pool2d(relu(second(relu(first(images)))), 2).flatten(1));
  }
};

TEST_CASE("two models with a symbolic batch, in one process") {
  manual_seed(0);
  Mlp mlp;
  ConvNet net;
  const CompiledModel compiled = compile(mlp, {{"x", {dim("batch"), 50}}});
  INFO(compiled.explanation());
  CHECK(compiled.explanation().kernels.size() == 2);
  CHECK_FALSE(runs(compiled.explanation(), "pack"));
  CHECK_THAT(compiled.explanation().kernels[0].schedule, Catch::Contains("on packed weights"));

  const LoadedModel loaded_mlp(compiled, {300});
  const LoadedModel loaded_net(compile(net, {{"images", {dim("batch"), 1, 14, 14}}}), {300});
  Dice dice(1);
  for (const int64_t batch : {7, 0, 1, 300}) {
    CAPTURE(batch);
    check_against_lazy(loaded_mlp, mlp, dice.tensor({batch, 50}));
    check_against_lazy(loaded_net, net, dice.tensor({batch, 1, 14, 14}));
  }
}

TEST_CASE("a model keeps its weights as they were") {
  Tensor weight = stored(full({3}, 2.0));
  const CompiledModel compiled =
      compile([&](const Tensor& x) -> Tensor { return x * (weight + 1); }, {{"x", {3}}});
  eval(weight.mul_(10));
  CHECK(values_of(LoadedModel(compiled, {}).run({tensor({1.0, 2.0, 3.0})})[0]) ==
        std::vector<double>{3, 6, 9});
}

TEST_CASE("attention over symbolic lengths") {
  const auto attend = [](const Tensor& queries, const Tensor& keys, const Tensor& values) {
    const Tensor weights = (matmul(queries, keys.transpose(1, 2)) * 0.25).softmax(2);
    return Tensors{matmul(weights, values), weights.mean({0})};
  };
  const SymInt batch = dim("batch");
  const LoadedModel loaded(compile(attend, {{"queries", {batch, dim("asked"), 24}},
                                            {"keys", {batch, dim("known"), 24}},
                                            {"values", {batch, dim("known"), 20}}}),
                           {3, 17, 2500});
  Dice dice(2);
  for (const auto& [count, asked, known] :
       {std::array<int64_t, 3>{1, 1, 1}, {3, 17, 70}, {2, 0, 5}, {1, 9, 2500}}) {
    CAPTURE(count, asked, known);
    check_against_lazy(loaded, attend, dice.tensor({count, asked, 24}),
                       dice.tensor({count, known, 24}), dice.tensor({count, known, 20}));
  }
}

TEST_CASE("ops along two symbolic axes") {
  using Function = Tensors (*)(const Tensor&);
  const auto [name, function] = GENERATE(table<const char*, Function>({
      {"sums", [](const Tensor& x) { return Tensors{x.sum({0}), x.mean({1}), x.square().sum()}; }},
      {"extremes", [](const Tensor& x) { return Tensors{x.argmax(0), x.amin({1}), x.argmin()}; }},
      {"scans", [](const Tensor& x) { return Tensors{x.cumsum(0), x.flip({1}).cumsum(1)}; }},
      {"reshapes",
       [](const Tensor& x) {
         return Tensors{x.t().reshape({x.sym_size(0), -1}), x.flatten().slice(0, 1, {}, 3)};
       }},
      {"joins",
       [](const Tensor& x) {
         return Tensors{cat({x, -x.tril()}, 1),
                        constant_pad_nd(x, {2, 1, 0, 3}, 5).unfold(1, 3, 2)};
       }},
      {"products",
       [](const Tensor& x) { return Tensors{matmul(x, x.t()), matmul(x, x.amax({0}))}; }},
      {"windows",
       [](const Tensor& x) {
         const Tensor filter = arange(27, kFloat32).view({3, 1, 3, 3});
         return Tensors{max_pool2d(conv2d(x.unsqueeze(0), filter, {}, 2, 1), 3, 2, 1)};
       }},
  }));
  INFO(name);
  const LoadedModel loaded(compile(function, {{"x", {dim("rows"), dim("columns")}}}), {150, 5000});
  Dice dice(3);
  for (const IntList& shape : {IntList{1, 1}, {37, 19}, {5, 4500}}) {
    CAPTURE(shape);
    check_against_lazy(loaded, function, dice.tensor(shape));
  }
}

TEST_CASE("outputs of several dtypes, some of them inputs, repeats or constants") {
  const auto function = [](const Tensor& table, const Tensor& rows) {
    const Tensor chosen = table.index_select(0, rows);
    return Tensors{chosen, chosen > 0, rows, chosen, chosen.argmax(1), ones({2})};
  };
  const LoadedModel loaded(
      compile(function, {{"table", {4, 9}, kFloat64}, {"rows", {dim("count")}, kInt32}}), {5});
  check_against_lazy(loaded, function, Dice(4).tensor({4, 9}, kFloat64),
                     tensor({3, 0, 3, 1, 2}, kInt32));
}

// LLVM 22 drops the truncation from a masked store of one lane, and so overwrites what follows.
TEST_CASE("a narrowing store of a one-element tail stays inside its output") {
  const auto narrow = [](const Tensor& x) {
    return Tensors{x.to(kInt16), x.to(kInt8), x.to(kBFloat16), (x.to(kInt64) * x).to(kInt32)};
  };
  check_against_lazy(LoadedModel(compile(narrow, {{"x", {17}, kInt32}}), {}), narrow,
                     arange(17, kInt32));
}

TEST_CASE("maths from the C library's vector functions") {
  const auto maths = [](const Tensor& x) {
    const Tensor wide = x.to(kFloat64);
    return Tensors{atan(x) + sin(x * 1e9), pow(abs(wide), wide) + erf(wide), fmod(x * 1e20, 3),
                   x.to(kFloat16)};
  };
  const LoadedModel loaded(compile(maths, {{"x", {dim("count")}}}), {100});
  for (const int64_t count : {1, 37}) check_against_lazy(loaded, maths, Dice(6).tensor({count}));
}

TEST_CASE("a size that depends on values") {
  const auto positives = [](const Tensor& x) {
    const Tensor chosen = x.masked_select(x > 0);
    return Tensors{chosen * 2, chosen.sum()};
  };
  const LoadedModel loaded(compile(positives, {{"x", {dim("count")}}}), {1000});
  const Tensors results = loaded.run({tensor({1.0, -2.0, 3.0, 0.0})}, 2);
  CHECK(values_of(results[0]) == std::vector<double>{2, 6});
  CHECK(results[1].item<double>() == 4);
  for (const Tensor& x : {Dice(5).tensor({1000}), zeros({9}), ones({33}), ones({0})})
    check_against_lazy(loaded, positives, x);
}

TEST_CASE("a loop over a symbolic size") {
  const auto halve = [](const Tensor& x) {
    return while_loop([](const Tensors& now) -> Tensor { return now[0].sum() > 1; },
                      [](const Tensors& now) { return Tensors{now[0] / 2, now[1] + 1}; },
                      {x, tensor(0)});
  };
  const LoadedModel loaded(compile(halve, {{"x", {dim("count")}}}), {100});
  for (const auto& [count, trips] : {std::pair{100, 7}, {1, 0}, {0, 0}, {3, 2}})
    check_close(loaded.run({ones({count})}, 2), {ones({count}) / (1 << trips), tensor(trips)});
}

}  // namespace
}  // namespace weft::test
