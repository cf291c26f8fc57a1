// Random programs, fused on the GPU, against the same programs run op by op on the CPU.

#include <catch2/catch.hpp>

#include "compiler/random_program.h"

namespace weft::test {
namespace {

Tensors moved(Tensors tensors, Device device) {
  for (Tensor& tensor : tensors) tensor = tensor.defined() ? tensor.to(device) : tensor;
  return tensors;
}

TEST_CASE("a random program gives the same values on the GPU") {
  const uint64_t seed = GENERATE(from_range(random_seeds()));
  INFO("WEFT_RANDOM_SEED=" << seed);
  RandomProgram program(seed);
  INFO(program);
  const Tensors results = program.replay(moved(program.inputs(), kCUDA));
  Tensors kept;
  std::ranges::copy_if(results, std::back_inserter(kept), &Tensor::defined);
  eval(kept);
  CHECK_THAT(program.check(moved(results, kCPU)), Catch::Equals(""));
}

}  // namespace
}  // namespace weft::test
