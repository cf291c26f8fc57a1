// Losses, groups, clipping and schedules within a step. tests/pytorch checks their values.

#include "training/run.h"

namespace weft::test {
namespace {

using Catch::Contains;

TEST_CASE("a step with clipping and a schedule is one program, compiled once") {
  Run<optim::AdamW> run(1);
  run.train(2);
  const int64_t programs = programs_built();
  const auto [x, labels] = run.batches.next();
  const Tensor loss = run.learn(x, labels);
  CHECK(explain({loss, run.head.weight, run.head.weight.grad()}).kernels.empty());
  run.train(10);
  CHECK(programs_built() == programs);

  const Tensor w = leaf({3, 4});
  (w * w).sum().backward();
  const Tensor norm = nn::utils::clip_grad_norm_({w}, 1);
  CHECK(programs_built() == programs);
  CHECK(norm.item<float>() == 10);
}

TEMPLATE_TEST_CASE("jit follows groups, schedules and changes of options", "", optim::SGD,
                   optim::AdamW, optim::Adagrad, optim::RMSprop) {
  const auto losses = [](bool is_jitted) {
    Run<TestType> run(1);
    run.train(7, is_jitted);
    run.optimizer.group(1).maximize = true;
    return tensor(run.train(5, is_jitted));
  };
  const Tensor lazy = losses(false);
  CHECK(allclose(losses(true), lazy));
}

TEST_CASE("jit counts each of several steps in one call") {
  const auto weights = [](bool is_jitted) {
    const Tensor w = leaf({1, 2});
    optim::Adam adam({w}, {.lr = 0.1});
    const auto twice = [&] {
      for (int step = 0; step < 2; ++step) {
        adam.zero_grad();
        (w * w).sum().backward();
        adam.step();
      }
    };
    const auto jitted = jit(twice);
    for (int call = 0; call < 3; ++call) is_jitted ? jitted() : twice();
    return w.detach();
  };
  CHECK(allclose(weights(true), weights(false)));

  Run<optim::SGD> run(1);
  const auto learn_twice = jit([&](const Tensor& x, const Tensor& labels) {
    run.learn(x, labels);
    run.learn(x, labels);
  });
  const auto [x, labels] = run.batches.next();
  CHECK_THROWS_WITH(learn_twice(x, labels), Contains("a schedule may step only after"));
}

TEST_CASE("a bad label leaves the optimiser and the schedule as they were") {
  const bool is_jitted = GENERATE(false, true);
  Run<optim::AdamW> run(1);
  run.train(2, is_jitted);
  const auto state = [&] {
    std::ostringstream file;
    save(run.optimizer.state_dict(), file);
    save(run.head.state_dict(), file);
    return file.str();
  };
  const std::string before = state();
  const auto [x, labels] = run.batches.next();
  CHECK_THROWS_WITH(is_jitted ? run.jitted(x, labels * 0 + 3) : run.learn(x, labels * 0 + 3),
                    "cross_entropy: label 3 is out of range for 3 classes");
  CHECK((state() == before));
  CHECK(run.schedule.last_epoch() == 2);
  CHECK(std::isfinite(run.train(1, is_jitted)[0]));
}

TEST_CASE("groups are checked when they are added") {
  const Tensor w = leaf({1});
  optim::SGD sgd({w}, {.lr = 0.5});
  CHECK_THROWS_WITH(sgd.add_param_group({w}), Contains("twice"));
  CHECK_THROWS_WITH(sgd.add_param_group({leaf({1})}, {.lr = -1}), Contains("lr must not be"));
  CHECK_THROWS_WITH(sgd.group(1), "SGD: there is no group 1 among 1");
  sgd.add_param_group({leaf({1})});
  CHECK(sgd.group(1).lr == 0.5);
  CHECK(sgd.parameters().size() == 2);
}

TEST_CASE("Poisson NLL is exactly its formula") {
  manual_seed(0);
  const DType dtype = GENERATE(kFloat32, kFloat64, kBFloat16);
  const Tensor x = computed(randn({37, 129}, dtype));
  const Tensor t = computed(randn({37, 129}, dtype));
  const auto loss = [&](nn::Reduction reduction) {
    return nn::functional::poisson_nll_loss(x, t, {.reduction = reduction});
  };
  CHECK(equal(loss(nn::Reduction::kNone), exp(x) - t * x));
  CHECK(equal(loss(nn::Reduction::kSum), (exp(x) - t * x).sum()));
  CHECK(equal(nn::PoissonNLLLoss()(x, t), (exp(x) - t * x).mean()));
}

TEST_CASE("a loss names its own mistakes, at the call") {
  const Tensor x = zeros({2, 3});
  CHECK_THROWS_WITH(nn::l1_loss(x, zeros({2})), Contains("l1_loss") && Contains("[2, 3]"));
  CHECK_THROWS_WITH(nn::nll_loss(x, zeros({2})), Contains("nll_loss") && Contains("int64"));
  CHECK_THROWS_WITH(nn::nll_loss(x, zeros({2}, kInt64), {.weight = ones({2})}),
                    Contains("each of 3 classes"));
  CHECK_THROWS_WITH(nn::cross_entropy(zeros({2, 0}), zeros({2}, kInt64)), Contains("no classes"));
  CHECK_THROWS_WITH(nn::triplet_margin_loss(x, x, x[0]), Contains("one rank"));
  CHECK_THROWS_WITH(nn::mse_loss(x, x, {nn::Reduction::kBatchMean}), Contains("only kl_div"));
}

TEST_CASE("a loss's weights are buffers of its own") {
  const Tensor weight = floats({1, 3});
  nn::NLLLoss loss({.reduction = nn::Reduction::kSum, .weight = weight});
  loss.to(kFloat64);
  CHECK(loss.parameters().empty());
  CHECK(loss.state_dict().contains("weight"));
  CHECK(weight.dtype() == kFloat32);
  CHECK(loss(-ones({1, 2}, kFloat64), tensor({1})).item<double>() == 3);
}

}  // namespace
}  // namespace weft::test
