#include "artifact/loaded_model.h"

namespace weft::test {
namespace {

TEST_CASE("with no GPU, asking for one says why") {
  CHECK_FALSE(cuda::is_available());
  CHECK_THROWS_WITH(ones({1}).cuda(),
                    Catch::Contains("cuda is not available") && Catch::Contains("NO_DEVICE"));
}

TEST_CASE("with no GPU, a model compiles for one, and says why it cannot start") {
  const ScratchFolder folder;
  const std::filesystem::path path = folder.path() / "net.so";
  compile([](const Tensor& x) -> Tensor { return x * 2; }, {{"x", {2}}}, {.target = "cuda:sm_90"})
      .save(path);
  void* library = dlopen(path.c_str(), RTLD_NOW);
  REQUIRE(library != nullptr);
  const weft_model* model =
      reinterpret_cast<const weft_model* (*)()>(dlsym(library, "net_model"))();
  weft_context* context = nullptr;
  CHECK(model->create(nullptr, &context) == WEFT_DEVICE_ERROR);
  CHECK_THAT(model->error(nullptr), Catch::Contains("NO_DEVICE"));
  dlclose(library);
}

}  // namespace
}  // namespace weft::test
