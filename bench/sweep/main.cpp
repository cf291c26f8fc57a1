// The sweep's worker, for Weft or for LibTorch: see library.h.
#include <exception>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "cases.h"
#include "worker.h"

namespace sweep {
namespace {

constexpr int64_t kMostCompared = 100'000;

/// The relative L2 error that the two results may differ by. LibTorch's long sums set the usual
/// one.
double tolerance(Check check) {
  if (check == Check::kMoments) return 0.25;
  return check == Check::kHalfPrecision ? 1e-2 : 1e-3;
}

/// Appends evenly spread elements of `result`, in the form that `check` compares.
void sample(const Tensor& result, Check check, std::vector<float>& samples) {
  Tensor x = result.to(lib::kFloat32).flatten().clone();
  if (check == Check::kMagnitudes) x = x.abs();
  if (check == Check::kMoments) x = lib::stack({x.mean(), x.square().mean().sqrt()});
  const float* values = x.data_ptr<float>();
  // An odd step visits every lane of a vector.
  const int64_t step = (x.numel() / kMostCompared) | 1;
  for (int64_t i = 0; i < x.numel(); i += step) samples.push_back(values[i]);
}

bench::Loaded load(const Case& chosen, bool differentiates, int64_t elements) {
  static std::unique_ptr<Inputs> inputs;
  static int64_t loaded_elements = 0;
  if (std::exchange(loaded_elements, elements) != elements)
    inputs = std::make_unique<Inputs>(elements);
  inputs->restore_target();
  const auto result = std::make_shared<Result>();
  return {.call =
              [=] {
                const InferenceMode mode(!differentiates);
                *result = {};
                *result = chosen.compute(*inputs);
                put_in_memory(*result);
              },
          .output =
              [=] {
                std::vector<float> samples;
                sample(result->first, chosen.check, samples);
                if (result->second.defined() && chosen.check != Check::kFirstResult)
                  sample(result->second, chosen.check, samples);
                return samples;
              }};
}

bench::Loaded load_by_name(const std::string& name, int64_t elements) {
  if (elements < 1000) throw std::invalid_argument("the cases need at least 1000 elements");
  for (const Family& family : families()) {
    for (const Case& each : family.cases) {
      if (each.name == name) return load(each, family.differentiates, elements);
    }
  }
  throw std::invalid_argument("no case is named '" + name + "'");
}

void list_cases() {
  for (const Family& family : families()) {
    for (const Case& each : family.cases)
      std::cout << family.name << '\t' << each.name << '\t' << tolerance(each.check) << '\n';
  }
}

}  // namespace
}  // namespace sweep

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments == std::vector<std::string>{"--serve"}) {
    bench::serve(
        [](const bench::Job& job) { return sweep::load_by_name(job.program, job.sizes.at(0)); });
  } else if (arguments == std::vector<std::string>{"--list"}) {
    sweep::list_cases();
  } else if (arguments.size() == 2) {
    const bench::Loaded loaded = sweep::load_by_name(arguments[0], std::stoll(arguments[1]));
    loaded.call();  // compiles
    std::cout << 1e6 * bench::median_seconds(loaded.call, 1) << " µs\n";
  } else {
    std::cerr << "usage: weft-sweep CASE ELEMENTS | --list | --serve\n";
    return 2;
  }
} catch (const std::exception& error) {
  std::cerr << "weft-sweep: " << error.what() << '\n';
  return 1;
}
