// LibTorch, for calls so short that Python's overhead would flatter Weft. The driver builds this
// against the torch wheel.
#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>

#include <memory>

#include "worker.h"

namespace {

at::Tensor read(const bench::ArrayFile& file) {
  return at::from_blob(file.read().data(), file.shape, at::kFloat).clone();
}

bench::Loaded load(const bench::Job& job) {
  TORCH_CHECK(job.program == "expression", "no LibTorch program named ", job.program);
  const at::Tensor a = read(job.inputs.at(0));
  const at::Tensor b = read(job.inputs.at(1));
  const at::Tensor c = read(job.inputs.at(2));
  const auto y = std::make_shared<at::Tensor>();
  return {.call = [=] { *y = at::tanh(a * b + c); },
          .output =
              [=] { return std::vector(y->data_ptr<float>(), y->data_ptr<float>() + y->numel()); }};
}

}  // namespace

int main() {
  const c10::InferenceMode no_autograd;
  bench::serve(load);
}
