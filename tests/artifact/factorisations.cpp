// Artifacts that call LAPACK.

#include "artifact/loaded_model.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

Tensors factorise(const Tensor& a, const Tensor& b) {
  const Tensor positive = matmul(a, a.transpose(1, 2));
  return {linalg_solve(a, b),        det(a),
          std::get<1>(linalg_qr(a)), linalg_svdvals(a),
          linalg_eigvalsh(positive), cholesky_solve(b, linalg_cholesky(positive))};
}

TEST_CASE("a model factorises a symbolic batch") {
  const SymInt batch = dim("batch");
  const LoadedModel loaded(
      compile(factorise, {{"a", {batch, 9, 9}, kFloat64}, {"b", {batch, 9, 2}, kFloat64}}), {80});
  manual_seed(0);
  for (const int64_t count : {80, 0, 1}) {
    const Tensor a = stored(randn({count, 9, 9}, kFloat64) + eye(9) * 8);
    const Tensor b = stored(randn({count, 9, 2}, kFloat64));
    const Tensors expected = factorise(a, b);
    const Tensors actual = loaded.run({a, b}, expected.size());
    for (size_t output = 0; output < expected.size(); ++output) {
      CAPTURE(count, output);
      CHECK(allclose(actual[output], expected[output], 1e-12, 1e-13));
    }
  }
}

TEST_CASE("a model factorises matrices of a symbolic size") {
  const LoadedModel loaded(compile(linalg_inv, {{"a", {dim("n"), dim("n")}}}), {50});
  for (const int64_t n : {50, 3}) CHECK(equal(loaded.run({stored(eye(n) * 4)})[0], eye(n) / 4));
}

TEST_CASE("a C program is told of a singular matrix, and of an unusable OpenBLAS") {
  const ScratchFolder folder;
  const auto file = [&](const char* name) { return folder.path() / name; };
  compile(linalg_inv, {{"a", {1, 1}}}).save(file("invert.so"));
  CHECK_THAT(output_of(concat("cat ", file("invert.h"))), Contains("needs OpenBLAS"));

  std::ofstream(file("main.c")) << R"(
    #include <stdio.h>
    #include <stdlib.h>
    #include "invert.h"
    int main(int argc, char** argv) {
      const weft_model* model = invert_model();
      weft_context* context;
      float a = atof(argv[1]), inverse;
      weft_tensor in = {&a, WEFT_FLOAT32, 2, {1, 1}}, out = {&inverse, WEFT_FLOAT32, 2, {1, 1}};
      if (model->create(NULL, &context) || model->run(context, &in, &out))
        printf("%s", model->error(context));
      else
        printf("%g", inverse);
    }
  )";
  output_of(concat(fs::path(WEFT_C_COMPILER), ' ', file("main.c"), ' ', file("invert.so"), " -o ",
                   file("main")));
  CHECK(output_of(concat(file("main"), " 4")) == "0.25");
  CHECK_THAT(output_of(concat(file("main"), " 0")), Contains("singular"));

  std::ofstream(file("libopenblas.so.0")) << "not a library";
  CHECK_THAT(output_of(concat("LD_LIBRARY_PATH=", folder.path(), ' ', file("main"), " 4")),
             Contains("linalg_inv: cannot load OpenBLAS"));
}

}  // namespace
}  // namespace weft::test
