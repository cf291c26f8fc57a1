#include <catch2/catch.hpp>

#include "compiler/scratch.h"
#include "compiler/values.h"

namespace weft::test {
namespace {

struct Kernel {
  const char* name;
  Tensor (*build)(const Tensor& x);
  bool shuffles;
};

const std::vector<Kernel> kKernels{
    {"elementwise", [](const Tensor& x) -> Tensor { return tanh(x * 2) + exp(x).flip({0}); },
     false},
    {"row sums", [](const Tensor& x) { return x.sum({1}); }, true},
    {"softmax", [](const Tensor& x) { return x.softmax(1); }, true},
    {"row argmax", [](const Tensor& x) { return x.argmax(1); }, true},
    // Neighbouring threads already read neighbouring columns.
    {"column sums", [](const Tensor& x) { return x.sum({0}); }, false},
    {"column argmax", [](const Tensor& x) { return x.argmax(0); }, false},
    {"full sum", [](const Tensor& x) { return x.sum(); }, true},
    {"full argmax", [](const Tensor& x) { return x.argmax(); }, true},
};

std::string ptx_of(const Kernel& kernel, DType dtype, const std::string& architecture) {
  return emit_ptx({kernel.build(stored(ones({100, 3001}, dtype)))}, architecture);
}

TEST_CASE("PTX shuffles where a warp shares a reduction") {
  const Kernel kernel = GENERATE(from_range(kKernels));
  CAPTURE(kernel.name);
  const std::string ptx = ptx_of(kernel, kFloat32, "sm_80");
  CHECK_THAT(ptx, Catch::Contains(".target sm_80") && Catch::Contains(".entry"));
  CHECK((ptx.find("shfl.sync") != std::string::npos) == kernel.shuffles);
}

TEST_CASE("an unknown architecture is an error") {
  CHECK_THROWS_WITH(ptx_of(kKernels[0], kFloat32, "sm_1"), Catch::Contains("sm_1"));
}

TEST_CASE("ptxas assembles the PTX") {
  const Kernel kernel = GENERATE(from_range(kKernels));
  const DType dtype = GENERATE(kFloat32, kFloat64);
  const std::string architecture = GENERATE("sm_80", "sm_90");
  CAPTURE(kernel.name, dtype, architecture);
  const ScratchFolder folder;
  const std::filesystem::path source = folder.path() / "kernel.ptx";
  const std::filesystem::path binary = folder.path() / "kernel.cubin";
  std::ofstream(source) << ptx_of(kernel, dtype, architecture);
  output_of(concat(std::filesystem::path(WEFT_PTXAS), " --warning-as-error -arch ", architecture,
                   ' ', source, " -o ", binary));
  CHECK(read_file(binary).starts_with("\177ELF"));
}

}  // namespace
}  // namespace weft::test
