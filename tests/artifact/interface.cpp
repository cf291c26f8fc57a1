// What a caller of an artifact sees: its errors, its header and its symbols.

#include <array>
#include <fstream>

#include "artifact/loaded_model.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

Tensor look_up(const Tensor& table, const Tensor& columns) { return table.gather(1, columns); }

const CompiledModel& look_up_model() {
  static const CompiledModel model =
      compile(look_up, {{"table", {dim("batch"), 3}}, {"columns", {dim("batch"), 1}, kInt64}});
  return model;
}

TEST_CASE("saving spares a header that the user wrote, and Weft's own names") {
  const ScratchFolder folder;
  const std::string own = "struct Net;\n";
  std::ofstream(folder.path() / "net.h") << own;
  CHECK_THROWS_WITH(look_up_model().save(folder.path() / "net.so"), Contains("did not write"));
  CHECK(fs::file_size(folder.path() / "net.h") == own.size());
  CHECK_THROWS_WITH(look_up_model().save(folder.path() / "weft.so"), Contains("Weft's own"));
}

TEST_CASE("a wrong call gives a code and a message, and the context stays usable") {
  const LoadedModel loaded(look_up_model(), {4});
  std::array<float, 6> table{10, 11, 12, 20, 21, 22};
  std::array<int64_t, 2> columns{};
  std::array<float, 2> result{};
  std::array<weft_tensor, 2> inputs{};
  weft_tensor output{};
  const auto reset = [&] {
    columns = {2, 0};
    inputs = {{{table.data(), WEFT_FLOAT32, 2, {2, 3}}, {columns.data(), WEFT_INT64, 2, {2, 1}}}};
    output = {result.data(), WEFT_FLOAT32, 2, {2, 1}};
  };
  const auto refuses = [&](weft_status status, const std::string& message) {
    CHECK(loaded.abi->run(loaded.context, inputs.data(), &output) == status);
    CHECK_THAT(loaded.error(), Contains(message));
    reset();
    REQUIRE(loaded.abi->run(loaded.context, inputs.data(), &output) == WEFT_OK);
    CHECK(result == std::array<float, 2>{12, 20});
  };
  reset();

  inputs[0].dtype = WEFT_FLOAT64;
  refuses(WEFT_BAD_ARGUMENT, "'table' must be float32, not float64");
  inputs[0].rank = 1;
  refuses(WEFT_BAD_ARGUMENT, "'table' must have 2 dimensions, not 1");
  inputs[0].shape[1] = 4;
  refuses(WEFT_BAD_ARGUMENT, "dimension 1 of 'table' must be 3, not 4");
  inputs[1].shape[0] = 1;
  refuses(WEFT_BAD_ARGUMENT, "dimension 0 of");
  inputs[0].shape[0] = inputs[1].shape[0] = 5;
  refuses(WEFT_BAD_ARGUMENT, "'batch' is 5 in 'table', but the context takes 0 to 4");
  inputs[0].shape[0] = inputs[1].shape[0] = -1;
  refuses(WEFT_BAD_ARGUMENT, "'batch' is -1");
  inputs[1].data = nullptr;
  refuses(WEFT_BAD_ARGUMENT, "'columns' has no data");
  output.shape[0] = 1;
  refuses(WEFT_BAD_ARGUMENT, "must be 2, not 1");
  for (const int64_t index : {int64_t{3}, int64_t{-1}, INT64_MAX}) {
    columns[1] = index;
    refuses(WEFT_BAD_VALUE, concat("gather: index ", index, " is out of range"));
  }

  CHECK(loaded.abi->run(loaded.context, nullptr, &output) == WEFT_BAD_ARGUMENT);
  CHECK(loaded.abi->run(nullptr, inputs.data(), &output) == WEFT_BAD_ARGUMENT);
  weft_context* context = nullptr;
  CHECK(loaded.abi->create(nullptr, &context) == WEFT_BAD_ARGUMENT);
  CHECK_THAT(loaded.abi->error(nullptr), Contains("max_sizes") && Contains("batch"));
}

TEST_CASE("only the model's entry is exported") {
  const ScratchFolder folder;
  const fs::path library = folder.path() / "look_up.so";
  look_up_model().save(library);
  CHECK(output_of(concat(fs::path(WEFT_NM), " -D --defined-only --format=just-symbols ",
                         library)) == "look_up_model\n");
}

TEST_CASE("odd names stay harmless in the header") {
  CHECK_THROWS_AS(dim("n */"), Error);
  const SymInt size = dim("count");
  const auto add = [](const Tensor& a, const Tensor& b, const Tensor& c,
                      const Tensor& d) -> Tensor { return a + b + c + d; };
  const ScratchFolder folder;
  compile(add, {{"a b", {size}}, {"a-b", {size}}, {"count", {1}}, {"*/\n#error \"é\" %s\\", {1}}})
      .save(folder.path() / "2 nets-v1.0.so");

  const fs::path program = folder.path() / "main.c";
  std::ofstream(program) << R"(
    #include "2 nets-v1.0.h"
    _Static_assert(M2_NETS_V1_0_INPUT_A_B == 0 && M2_NETS_V1_0_INPUT_A_B_ == 1, "");
    _Static_assert(M2_NETS_V1_0_INPUT_COUNT == 4 && M2_NETS_V1_0_DIM_COUNT == 1, "");
    int main(void) { return m2_nets_v1_0_model()->abi_version != WEFT_ABI_VERSION; }
  )";
  output_of(concat(fs::path(WEFT_C_COMPILER), " -std=c11 -pedantic -Wall -Werror -fsyntax-only ",
                   program));
}

TEST_CASE("a named dimension has no plain size") {
  const std::vector<InputSpec> inputs{{"x", {dim("batch"), 3}}};
  CHECK_THROWS_WITH(compile([](const Tensor& x) { return x.view({x.size(0), 3}); }, inputs),
                    Contains("batch") && Contains("sym_size"));
  CHECK_NOTHROW(
      compile([](const Tensor& x) { return x.view({x.sym_size(0) * x.size(1)}); }, inputs));
}

TEST_CASE("reading a value under compile is an error") {
  CHECK_THROWS_AS(
      compile([](const Tensor& x) -> Tensor { return x * x.sum().item<float>(); }, {{"x", {3}}}),
      Error);
}

TEST_CASE("a path that cannot be written is named") {
  const ScratchFolder folder;
  CHECK_THROWS_WITH(look_up_model().save(folder.path() / "missing" / "net.so"),
                    Contains("missing/net.so"));
}

}  // namespace
}  // namespace weft::test
