// Any thread or forked child may compute, and gets the same bits.

#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <latch>

#include "support.h"

namespace weft::test {
namespace {

constexpr int kThreads = 4;

class ThreadCount {
 public:
  explicit ThreadCount(int count) { set_num_threads(count); }
  ~ThreadCount() { set_num_threads(previous_); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;

 private:
  int previous_ = get_num_threads();
};

/// `work(i)` for each of several threads that start together.
template <class Work>
Values on_threads(Work work) {
  std::latch start(kThreads);
  std::vector<std::future<double>> futures(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    futures[i] = std::async(std::launch::async, [&, i]() -> double {
      start.arrive_and_wait();
      return work(i);
    });
  }
  Values results;
  for (std::future<double>& future : futures) results.push_back(future.get());
  return results;
}

double product_sum() {
  const Tensor x = computed(ones({128, 128}));
  return matmul(x, x).sum().item<double>();
}

TEST_CASE("many threads read one pending tensor") {
  for (int round = 0; round < 50; ++round) {
    const Tensor x = computed(ones({64, 64}));
    auto shared = matmul(x, x) + round;
    const double element = 64 + round;
    REQUIRE(on_threads([&](int i) {
              if (i == 0) return static_cast<double>(*shared.data_ptr<float>());
              return i == 1 ? shared[5][7].item<double>() : (shared * i).mean().item<double>() / i;
            }) == Values(kThreads, element));
  }
}

TEST_CASE("threads train their own models on shared data") {
  const Tensor data = arange(16, kFloat32) / 16;
  const Values fitted = on_threads([&](int i) {
    const Tensor slope = leaf({0});
    optim::SGD sgd({slope}, {.lr = 1});
    for (int step = 0; step < 50; ++step) {
      sgd.zero_grad();
      nn::mse_loss(data * slope, data * i).backward();
      sgd.step();
    }
    return slope.item<double>();
  });
  CHECK_THAT(fitted, Catch::Approx(Values{0, 1, 2, 3}));
}

TEST_CASE("the grad mode belongs to a thread") {
  const NoGradGuard no_grad;
  CHECK(std::async(std::launch::async, is_grad_enabled).get());
}

TEST_CASE("a forked child computes and compiles") {
  const ThreadCount threads(2);
  const double expected = product_sum();
  const Tensor pending = arange(77).cumsum(0).max();
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    alarm(60);
    _exit(product_sum() == expected && pending.item<int>() == 2926 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(product_sum() == expected);
}

TEST_CASE("the bits do not depend on the thread count") {
  const auto run = [](int count) {
    const ThreadCount threads(count);
    manual_seed(1);
    const nn::Sequential net(nn::Conv2d(3, 16, 3), nn::ReLU(), nn::MaxPool2d(2), nn::Flatten(),
                             nn::Linear(int64_t{16} * 9 * 9, 10));
    const Tensor images = computed(randn({67, 3, 20, 20}));
    nn::cross_entropy(net(images), randint(10, {67})).backward();
    const Tensor noise = computed(randn({1001, 301}));
    std::vector<Tensor> results{noise.sum(), noise.sum(0), noise.var(1),
                                matmul(noise[0], noise.t())};
    for (const Tensor& parameter : net.parameters()) results.push_back(parameter.grad());
    eval(results);
    std::vector<Values> all_values;
    std::ranges::transform(results, std::back_inserter(all_values), values);
    return all_values;
  };
  const std::vector<Values> alone = run(1);
  const int64_t programs = programs_built();
  for (const int count : {2, 3, 7}) {
    const bool same_bits = run(count) == alone;
    CHECK(same_bits);
  }
  CHECK(programs_built() == programs);
}

}  // namespace
}  // namespace weft::test
