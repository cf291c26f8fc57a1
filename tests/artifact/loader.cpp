// weft::runtime, and contexts that work side by side.

#include <thread>

#include "artifact/saved_model.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

struct Dense {
  Tensor weight = Dice(1).tensor({300, 200});
  CompiledModel compiled =
      compile([&](const Tensor& x) { return x.matmul(weight); }, {{"x", {dim("rows"), 300}}});
  SavedModel saved{compiled};

  std::string mismatch_of(const runtime::Array& output, const Tensor& x) const {
    return mismatch(values_of(as_tensor(output)), values_of(x.matmul(weight)), 1e-4);
  }
};

TEST_CASE_METHOD(Dense, "a loaded model grows to fit its inputs, under any file name") {
  fs::rename(saved.path, saved.folder.path() / "renamed");
  runtime::Model model(saved.folder.path() / "renamed");
  CHECK(model.input_names() == std::vector<std::string>{"x"});
  for (const int64_t rows : {1, 40, 0, 7}) {
    const Tensor x = Dice(rows).tensor({rows, 300});
    const std::vector<float> values = x.to_vector<float>();
    CHECK_THAT(mismatch_of(model.forward({{values, {rows, 300}}})[0], x), Catch::Equals(""));
  }
}

TEST_CASE_METHOD(Dense, "the weights lie in the library once, whatever the target") {
  CHECK(std::cmp_less(fs::file_size(saved.path), 2 * weight.numel() * 4));
}

TEST_CASE_METHOD(Dense, "a loaded model refuses what does not fit") {
  runtime::Model model(saved.path, {.max_sizes = {{"rows", 4}}});
  const std::vector<float> values(3000);
  CHECK_THROWS_WITH(model.forward({}), Contains("takes 1 tensors, not 0"));
  CHECK_THROWS_WITH(model.forward({{values.data(), {5, 300}}}), Contains("takes 0 to 4"));
  CHECK_THROWS_WITH(model.forward({{values.data(), WEFT_FLOAT32, {2, 300}, {1, 2}}}),
                    Contains("stride 1 of 'x' must be 1, not 2"));
  CHECK_THROWS_WITH(
      model.forward({{reinterpret_cast<const char*>(values.data()) + 1, WEFT_FLOAT32, {2, 300}}}),
      Contains("not aligned"));
  CHECK_THROWS_WITH(model.call("backward", {}), Contains("no entry point 'backward'"));
  CHECK_THROWS_WITH(runtime::Model(saved.path, {.max_sizes = {{"batch", 4}}}),
                    Contains("no dimension 'batch'"));
}

TEST_CASE_METHOD(Dense, "a file that is no whole model is refused") {
  CHECK_THROWS_WITH(runtime::Model(saved.folder.path() / "absent.so"), Contains("No such file"));
  CHECK_THROWS_WITH(runtime::Model(saved.folder.path() / "net.h"),
                    Contains("not a shared library"));
  fs::resize_file(saved.path, fs::file_size(saved.path) / 2);
  CHECK_THROWS_WITH(runtime::Model(saved.path), Contains("net.so' is truncated"));
}

TEST_CASE("a model that is saved again can be loaded beside the old one") {
  const auto adding = [](int number) {
    return compile([=](const Tensor& x) -> Tensor { return x + number; }, {{"x", {1}}});
  };
  const SavedModel saved(adding(1));
  runtime::Model old(saved.path);
  adding(2).save(saved.path);
  CHECK(as_tensor(runtime::Model(saved.path).forward({zeros({1})})[0]).item<float>() == 2);
  CHECK(as_tensor(old.forward({zeros({1})})[0]).item<float>() == 1);
}

TEST_CASE_METHOD(Dense, "separate weights are found through a link to the library") {
  compiled.save(saved.path, {.embeds_weights = false});
  const ScratchFolder elsewhere;
  fs::create_symlink(saved.path, elsewhere.path() / "link.so");
  const Tensor x = Dice(2).tensor({2, 300});
  CHECK_THAT(mismatch_of(runtime::Model(elsewhere.path() / "link.so").forward({x})[0], x),
             Catch::Equals(""));
}

TEST_CASE_METHOD(Dense, "eight threads call one artifact") {
  const runtime::Model model(saved.path);
  std::vector<std::string> mismatches(8);
  std::vector<std::jthread> threads;
  for (int64_t rows = 1; std::string& found : mismatches) {
    threads.emplace_back([&, own = model, x = Dice(rows).tensor({rows, 300})]() mutable {
      for (int call = 0; call < 50; ++call) found += mismatch_of(own.forward({x})[0], x);
    });
    rows += 5;
  }
  threads.clear();
  CHECK(mismatches == std::vector<std::string>(8));
}

TEST_CASE_METHOD(Dense, "a context runs on the host's pool") {
  const runtime::Model model(saved.path);
  int64_t most_shares = 0;
  const auto backward = [](void* self, int64_t shares, weft_job job, const void* argument) {
    int64_t& most = *static_cast<int64_t*>(self);
    most = std::max(most, shares);
    for (int64_t share = shares - 1; share >= 0; --share) job(argument, share, shares);
  };
  const weft_pool pool{backward, &most_shares};
  const int64_t rows = 500;
  const weft_options options{3, &rows};
  const auto count_threads = [] {
    return std::distance(fs::directory_iterator("/proc/self/task"), {});
  };
  const auto threads_before = count_threads();
  weft_context* context = nullptr;
  REQUIRE(model.abi().create_with_pool(&options, &pool, &context) == WEFT_OK);
  CHECK(count_threads() == threads_before);

  const Tensor x = Dice(2).tensor({rows, 300});
  const Tensor y = zeros({rows, 200});
  const weft_tensor input = runtime::View(x).abi();
  weft_tensor output = runtime::View(y).abi();
  CHECK(model.abi().run(context, &input, &output) == WEFT_OK);
  model.abi().destroy(context);
  CHECK(most_shares == 3);
  CHECK_THAT(mismatch(values_of(y), values_of(x.matmul(weight)), 1e-4), Catch::Equals(""));
}

}  // namespace
}  // namespace weft::test
