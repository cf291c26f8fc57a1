// A training loop compiles once, repeats no work, and survives a bad batch.

#include "support.h"

namespace weft::test {
namespace {

constexpr int64_t kBatch = 16;
constexpr int64_t kBatches = 8;

/// Tells bright images from dark ones. Two trainers start out equal.
template <class Optimizer>
class Trainer {
 public:
  Tensor loss(int64_t step, int64_t label_shift = 0) {
    const int64_t start = step % kBatches * kBatch;
    return nn::cross_entropy(net_(images_.narrow(0, start, kBatch)),
                             labels_.narrow(0, start, kBatch) + label_shift);
  }

  float step(int64_t step, int64_t label_shift = 0) {
    optimizer.options.lr = 0.3 / static_cast<double>(10 + step);
    optimizer.zero_grad();
    const Tensor result = loss(step, label_shift);
    result.backward();
    optimizer.step();
    return result.item<float>();
  }

  Values weights() const {
    Values all;
    for (const Tensor& parameter : net_.parameters())
      std::ranges::copy(values(parameter), std::back_inserter(all));
    return all;
  }

 private:
  static Tensor seeded_labels() {
    manual_seed(1);
    return computed(randint(2, {kBatches * kBatch}));
  }

  static auto options() {
    decltype(Optimizer::options) chosen;
    if constexpr (requires { chosen.momentum; }) chosen.momentum = 0.9;
    return chosen;
  }

  Tensor labels_ = seeded_labels();
  Tensor images_ = computed(randn({kBatches * kBatch, 1, 6, 6}) + labels_.view({-1, 1, 1, 1}) * 2);
  nn::Sequential net_{nn::Conv2d(1, 4, 3), nn::ReLU(), nn::MaxPool2d(2), nn::Flatten(),
                      nn::Linear(16, 2)};

 public:
  Optimizer optimizer{net_.parameters(), options()};
};

TEMPLATE_TEST_CASE("after its first steps, training compiles nothing and its memory is flat", "",
                   optim::SGD, optim::Adam) {
  Trainer<TestType> trainer;
  const float first = trainer.step(0);
  trainer.step(1);
  const int64_t programs = programs_built();
  const int64_t bytes = memory_stats().live_bytes;
  float last = first;
  for (int step = 2; step < 100; ++step) {
    last = trainer.step(step);
    REQUIRE(memory_stats().live_bytes == bytes);
  }
  CHECK(programs_built() == programs);
  CHECK(last < first / 5);
}

TEMPLATE_TEST_CASE("a step that throws changes nothing", "", optim::SGD, optim::Adam) {
  Trainer<TestType> disturbed;
  Trainer<TestType> undisturbed;
  for (int step = 0; step < 4; ++step) {
    CHECK_THROWS_WITH(disturbed.step(step, 1),
                      "cross_entropy: label 2 is out of range for 2 classes");
    REQUIRE(disturbed.weights() == undisturbed.weights());
    CHECK(disturbed.step(step) == undisturbed.step(step));
  }
  CHECK(disturbed.weights() == undisturbed.weights());
}

TEST_CASE("reading the loss before backward does not repeat the forward pass") {
  const auto backward_ops = [](bool read_first) {
    Trainer<optim::SGD> trainer;
    const Tensor loss = trainer.loss(0);
    if (read_first) loss.item();
    loss.backward();
    std::vector<Tensor> grads;
    for (const Tensor& parameter : trainer.optimizer.parameters())
      grads.push_back(parameter.grad());
    return std::pair{count_op("conv", grads), count_op("matmul", grads)};
  };
  using Counts = std::pair<int64_t, int64_t>;
  CHECK(backward_ops(false) == Counts{2, 3});
  CHECK(backward_ops(true) == Counts{1, 2});
}

TEST_CASE("a step leaves the loss, the gradients and older readers as they were") {
  const Tensor w = computed(floats({1, 2}) * 1).requires_grad_();
  optim::SGD sgd({w}, {.lr = 1});
  const Tensor reader = w.detach() * 10;
  const Tensor loss = (w * w).sum();
  loss.backward();
  sgd.step();
  CHECK(explain({w, loss, w.grad()}).kernels.empty());
  CHECK(values(w) == Values{-1, -2});
  CHECK(values(loss) == Values{5});
  CHECK(values(w.grad()) == Values{2, 4});
  CHECK(values(reader) == Values{10, 20});
}

TEST_CASE("an optimiser refuses what it cannot train") {
  const Tensor w = leaf({1});
  CHECK_THROWS_WITH(optim::SGD(std::vector<Tensor>()), Catch::Contains("no parameters"));
  CHECK_THROWS_WITH(optim::SGD({w, w}), Catch::Contains("twice"));
  CHECK_THROWS_WITH(optim::Adam({w * 2}), Catch::Contains("computed from others"));
}

}  // namespace
}  // namespace weft::test
