// Training that is stopped, saved and resumed gives the bits of training straight through.

#include "training/run.h"

namespace weft::test {
namespace {

using Catch::Contains;

TEMPLATE_TEST_CASE("a resumed run has the same bits, from the same program", "", optim::SGD,
                   optim::AdamW, optim::Adagrad, optim::RMSprop) {
  const bool is_jitted = GENERATE(false, true);
  const int64_t stop = GENERATE(0, 4, 6);
  Run<TestType> straight(1);
  const Values losses = straight.train(10, is_jitted);
  const std::string expected = straight.saved();

  Run<TestType> stopped(1);
  stopped.train(stop, is_jitted);
  const std::string checkpoint = stopped.saved();

  Run<TestType> resumed(2);
  resumed.train(2, is_jitted);  // State of its own, and a recording, which must both give way.
  resumed.resume(checkpoint);
  const int64_t programs = programs_built();
  CHECK(resumed.train(10 - stop, is_jitted) == Values(losses.begin() + stop, losses.end()));
  CHECK(programs_built() == programs);
  CHECK((resumed.saved() == expected));
}

TEST_CASE("a checkpoint that does not fit changes nothing") {
  Run<optim::SGD> other(1);
  other.train(1);
  const std::string checkpoint = other.saved();
  Run<optim::AdamW> run(2);
  run.train(2);
  const std::string before = run.saved();
  CHECK_THROWS_WITH(run.resume(checkpoint),
                    "load_checkpoint: in 'optimizer': AdamW: cannot load this state: "
                    "'param_groups.0.beta1' is missing");
  CHECK((run.saved() == before));

  std::stringstream file;
  CHECK_THROWS_WITH(save_checkpoint(file, {{"a", run.head}, {"a", run.body}}), Contains("twice"));
  CHECK_THROWS_WITH(save_checkpoint(file, {{"a.b", run.head}}), Contains("dot"));
  save(run.head.state_dict(), file);
  CHECK_THROWS_WITH(run.resume(file.str()), Contains("save_checkpoint did not write"));
}

TEST_CASE("an optimiser checks every entry of a state") {
  const Tensor w = leaf({1, 2});
  optim::Adam adam({w});
  w.sum().backward();
  adam.step();
  TensorMap state = adam.state_dict();
  adam.step();
  CHECK(state.at("state.0.exp_avg")[0].item<float>() == Approx(0.1));

  std::string cause;
  SECTION("missing") {
    state.erase("state.0.exp_avg");
    cause = "'state.0.exp_avg' is missing";
  }
  SECTION("unexpected") {
    state["state.1.step"] = tensor(1);
    cause = "'state.1.step' is unexpected";
  }
  SECTION("misshapen") {
    state["state.0.exp_avg_sq"] = zeros({3});
    cause = "has shape [3] instead of [2]";
  }
  SECTION("another group") {
    state["param_groups.0.size"] = tensor(2);
    cause = "has 2 parameters instead of 1";
  }
  CHECK_THROWS_WITH(adam.load_state_dict(state), Contains(cause));
  CHECK(adam.state_dict().at("state.0.step").item<int64_t>() == 2);
}

TEST_CASE("the generator's state can be put back") {
  const Tensor state = get_rng_state();
  const Values drawn = values(rand({4}));
  manual_seed(99);
  set_rng_state(state);
  CHECK(values(rand({4})) == drawn);
  CHECK_THROWS_WITH(set_rng_state(zeros({2})), Contains("int64 [2]"));
}

}  // namespace
}  // namespace weft::test
