// All that surrounds a training step, on a GPU.

#include "training/run.h"

namespace weft::test {
namespace {

TEST_CASE("a run follows the CPU's, and resumes from its checkpoint") {
  const bool is_jitted = GENERATE(false, true);
  Run<optim::AdamW> on_host(1);
  const Values first = on_host.train(4);
  const std::string checkpoint = on_host.saved();
  const Values rest = on_host.train(4);

  Run<optim::AdamW> run(1, kCUDA);
  CHECK_THAT(run.train(4, is_jitted), Catch::Approx(first).epsilon(1e-4));
  run.resume(checkpoint);
  CHECK_THAT(run.train(4, is_jitted), Catch::Approx(rest).epsilon(1e-4));
  CHECK(run.optimizer.state_dict().at("state.0.exp_avg").is_cuda());
}

TEST_CASE("Normalize and collate_tokens give their results on a device") {
  const Tensor image = data::Normalize({1}, {2}, kCUDA)(floats({3, 5}).view({1, 1, 2}));
  CHECK(image.is_cuda());
  CHECK(values(image) == Values{1, 2});
  const Tensor batch = data::collate_tokens({tensor({4, 5}), tensor({6})}, 0, {.device = kCUDA});
  CHECK(batch.is_cuda());
  CHECK(values(batch) == Values{4, 5, 6, 0});
  CHECK(data::collate_tokens({batch[0]}, 0).is_cuda());
}

}  // namespace
}  // namespace weft::test
