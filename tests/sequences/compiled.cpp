#include "artifact/loaded_model.h"
#include "sequences/tagger.h"

namespace weft::test {
namespace {

TEST_CASE("sequence layers compile with a named batch and length") {
  manual_seed(1);
  const Tagger tagger;
  const LoadedModel model(compile(tagger, {{"tokens", {dim("batch"), dim("length")}, kInt64}}),
                          {8, 8});
  for (const Tensor& tokens : {tensor({{3, 1, 4, 0, 0}, {5, 9, 2, 6, 5}}), tensor({{7}})})
    CHECK(allclose(model.run({tokens})[0], tagger(tokens), 1e-5, 1e-6));
}

TEST_CASE("sequence layers train alike with and without jit") {
  const auto train = [](bool uses_jit) {
    manual_seed(1);
    const Tagger tagger;
    optim::SGD sgd(tagger.parameters(), {.lr = 0.1});
    const auto step = [&](const Tensor& tokens) {
      sgd.zero_grad();
      Tensor loss = tagger(tokens).square().mean();
      loss.backward();
      sgd.step();
      return loss;
    };
    const auto jitted = jit(step);
    const Tensor tokens = tensor({{3, 1, 4, 0, 0}, {5, 9, 2, 6, 5}});
    std::vector<float> losses;
    while (losses.size() < 3)
      losses.push_back((uses_jit ? jitted(tokens) : step(tokens)).item<float>());
    return losses;
  };
  const std::vector<float> losses = train(false);
  CHECK(losses.back() < losses.front());
  CHECK_THAT(train(true), Catch::Approx(losses));
}

}  // namespace
}  // namespace weft::test
