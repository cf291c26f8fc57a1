#include "artifact/loaded_model.h"

namespace weft::test {
namespace {

TEST_CASE("an artifact for a GPU takes the host's memory or the GPU's, at any batch size") {
  manual_seed(0);
  const Tensor table = stored(randn({20, 16}));
  nn::Linear head(16, 5);
  const auto model = [&](const Tensor& ids) { return head(table.index_select(0, ids)).softmax(1); };
  const LoadedModel loaded(
      compile(model, {{"ids", {dim("batch")}, kInt64}}, {.target = "cuda:sm_80"}), {40});

  for (const int64_t batch : {0, 1, 37, 37, 37}) {
    const Tensor ids = stored(randint(20, {batch}));
    for (const Tensor& input : {ids, ids.cuda()})
      CHECK_THAT(mismatch(values_of(loaded.run({input})[0]), values_of(model(ids)), 1e-6),
                 Catch::Equals(""));
  }

  const Tensor bad = tensor({20});
  const Tensor result = zeros({1, 5});
  const weft_tensor input = as_argument(bad);
  weft_tensor output = as_argument(result);
  CHECK(loaded.abi->run(loaded.context, &input, &output) == WEFT_BAD_VALUE);
  CHECK_THAT(loaded.error(), Catch::Contains("index 20"));
}

TEST_CASE("an unknown target is an error") {
  const auto twice = [](const Tensor& x) -> Tensor { return x * 2; };
  CHECK_THROWS_WITH(compile(twice, {{"x", {2}}}, {.target = "tpu"}), Catch::Contains("'tpu'"));
  CHECK_THROWS_WITH(compile(twice, {{"x", {2}}}, {.target = "cuda:sm_1"}), Catch::Contains("sm_1"));
}

}  // namespace
}  // namespace weft::test
