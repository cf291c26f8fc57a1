// `weft run` and `weft bench`.

#include <algorithm>
#include <chrono>
#include <iostream>
#include <print>

#include <weft/frontend/eval.h>
#include <weft/runtime/check.h>
#include <weft/runtime/threads.h>

#include "artifact.h"
#include "commands.h"
#include "progress.h"

namespace weft::cli {
namespace {

TensorMap read_inputs(const std::vector<std::string>& sources) {
  TensorMap inputs;
  const auto add = [&](const std::string& name, const Tensor& tensor) {
    WEFT_CHECK(inputs.emplace(name, tensor).second, "the input '", name, "' is given twice");
  };
  for (const std::string& source : sources) {
    const size_t equals = source.find('=');
    if (equals != std::string::npos && !std::filesystem::exists(source)) {
      add(source.substr(0, equals), load(source.substr(equals + 1)));
    } else {
      WEFT_CHECK(!source.ends_with(".npy"), "'", source,
                 "' holds no name; write --input NAME=", source);
      for (const auto& [name, tensor] : load_file(source)) add(name, tensor);
    }
  }
  return inputs;
}

TensorMap outputs_of(const std::string& model, const TensorMap& inputs) {
  // Lazily, shapes may also depend on the inputs' values.
  if (!is_artifact(model)) return load_onnx(model)(inputs);
  return ArtifactCall(model, inputs).outputs();
}

/// An ONNX model is compiled for these very shapes.
ArtifactCall prepared(const std::string& path, const TensorMap& inputs) {
  if (is_artifact(path)) return {path, inputs};
  const OnnxModel model = load_onnx(path);
  const std::jthread progress = report_progress();
  return {compile(model, specs_of(inputs, model.input_names()), {.target = "native"}), inputs};
}

/// In microseconds and in rising order.
std::vector<double> time_calls(ArtifactCall& call, double seconds, size_t fewest) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (times.size() < fewest || Clock::now() < end) {
    const Clock::time_point start = Clock::now();
    call.repeat();
    times.push_back(std::chrono::duration<double, std::micro>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times;
}

}  // namespace

void run_model(const RunArguments& arguments) {
  const TensorMap outputs = outputs_of(arguments.model, read_inputs(arguments.inputs));
  eval(Tensors(std::from_range, std::views::values(outputs)));
  if (!arguments.output.empty()) return save(outputs, arguments.output);
  for (const auto& [name, tensor] : outputs) std::cout << name << ":\n" << tensor << '\n';
}

void bench_model(const RunArguments& arguments) {
  constexpr double kWarmUpShare = 0.1;
  constexpr size_t kFewestCalls = 10;
  ArtifactCall call = prepared(arguments.model, read_inputs(arguments.inputs));
  time_calls(call, arguments.seconds * kWarmUpShare, 1);
  const std::vector<double> times = time_calls(call, arguments.seconds, kFewestCalls);
  const double median = times[times.size() / 2];
  const double p99 = times[times.size() * 99 / 100];
  if (arguments.as_json) {
    std::println(
        R"({{"median_us": {:.3f}, "p99_us": {:.3f}, "max_us": {:.3f}, "calls": {}, "threads": {}}})",
        median, p99, times.back(), times.size(), get_num_threads());
  } else {
    std::println("median {:.1f} us, p99 {:.1f} us, max {:.1f} us ({} calls, {} threads)", median,
                 p99, times.back(), times.size(), get_num_threads());
  }
}

}  // namespace weft::cli
