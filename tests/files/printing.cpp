#include <nlohmann/json.hpp>

#include "files/support.h"

namespace weft::test {
namespace {

using nlohmann::json;

std::string printed(const Tensor& x) { return (std::ostringstream() << x).str(); }

template <class T>
std::optional<T> option(const json& options, const char* name) {
  return options.contains(name) ? std::optional(options[name].get<T>()) : std::nullopt;
}

Tensor tensor_of(const json& recorded) {
  const auto* info =
      std::ranges::find(kDTypes, recorded["dtype"].get<std::string>(), &DTypeInfo::name);
  const Tensor x = empty(recorded["shape"].get<std::vector<int64_t>>(),
                         static_cast<DType>(info - kDTypes.begin()));
  std::string bytes;
  while (std::ssize(bytes) < x.numel() * info->bytes) {
    for (const int byte : recorded["pattern"]) bytes += static_cast<char>(byte);
  }
  std::istringstream stream(bytes);
  REQUIRE(read_raw(x, stream) == x.numel());
  return x.detach().requires_grad_(recorded["requires_grad"]);
}

TEST_CASE("tensors print as they do in PyTorch") {
  const PrintOptions before = get_printoptions();
  std::ifstream cases(sample("printed.jsonl"));
  REQUIRE(cases.is_open());
  for (std::string line; std::getline(cases, line);) {
    const json recorded = json::parse(line);
    const json& options = recorded["options"];
    set_printoptions({.precision = option<int64_t>(options, "precision"),
                      .threshold = option<int64_t>(options, "threshold"),
                      .edgeitems = option<int64_t>(options, "edgeitems"),
                      .linewidth = option<int64_t>(options, "linewidth"),
                      .profile = option<std::string>(options, "profile"),
                      .sci_mode = option<bool>(options, "sci_mode")});
    INFO(line);
    CHECK(printed(tensor_of(recorded)) == recorded["text"].get<std::string>());
    set_printoptions(before);
  }
  CHECK_THROWS_WITH(set_printoptions({.precision = -1}), Catch::Contains("precision"));
  CHECK_THROWS_WITH(set_printoptions({.profile = "long"}), Catch::Contains("profile"));
}

TEST_CASE("views, expressions and undefined tensors print") {
  CHECK(printed(tensor(1.5) * 2) == "tensor(3.)");
  CHECK(printed(arange(6).view({3, 2}).slice(0, 1).t()) == "tensor([[2, 4],\n        [3, 5]])");
  CHECK(printed(Tensor()) == "undefined tensor");
}

TEST_CASE("printing a huge tensor reads only what it shows") {
  constexpr int64_t kSize = int64_t{1} << 40;
  CHECK(printed(arange(kSize) % 10) == "tensor([0, 1, 2,  ..., 3, 4, 5])");
  CHECK(printed(arange(kSize).slice(0, 2, 4)) == "tensor([2, 3])");

  const Tensor one = ones({1}, kInt64);
  eval(one);
  const CompileStats before = compile_stats();
  CHECK(printed(one.expand({kSize})) == "tensor([1, 1, 1,  ..., 1, 1, 1])");
  CHECK(compile_stats().programs_compiled == before.programs_compiled);
  CHECK(compile_stats().programs_loaded == before.programs_loaded);
}

}  // namespace
}  // namespace weft::test
