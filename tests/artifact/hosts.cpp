// Artifacts in C programs: on other CPUs, linked statically, and where time matters.

#include <sstream>

#include "artifact/loaded_model.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

constexpr int64_t kBatch = 19;

/// One of each kind of kernel, and of each way that maths is generated.
struct Sampler {
  Sampler() {
    manual_seed(0);
    image = Dice(1).tensor({kBatch, 3, 6, 7});
    std::ofstream(folder.path() / "input", std::ios::binary)
        .write(static_cast<const char*>(image.data_ptr()), image.numel() * 4);
  }

  Tensors operator()(const Tensor& x) {
    const Tensor features = max_pool2d(relu(conv(x)), 2).flatten(1);
    const Tensor logits = head(features);
    const Tensor tokens = x.flatten(2).transpose(1, 2);
    const Tensor ranks = logits.argsort(1);
    Tensors results{logits.log_softmax(1),
                    scaled_dot_product_attention(tokens, tokens, tokens, {}, 0, true),
                    gelu(x) + tanh(x) * sin(x * 9) + atan(x) + log1p(abs(x)),
                    lgamma(x.to(kFloat64) - 1.5),
                    x.to(kFloat16) * 3 + x.to(kBFloat16),
                    logits.gather(1, ranks).cumsum(1),
                    (x * 1000).to(kInt64).floor_divide(7).sum(0)};
    for (Tensor& result : results) result = result.to(kFloat64);
    return results;
  }

  void save(const std::string& name, const std::string& target, SaveOptions options = {}) {
    compile(*this, {{"x", {dim("batch"), 3, 6, 7}}}, {target}).save(folder.path() / name, options);
  }

  std::string in_folder(const std::string& command) const {
    return output_of(concat("cd ", folder.path(), " && ", command));
  }
  void build(const std::string& host, const std::string& libraries,
             const std::string& compiler = WEFT_C_COMPILER) const {
    in_folder(concat(compiler, " -O1 -Wall -Wextra -Werror -I. ", fs::path(WEFT_HOSTS) / host, ' ',
                     libraries, " -o host"));
  }
  std::string run(const std::string& launcher = "") const {
    return in_folder(concat("(", launcher, " ./host ", kBatch, " <input 2>errors || cat errors)"));
  }

  void check_printed(const std::string& printed) {
    INFO(printed.substr(0, 200));
    const NoGradGuard no_grad;
    std::istringstream numbers(printed);
    for (int output = 0; const Tensor& result : (*this)(image)) {
      CAPTURE(output++);
      const std::vector<double> expected = values_of(result);
      std::vector<double> actual(expected.size());
      for (double& value : actual) numbers >> value;
      CHECK_THAT(mismatch(actual, expected, 2e-6 * magnitude(expected)), Catch::Equals(""));
    }
  }

  ScratchFolder folder;
  Tensor image;
  nn::Conv2d conv{3, 24, 3, {.padding = 1}};
  nn::Linear head{24 * 9, 70};
};

TEST_CASE_METHOD(Sampler, "one artifact runs on every x86-64 from SSE4.2 up", "[.emulated]") {
  save("net.so", "x86-64");
  build("print.c", "./net.so");
  for (const char* launcher : {"qemu-x86_64 -cpu Nehalem", "qemu-x86_64 -cpu Haswell", ""}) {
    CAPTURE(launcher);
    check_printed(run(launcher));
  }
  CHECK_THAT(run("qemu-x86_64 -cpu core2duo"),
             Contains("compiled for x86-64-v2, but this CPU is x86-64-v1"));

  save("net.so", "x86-64-v4");
  CHECK_THAT(run("qemu-x86_64 -cpu Haswell"),
             Contains("compiled for x86-64-v4, but this CPU is x86-64-v3"));
}

TEST_CASE_METHOD(Sampler, "an artifact runs on AArch64", "[.emulated]") {
  for (const std::string library : {"net.so", "net.a"}) {
    save(library, "aarch64");
    build("print.c", "./" + library + " -lm", "aarch64-linux-gnu-gcc");
    check_printed(run("qemu-aarch64 -L /usr/aarch64-linux-gnu"));
  }
}

TEST_CASE_METHOD(Sampler, "one program links two static libraries") {
  save("net.a", "native");
  compile([](const Tensor& x) { return x.argsort(); }, {{"x", {5}}})
      .save(folder.path() / "other.a");
  CHECK(in_folder(concat(WEFT_NM, " -g --defined-only --format=just-symbols net.a")) ==
        "net_model\n");
  build("print.c", "-Wl,--whole-archive other.a net.a -Wl,--no-whole-archive -lm");
  check_printed(run());
}

TEST_CASE_METHOD(Sampler, "a call on one thread asks nothing of the system") {
  save("net.so", "native", {.embeds_weights = GENERATE(true, false)});
  build("count.c", "./net.so -Wl,-z,now");
  CHECK(run() ==
        "0 allocations, 0 locks, 0 system calls, no new page\n"
        "1 allocations, 1 locks, 1 system calls, new pages\n");
}

TEST_CASE_METHOD(Sampler, "weights beside the library must be its own, and whole") {
  save("net.so", "native", {.embeds_weights = false});
  build("print.c", "./net.so");
  check_printed(run());

  const fs::path weights = folder.path() / "net.weights";
  fs::resize_file(weights, fs::file_size(weights) - 1);
  CHECK_THAT(run(), Contains("net.weights has") && Contains("bytes instead of"));
  fs::remove(weights);
  CHECK_THAT(run(), Contains("net.weights: No such file"));
  head = nn::Linear(24 * 9, 70);
  save("other.so", "native", {.embeds_weights = false});
  fs::rename(folder.path() / "other.weights", weights);
  CHECK_THAT(run(), Contains("does not hold this model's weights"));
}

}  // namespace
}  // namespace weft::test
