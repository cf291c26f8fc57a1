// Artifacts that keep state, against the same functions run lazily.

#include "artifact/saved_model.h"

namespace weft::test {
namespace {

using Catch::Contains;

#ifdef WEFT_TEST_ON_GPU
const CompileOptions kWithState{.target = "cuda:sm_80", .keeps_state = true};
#else
const CompileOptions kWithState{.target = "native", .keeps_state = true};
#endif

runtime::Model load(const std::vector<EntryPoint>& entries) {
  return runtime::Model(SavedModel(compile(entries, kWithState)).path);
}

void check_close(const runtime::Array& actual, const Tensor& expected) {
  CHECK_THAT(mismatch(values_of(as_tensor(actual)), values_of(expected), 1e-5), Catch::Equals(""));
}

TEST_CASE("a recurrent cell keeps its state, which can be copied and reset") {
  manual_seed(0);
  const nn::GRUCell cell(3, 8);
  const Tensor hidden = zeros({1, 8});
  const auto step = [&](const Tensor& x) { return hidden.copy_(cell(x, hidden).detach()).clone(); };
  runtime::Model model = load({{"step", step, {{"x", {1, 3}}}}});
  CHECK(hidden.count_nonzero().item<int>() == 0);

  const Tensor x = Dice(1).tensor({1, 3});
  const Tensor first = step(x);
  check_close(model.forward({x})[0], first);
  check_close(model.forward({x})[0], step(x));
  runtime::Model copy = model;
  model.reset_state();
  check_close(model.forward({x})[0], first);
  check_close(copy.forward({x})[0], step(x));
}

TEST_CASE("a causal convolution and a GRU give in blocks what they give at once") {
  manual_seed(0);
  const NoGradGuard no_grad;
  const nn::Conv1d filters(1, 4, 5);
  const nn::GRU gru(4, 6);
  const Tensor history = zeros({4});
  const Tensor hidden = zeros({1, 6});
  const auto process = [&](const Tensor& samples) {
    const NoGradGuard inference;
    const Tensor recent = cat({history, samples});
    const auto [steps, last] = gru(filters(recent.unsqueeze(0)).t(), hidden);
    history.copy_(recent.slice(0, -4));
    hidden.copy_(last);
    return steps;
  };
  runtime::Model model = load({{"process", process, {{"samples", {64}}}}});
  const Tensor signal = Dice(1).tensor({3 * 64});
  const Tensor whole = process(signal);
  for (int64_t start = 0; start < signal.numel(); start += 64)
    check_close(model.forward({signal.narrow(0, start, 64)})[0], whole.narrow(0, start, 64));
}

TEST_CASE("states may trade places, and an output may be an old one") {
  const Tensor a = Dice(1).tensor({4, 4});
  const Tensor b = Dice(2).tensor({4, 4});
  const Tensor c = Dice(3).tensor({4, 4});
  const auto turn = [&](const Tensor& x) {
    const Tensors old{a.clone(), b.clone(), c.clone()};
    a.copy_(old[1] + x);
    b.copy_(old[0].t());
    c.copy_(x);
    return Tensors{old[2] * 2, old[0]};
  };
  runtime::Model model = load({{"turn", turn, {{"x", {4, 4}}}}});
  for (int call = 0; call < 5; ++call) {
    const Tensor x = Dice(10 + call).tensor({4, 4});
    const std::vector<runtime::Array> outputs = model.forward({x});
    for (size_t i = 0; const Tensor& expected : turn(x)) check_close(outputs[i++], expected);
  }
}

TEST_CASE("a whole training step ships beside the model that it trains") {
  manual_seed(0);
  nn::Sequential net{nn::Linear(6, 16), nn::BatchNorm1d(16), nn::ReLU(), nn::Dropout(0.25),
                     nn::Linear(16, 3)};
  optim::AdamW adam(net.parameters(), {.lr = 0.01, .eps = 1e-3});
  const auto train = [&](const Tensor& x, const Tensor& labels) {
    net.train();
    adam.zero_grad();
    const Tensor loss = nn::cross_entropy(net(x), labels);
    loss.backward();
    adam.step();
    return loss;
  };
  const auto predict = [&](const Tensor& x) {
    net.eval();
    return net(x);
  };
  const Tensor x = Dice(1).tensor({12, 6});
  const Tensor labels = stored(arange(12) % 3);
  train(x, labels);

  runtime::Model model =
      load({{"train", train, {{"x", {dim("batch"), 6}}, {"labels", {dim("batch")}, kInt64}}},
            {"predict", predict, {{"x", {dim("rows"), 6}}}, {"logits"}}});
  for (int step = 0; step < 6; ++step) {
    check_close(model.call("train", {x, labels})[0], train(x, labels));
    CHECK_THROWS_WITH(model.call("train", {x, stored(labels + 1)}), Contains("3"));
  }
  check_close(model.call("predict", {x})[0], predict(x));
}

TEST_CASE("state must be asked for, and a schedule cannot be part of it") {
  const Tensor total = zeros({2});
  CHECK_THROWS_AS(compile([&](const Tensor& x) { total.add_(x); }, {{"x", {2}}}), Error);

  const nn::Linear layer(2, 1);
  optim::SGD sgd(layer.parameters(), {.lr = 0.1});
  optim::StepLR schedule(sgd, 1);
  const auto step = [&](const Tensor& x) {
    layer(x).sum().backward();
    sgd.step();
    schedule.step();
  };
  CHECK_THROWS_WITH(compile(step, {{"x", {2}}}, kWithState), Contains("a schedule cannot step"));
  CHECK(!layer.weight.grad().defined());
}

}  // namespace
}  // namespace weft::test
